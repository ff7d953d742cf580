from affordlab.analysis.exploration.metrics import Series, exploration_metrics
from affordlab.analysis.tables import exploration_table


def series(drive, *curves, test="a"):
    settings = {"pushes": 75, "steps": 1, "init": None, "playground": "plain"}
    trials = [{"seed": i, "pushes": [0, 25, 50, 75], "error_mm": c, "outcome": ["miss"]} for i, c in enumerate(curves)]
    return Series(drive + test, drive, test, settings, trials)


def test_pushes_to_match_are_counted_against_random_on_the_same_test_set():
    everything = [
        series("random", [50, 30, 20, 8], [50, 30, 20, 12]),
        series("quick", [50, 9, 8, 7], [50, 13, 11, 11]),
        series("quick", [50, 1, 1, 1], test="b"),
    ]
    metrics = exploration_metrics(everything)
    assert metrics["quicka"]["to_match_random"] == {"error_mm": 10, "pushes": 50, "by_seed": [25, None]}
    assert "to_match_random" not in metrics["quickb"]
    assert exploration_table({"drives": metrics}).rows[1][-3:] == ["9.0 ± 2.8", "50", "25 to over 75"]
