import numpy as np
import pytest
from scipy import stats

from affordlab.analysis.exploration.metrics import Series, exploration_metrics, paired_areas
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
    # The seeds are drawn in pairs: the first twice matches 8 mm at 50, both 10 mm at 50, the second twice 12 mm at 50.
    match = {"error_mm": 10, "pushes": 50, "interval": [50, 50], "by_seed": [25, None]}
    assert metrics["quicka"]["to_match_random"] == match
    assert "to_match_random" not in metrics["quickb"]
    assert exploration_table({"drives": metrics}).rows[1][-4:] == ["9.0 ± 2.8", "50", "50", "25 to over 75"]


def test_flat_curves_give_a_wide_interval_and_one_seed_none():
    random = series("random", *([50, 30, 20, end] for end in (9, 11, 10, 10.5, 9.5)))
    flat = series("flat", *([50, 10.1 + shift, 10 + shift, 9.9 + shift] for shift in (1, -1, 0, -0.5, 0.5)))
    metrics = exploration_metrics([random, flat, series("lone", [50, 9, 8, 7])])
    assert metrics["flata"]["to_match_random"]["interval"] == [25, None]
    assert [row[-2] for row in exploration_table({"drives": metrics}).rows] == ["75", "25 to over 75", "too few seeds"]


def test_areas_and_their_paired_test_are_numpys_and_scipys():
    curves = np.random.default_rng(0).uniform(5, 50, (2, 6, 4))
    both = [series("random", *curves[0].tolist()), series("curiosity", *curves[1].tolist())]
    areas = np.trapezoid(curves, [0, 25, 50, 75]) / 75
    assert exploration_metrics(both)["randoma"]["area_mm"]["by_seed"] == pytest.approx(areas[0])
    (pair,) = paired_areas(both)
    expected = stats.ttest_rel(*areas)
    assert pair["difference"]["p_value"] == pytest.approx(expected.pvalue)
    assert pair["difference"]["interval"] == pytest.approx(expected.confidence_interval())
