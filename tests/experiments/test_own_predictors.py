import json

import numpy as np
import pytest

from affordlab import AffordlabError, LearnerConfig, crossval, load_model, report, train
from affordlab.analysis.run_tables import run_tables
from affordlab.learners.dynamics.optimiser import Optimiser

pytestmark = pytest.mark.usefixtures("blank_reports")


class Cheat:
    """It gives back whatever it is shown, and would be perfect if that were the truth."""

    def fit(self, episodes):
        self.known = set(episodes.ids)

    def roll_out(self, opening):
        assert opening.outcome is None and not self.known & set(opening.ids)
        return opening.pose


class CheatAtEveryFrame(Cheat):
    def predict_next(self, past, frame):
        return past.pose[:, frame]


def test_a_predictor_is_shown_no_more_than_the_trivial_ones(dataset, tmp_path):
    metrics = crossval(dataset, tmp_path, 3, CheatAtEveryFrame(), workers=1)
    for mode, trivial in (("rollout", "no_motion"), ("next", "copy_last_frame")):
        own, other = (metrics[mode][name]["mean_error_mm"]["mean"] for name in ("model", trivial))
        assert own == pytest.approx(other) and own > 0.1


def test_rollouts_alone_will_do_but_wrong_ones_are_named(planar_episodes, dataset, tmp_path):
    class Flat(Cheat):
        def roll_out(self, opening):
            return opening.pose[:, -1]

    assert "next" not in crossval(dataset, tmp_path / "run", 2, Cheat(), workers=1)
    assert report([tmp_path / "run"], tmp_path / "report")["runs"]
    with pytest.raises(AffordlabError, match=r"shape \(60, 70, 7\)"):
        crossval(dataset, tmp_path / "flat", 2, Flat(), workers=1)


class Shifted:
    def __init__(self, metres):
        self.metres = metres

    def fit(self, episodes):
        pass

    def roll_out(self, opening):
        return opening.pose + np.eye(7)[0] * self.metres


def test_runs_of_a_predictor_are_told_apart(dataset, tmp_path):
    runs = {tmp_path / "z": 0.5, tmp_path / "a": 2.0}
    for run, metres in runs.items():
        metrics = crossval(dataset.load()[:12], run, 2, Shifted(np.float64(metres)), workers=1)
        assert metrics["error_mm_by_frame"]["rollout"]["model"][:2] == pytest.approx([0, 1000 * metres], abs=0.1)
        assert json.loads((run / "config.json").read_text())["predictor_settings"] == {"metres": metres}
    summary, _, *tables = run_tables(report(list(runs), tmp_path / "report"))
    assert summary.title == f"From {tmp_path / 'z'}, {tmp_path / 'a'}."
    assert [table.title.split(":")[0] for table in tables] == [str(run) for run in runs for _ in range(2)]
    assert "Shifted(metres=0.5)" in tables[0].title
    assert not any("MSE" in row[0] for row in tables[1].rows)


def test_no_fold_starts_from_a_model_that_knows_its_test(dataset, model_folder, tmp_path, refused):
    assert "120 of these" in refused("crossval", dataset.path, "--out", tmp_path, "--init", model_folder)


def test_a_stopped_training_keeps_its_finished_networks(dataset, model_folder, tmp_path, monkeypatch):
    begun, original = [], Optimiser.step

    def stopping_once(self, number, *rest):
        if number == 0:
            begun.append(self)
            if len(begun) == 3:
                raise KeyboardInterrupt
        return original(self, number, *rest)

    monkeypatch.setattr(Optimiser, "step", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        train(dataset, tmp_path, LearnerConfig(epochs=4), workers=1)
    train(dataset, tmp_path, LearnerConfig(epochs=4), workers=1)
    assert len(begun) == len(load_model(tmp_path).networks) + 1
    assert (tmp_path / "model.safetensors").read_bytes() == (model_folder / "model.safetensors").read_bytes()
