"""`explore` where objects and starts vary, and runs that are extended."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from affordlab import AffordlabError, Drive, ExploreConfig, LearnerConfig, PushDataset, SceneConfig, explore
from affordlab.core.pushing.candidates import as_the_object_meets, in_setup
from affordlab.learners.drives.catalogue import BUILT_IN
from affordlab.sim.playground import Playground
from affordlab.sim.pushing.building import build_scene

pytestmark = pytest.mark.usefixtures("blank_reports")

OBJECTS = SceneConfig(object="random", start="random", engine="mujoco")
SMALL = {"learner": LearnerConfig(hidden=8, members=1), "workers": 1}
LOOP = ExploreConfig(pushes=27, steps=2, test_pushes=6)


@pytest.fixture(autouse=True)
def few_candidates(monkeypatch):
    monkeypatch.setattr("affordlab.experiments.exploration.offers.CANDIDATES", 96)


class Tallest(Drive):
    def choose(self, candidates, count, history, forecast, rng):
        assert candidates.shape[1] == history.commands.shape[1] == 12
        assert len(forecast(history.commands).motion) == len(history)
        return np.argsort(-candidates[:, 11], kind="stable")[:count]


def pushes_of(run, drive):
    return PushDataset(run / f"drives/{drive}/seed-0/pushes").load()


def test_every_drive_chooses_objects_and_none_meets_one_of_the_test(tmp_path):
    drives = [name for name in BUILT_IN if name != "interactive"]
    metrics = explore(tmp_path, [*drives, Tallest], LOOP, scene=OBJECTS, **SMALL)
    tested = set(PushDataset(tmp_path / "test").load().shapes.each)
    assert set(metrics["drives"]) == {*drives, "Tallest"} and len(tested) == 6
    for drive in metrics["drives"]:
        met = set(pushes_of(tmp_path, drive).shapes.each)
        assert len(met) > 3 and not met & tested
    heights = {drive: pushes_of(tmp_path, drive).command[:, 2].mean() for drive in ("Tallest", "random")}
    assert heights["Tallest"] > heights["random"]


def test_more_pushes_extend_a_run_to_the_curve_of_a_longer_one(tmp_path, monkeypatch):
    longer = replace(LOOP, pushes=30)
    explore(tmp_path / "whole", ["rnd"], longer, scene=OBJECTS, **SMALL)
    explore(tmp_path / "extended", ["rnd"], replace(LOOP, pushes=25), scene=OBJECTS, **SMALL)
    pushed = []
    push = Playground.push
    monkeypatch.setattr(Playground, "push", lambda *arguments: pushed.extend(arguments[1]) or push(*arguments))
    explore(tmp_path / "extended", ["rnd"], longer, scene=OBJECTS, **SMALL)
    explore(tmp_path / "extended", ["rnd"], LOOP, scene=OBJECTS, **SMALL)  # fewer drop none
    assert len(pushed) == 5 and len(pushes_of(tmp_path / "extended", "rnd")) == 30
    assert pd.read_csv(tmp_path / "extended/curves.csv").equals(pd.read_csv(tmp_path / "whole/curves.csv"))


def test_a_fifth_of_a_folder_is_kept_for_the_test(tmp_path):
    for name in "abcde":
        shutil.copy(Path(__file__).parents[2] / "examples/box.toml", tmp_path / f"{name}.toml")
    playground = Playground(build_scene(SceneConfig(object=str(tmp_path), engine="mujoco")), noisy=False)
    assert [body.name for body in playground.for_learning.objects] == list("abcd")
    assert set(playground.test_pushes(range(4)).object) == {"e"}


def test_a_forecast_without_its_setup_is_refused(tmp_path):
    class Bare(Drive):
        def choose(self, candidates, count, history, forecast, rng):
            return forecast(candidates[:, :6])

    with pytest.raises(AffordlabError, match="needs its setup"):
        explore(tmp_path, [Bare], LOOP, scene=OBJECTS, **SMALL)


def test_a_push_looks_the_same_to_a_drive_wherever_the_object_lies(scene):
    seen = []
    for place, facing in (([0.5, 0], 0), ([0.6, 0.1], 2)):
        ring = scene.fixed.moved_to(np.array(place), facing).ring
        command = np.array([[*ring.start(facing + 1), 0.03, facing + 1.2, 0.1, 1]])
        seen.append(as_the_object_meets(in_setup(command, 0, ring)))
    assert seen[0] == pytest.approx(seen[1])
