"""Seeds, sweeps, comparisons and streaming."""

import json
import shutil
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from affordlab import AffordlabError, LearnerConfig, crossval, evaluate, load_model, report, sweep, train
from affordlab.cli.main import main
from affordlab.experiments.runtime import watching
from affordlab.learners.dynamics.optimiser import Optimiser

pytestmark = pytest.mark.usefixtures("blank_reports")

TINY = LearnerConfig(epochs=2, hidden=8, members=1, batch_size=64)
TINY_FLAGS = ["--epochs", "2", "--members", "1", "--batch-size", "64", "--folds", "3", "--workers", "1"]


@dataclass(slots=True)
class Shifted:
    """It errs by so many metres, over the episodes that it has trained on."""

    metres: float
    _count: int = 0

    def fit(self, episodes):
        self._count = len(episodes)

    def roll_out(self, opening):
        return opening.pose + np.eye(7)[2] * self.metres / self._count


@pytest.fixture(scope="module")
def swept(dataset, tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "sweep"
    grid = ["--vary", "Hidden=8,4", "--vary=train-size=20,default"]
    assert main(["sweep", str(dataset.path), "--out", str(run), *grid, *TINY_FLAGS]) == 0
    return run


def test_seeds_repeat_the_training_on_the_same_folds_and_extend_a_run(swept, dataset, tmp_path):
    once = crossval(dataset, tmp_path, 3, TINY, workers=1)["rollout"]["model"]["final_error_mm"]
    assert once["mean"] == pytest.approx(pd.read_csv(swept / "comparison.csv")["final_error_mm"][1])
    twice = crossval(dataset, tmp_path, 3, TINY, workers=1, seeds=2)["rollout"]["model"]["final_error_mm"]
    errors = pd.read_parquet(tmp_path / "errors.parquet").query("mode == 'rollout' and predictor == 'model'")
    by_seed = errors.groupby("seed")["final_error_mm"].mean()
    assert (errors.groupby("episode")["fold"].nunique() == 1).all() and len(errors) == 240
    assert twice["by_seed"] == pytest.approx(by_seed.tolist()) and by_seed[0] == pytest.approx(once["mean"])
    assert twice["seed_deviation"] == pytest.approx(by_seed.std()) and by_seed.std() > 0
    assert twice["standard_error"] == pytest.approx(errors.groupby("episode")["final_error_mm"].mean().sem())
    history = pd.read_csv(tmp_path / "history.csv")
    assert len(history) == 2 * 3 * 2 * 3 and not (tmp_path / "checkpoints").exists()
    assert "--epochs 2 --batch-size 64 --learning-rate" in crossval(dataset, tmp_path, 3, TINY, workers=1)["summary"]
    assert json.loads((tmp_path / "config.json").read_text())["seeds"] == 2


def test_a_sweep_has_a_row_for_each_setting_and_extends_without_training_again(swept, dataset, tmp_path):
    table = pd.read_csv(swept / "comparison.csv")
    assert table[["hidden", "train_size"]].values.tolist() == [[8, "20"], [8, "default"], [4, "20"], [4, "default"]]
    assert table["p_value"].isna().tolist() == [True, False, False, False]
    assert {path.stem for path in swept.glob("figures/*")} == {"error_against_hidden", "error_against_train_size"}

    run = shutil.copytree(swept, tmp_path / "run")
    kept = {path: path.stat().st_mtime_ns for path in run.rglob("scores.safetensors")}
    assert main(["sweep", "--config", str(run), "--out", str(run), "--vary", "hidden=2", "--workers", "1"]) == 0
    extended = pd.read_csv(run / "comparison.csv")
    assert extended["final_error_mm"][:4].equals(table["final_error_mm"]) and extended["hidden"].tolist()[4:] == [2]
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())


def test_predictors_join_a_sweep_and_their_names_stay_text(dataset, tmp_path):
    predictors = {"=a_b&c": Shifted(400), "lost": Shifted(np.nan)}
    sweep(dataset, tmp_path, {"train_size": [20, 40]}, LearnerConfig("no_motion"), predictors, folds=3, workers=1)
    table = pd.read_csv(tmp_path / "comparison.csv")
    assert table["network"].tolist() == ["no_motion"] * 2 + ["'=a_b&c"] * 2 + ["lost"] * 2
    assert table["status"].tolist() == ["ok"] * 4 + ["diverged"] * 2
    assert table["final_error_mm"][2:4].tolist() == pytest.approx([20_000, 10_000], rel=0.01)
    assert table["p_value"][1] == 1 and (table["p_value"][2:4] < 0.001).all()
    assert r"=a\_b\&c train-size=20 &" in (tmp_path / "comparison.tex").read_text()
    assert "=a_b&amp;c" in (tmp_path / "report.html").read_text()


def test_a_setting_that_diverges_is_marked_and_stops_no_other(dataset, tmp_path):
    grid = {"network": ["default", "paper"], "learning_rate": [1000, 0.01]}
    learner = LearnerConfig(epochs=2, hidden=4, members=1, batch_size=8)
    rows = sweep(dataset, tmp_path, grid, learner, folds=2, workers=1)["comparison"]
    assert [row["diverged"] for row in rows] == [True, False, True, False] and rows[3]["difference"]["mean"] > 0


def test_a_cross_validation_that_blows_up_says_so_and_is_not_tested(episodes, tmp_path):
    learner = LearnerConfig("paper", epochs=2, batch_size=8, learning_rate=1000)
    assert "DIVERGED" in crossval(episodes[:30], tmp_path / "run", 2, learner, workers=1)["summary"]
    assert report([tmp_path / "run"], tmp_path / "report")["comparison"][0]["diverged"]


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        (["hiden=4"], "Is it hidden?"),
        (["seed=1,2"], "--seeds"),
        (["hidden"], "FLAG=A,B"),
        (["hidden=4,0"], "--hidden"),
        (["hidden=4.5"], "whole number"),
        (["learning-rate=nan"], "--learning-rate"),
        (["network=papr"], "one of default"),
        (["train-size=20,81"], "only 80"),
        ([f"{flag}={','.join(map(str, range(1, 102)))}" for flag in ("hidden", "epochs")], "10,201 runs"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_written(vary, cause, dataset, tmp_path, refused):
    assert cause in refused("sweep", dataset.path, "--out", tmp_path / "run", "--folds", 3, "--vary", *vary)
    assert not (tmp_path / "run").exists()


def test_a_report_pairs_the_runs_that_share_their_episodes(episodes, tmp_path):
    runs = {
        "a": (episodes[:40], 0, 0),
        "b": (episodes[:40], 30, 0),
        "c": (episodes[:40], 0, 1),
        "d": (episodes[40:80], 0, 0),
    }
    for name, (data, metres, seed) in runs.items():
        crossval(data, tmp_path / name, 4, Shifted(metres), seed, workers=1)
    report([tmp_path / name for name in runs], tmp_path / "report")
    p_values = pd.read_csv(tmp_path / "report/comparison.csv")["p_value"]
    assert p_values.isna().tolist() == [True, False, False, True] and p_values[1] < 0.001 and p_values[2] == 1


def test_streamed_data_gives_what_data_in_memory_does(dataset, model_folder, tmp_path, monkeypatch):
    results = []
    for name in ("held", "streamed"):
        scores = (
            crossval(dataset, tmp_path / name, 2, TINY, workers=1),
            evaluate(model_folder, dataset, tmp_path / f"{name}-e"),
        )
        results.append((scores, pd.read_parquet(tmp_path / name / "predictions.parquet")))
        monkeypatch.setattr("affordlab.datasets.sources._MOST_HELD", 0)
    assert results[0][0] == results[1][0] and results[0][1].equals(results[1][1])


def test_the_papers_network_takes_every_flag(episodes, tmp_path):
    learner = LearnerConfig("paper", "object", 2, hidden=5, layers=2, members=3, learning_rate=0.02, train_size=30)
    train(episodes, tmp_path / "model", learner, workers=1)
    model = load_model(tmp_path / "model")
    assert [(own.lstm.hidden_size, own.lstm.num_layers) for own in model.networks.values()] == [(5, 2)] * 3
    assert model.has_seen(episodes).sum() == 30 and model.schedules["paper"].learning_rate == 0.02
    assert np.isfinite(model.predict(episodes[:3]).pose).all()
    with pytest.raises(AffordlabError, match="only 20"):
        train(episodes[:20], tmp_path / "fewer", learner)


def test_the_history_grows_while_it_trains_and_tensorboard_gets_it_too(episodes, tmp_path, monkeypatch):
    watchers, lengths, enter, step = [], [], watching.Watcher.__enter__, Optimiser.step

    def looking(self, *arguments):
        watchers[0].look()
        lengths.append(len(pd.read_csv(history)) if history.exists() else 0)
        return step(self, *arguments)

    history = tmp_path / "history.csv"
    monkeypatch.setattr(watching.Watcher, "__enter__", lambda self: watchers.append(self) or enter(self))
    monkeypatch.setattr("affordlab.learners.dynamics.checkpoints._STATUS_SECONDS", 0)
    monkeypatch.setattr(Optimiser, "step", looking)
    train(episodes, tmp_path, LearnerConfig("paper", epochs=4, batch_size=200), workers=1, tensorboard=True)
    assert lengths == [0, 2, 3, 4]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("validation loss/network paper")
    assert [event.value for event in events] == pytest.approx(pd.read_csv(history)["validation_loss"].tolist())
