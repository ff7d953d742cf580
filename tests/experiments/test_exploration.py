import builtins
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import affordlab
from affordlab import AffordlabError, Drive, ExploreConfig, PushDataset, explore, load_model, report
from affordlab.analysis.metrics import error_mm
from affordlab.cli.main import main
from affordlab.experiments.exploration.offers import Offers
from affordlab.sim.backends.simulator import Simulator
from affordlab.sim.playground import Playground

pytestmark = pytest.mark.usefixtures("blank_reports")

CANDIDATES = 100
SMALL = ExploreConfig(pushes=55, steps=15, test_pushes=20)
TINY = replace(SMALL, pushes=4, steps=2, test_pushes=2)
TINY_FLAGS = ["--pushes", "4", "--steps", "2", "--test-pushes", "2", "--workers", "1"]


def commands_of(run, drive, seed=0):
    return PushDataset(run / f"drives/{drive}/seed-{seed}/pushes").load().command


@pytest.fixture(scope="module", autouse=True)
def few_candidates():
    """Each trial measures and forecasts all of them. Worker processes keep the usual number."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("affordlab.experiments.exploration.offers.CANDIDATES", CANDIDATES)
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorations") / "run"
    explore(folder, ["curiosity", "random", "touching", "progress"], SMALL, workers=1, device="cpu")
    return folder


def test_the_curve_is_the_saved_models_error_on_the_test_set(run):
    curves, test = pd.read_csv(run / "curves.csv"), PushDataset(run / "test").load()
    assert list(curves) == ["drive", "seed", "pushes", "error_mm"]
    own = curves[curves["drive"] == "curiosity"]
    assert list(own["pushes"]) == [0, 25, 50, 55]
    model = load_model(run / "drives/curiosity/seed-0/model")
    assert own["error_mm"].iloc[-1] == pytest.approx(error_mm(test, model.roll_out(test))[:, -1].mean(), rel=1e-4)
    assert own["error_mm"].iloc[0] == pytest.approx(error_mm(test, test.opening())[:, -1].mean())
    assert own["error_mm"].iloc[-1] < own["error_mm"].iloc[0]
    assert not model.has_seen(test).any()


def test_every_drive_chose_among_the_same_candidates(run, scene):
    offered = {tuple(row) for row in Offers(Playground(scene, noisy=False), 0, Simulator(scene)).candidates(1)}
    for drive in ("curiosity", "random", "touching", "progress"):
        assert {tuple(row) for row in commands_of(run, drive)[25:50]} <= offered


def test_the_control_touches_and_the_report_is_whole(run):
    drives = json.loads((run / "metrics.json").read_text())["drives"]
    assert drives["touching"]["outcome_shares"]["miss"] < 0.1 < 0.25 < drives["random"]["outcome_shares"]["miss"]
    figures = {path.stem for path in run.glob("figures/*.pdf") if path.read_bytes().startswith(b"%PDF")}
    assert figures == {"exploration_curves", "touched_spots", "outcome_mix", "region_tree_0"}


def test_other_commands_accept_what_it_leaves(run, tmp_path):
    trial = run / "drives/curiosity/seed-0"
    assert affordlab.evaluate(trial / "model", run / "test", tmp_path / "evaluation")["episodes"] == 20
    assert [main(["inspect", str(path)]) for path in (run, trial / "pushes", trial / "model")] == [0, 0, 0]
    both = report([run, tmp_path / "evaluation"], tmp_path / "both")
    assert len(both["drives"]) == 4 and len(both["runs"]) == 1


class Counting(Drive):
    """Its choices depend on its own state and on the learner, so a resumed run must restore both."""

    stop_at = None

    def __init__(self):
        self.calls = 0

    def choose(self, candidates, count, history, forecast, rng):
        if len(history) == Counting.stop_at:
            raise ZeroDivisionError("oops")
        self.calls += 1
        assert len(forecast(history.commands).motion) == len(history)
        return np.argsort(forecast(candidates).disagreement)[-self.calls - min(count, 20) : -self.calls]


def test_a_drive_that_raises_keeps_its_pushes_and_resumes_to_the_same_curve(tmp_path, monkeypatch):
    config = replace(SMALL, steps=4, test_pushes=4)
    explore(tmp_path / "whole", [Counting], config, workers=1, device="cpu")
    monkeypatch.setattr(Counting, "stop_at", 45)
    with pytest.raises(
        AffordlabError, match=r"Counting raised ZeroDivisionError: oops \(test_exploration.py.*45 pushes"
    ):
        explore(tmp_path / "broken", [Counting], config, workers=1, device="cpu")
    assert len(commands_of(tmp_path / "broken", "Counting")) == 45
    monkeypatch.setattr(Counting, "stop_at", None)
    pushed, push = [], Playground.push
    monkeypatch.setattr(Playground, "push", lambda *arguments: pushed.extend(arguments[1]) or push(*arguments))
    explore(tmp_path / "broken", [Counting], config, workers=1, device="cpu")
    assert len(pushed) == 10
    for file in ("curves.csv", "drives/Counting/seed-0/model/model.safetensors"):
        assert (tmp_path / "broken" / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()


class Answering(Drive):
    def __init__(self, answer):
        self.answer = answer

    def choose(self, *_):
        return self.answer


@pytest.mark.parametrize("answer", [None, [], [0.5], [CANDIDATES], [-1], [[1]], range(5), "first", [True]])
def test_nonsense_stops_the_run_by_name(tmp_path, answer):
    with pytest.raises(AffordlabError, match="The drive Answering returned"):
        explore(tmp_path, [Answering(answer)], TINY, workers=1)


def test_repeats_count_and_a_changed_drive_is_not_mixed_in(tmp_path):
    explore(tmp_path, [Answering((7, 7))], TINY, workers=1)
    commands = commands_of(tmp_path, "Answering")
    assert len(commands) == 4 and (commands == commands[0]).all()
    with pytest.raises(AffordlabError, match="no longer chooses"):
        explore(tmp_path, [Answering([8, 8])], TINY, seeds=2, workers=1)
    assert not (tmp_path / "drives/Answering/seed-1").exists()
    assert explore(tmp_path, [Answering([7])], TINY, seeds=2, workers=1)["drives"]["Answering"]["seeds"] == [0, 1]


def test_the_drive_in_the_docs_runs_from_the_command_line(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/exploring.md").read_text()
    (tmp_path / "my_drives.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    flags = ["--pushes", "26", "--steps", "2", "--test-pushes", "2", "--workers", "2"]
    assert main(["explore", "--out", "run", "--drive", "my_drives:Toppler", "random", *flags]) == 0
    assert set(pd.read_csv("run/curves.csv")["drive"]) == {"Toppler", "random"}


def test_a_teacher_shifts_the_choices(tmp_path):
    explore(
        tmp_path, ["interactive"], replace(TINY, pushes=50), teacher=lambda push: 1 if push.command[0, 2] > 0.07 else -1
    )
    assert np.mean(commands_of(tmp_path, "interactive")[15:, 2] > 0.07) > 0.7  # by chance, 0.35
    with pytest.raises(AffordlabError, match="another teacher"):
        explore(tmp_path, ["interactive"], replace(TINY, pushes=50), teacher=lambda push: 1)


def test_a_person_can_quit_and_is_not_asked_twice(tmp_path, monkeypatch, capsys):
    answers = iter(["+", "what?", "-", "q", "", "Y"])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(builtins, "input", lambda _: next(answers))
    command = ["explore", "--out", str(tmp_path), "--drive", "interactive", *TINY_FLAGS]
    assert [main(command), main(command)] == [130, 0]
    assert PushDataset(tmp_path / "drives/interactive/seed-0/pushes").manifest["rewards"] == [1, -1, 0, 1]
    assert "Push 3" in capsys.readouterr().out


def test_mistakes_are_named_at_once(run, tmp_path, refused):
    out = ["explore", "--out", tmp_path / "run", "--drive"]
    assert "random, progress, curiosity, mastery, novelty, surprise, interactive" in refused(*out, "boredom")
    assert "no terminal" in refused(*out, "random", "interactive")
    assert "No module named 'absent'" in refused(*out, "absent:Drive")
    assert "subclass of affordlab.Drive" in refused(*out, "pathlib:Path")
    assert not (tmp_path / "run").exists()
    assert "steps is 15 there and 2 now" in refused("explore", "--out", run, *TINY_FLAGS)


def test_seeds_pool_across_jobs_as_within_one(tmp_path):
    explore(tmp_path / "first", ["random"], TINY, workers=1)
    explore(tmp_path / "second", ["random"], TINY, seed=1, workers=1)
    report([tmp_path / "first", tmp_path / "second"], tmp_path / "pooled")
    explore(tmp_path / "first", ["random"], TINY, seeds=2, workers=1)
    assert (tmp_path / "pooled/curves.csv").read_text() == (tmp_path / "first/curves.csv").read_text()


def test_transfer_keeps_what_was_learned_offline(run, skilled_model_folder, tmp_path):
    model = load_model(skilled_model_folder)
    explore(tmp_path / "init", ["random"], replace(SMALL, pushes=3, steps=100), init=skilled_model_folder, workers=1)
    curves, test = pd.read_csv(tmp_path / "init/curves.csv"), PushDataset(run / "test").load()
    assert curves["error_mm"][0] == pytest.approx(error_mm(test, model.roll_out(test))[:, -1].mean(), rel=1e-3)
    assert curves["error_mm"][1] < 1.3 * curves["error_mm"][0]
    overlaid = report([run, tmp_path / "init"], tmp_path / "both")["drives"]
    assert len({own["to_match_random"]["error_mm"] for own in overlaid.values()}) == 1
    assert len(overlaid) == 5


def test_a_model_that_saw_the_test_set_cannot_start_an_exploration(run, tmp_path):
    affordlab.train(run / "test", tmp_path / "model", affordlab.LearnerConfig(epochs=1), workers=1)
    with pytest.raises(AffordlabError, match="test set"):
        explore(tmp_path / "run", ["random"], TINY, init=tmp_path / "model", workers=1)
