"""A stand-in for a real arm: slow, unreliable, and with a notebook of every push that it has made."""

import time

import numpy as np
import pandas as pd
import pytest

from affordlab import (
    AffordlabError,
    ExploreConfig,
    LearnerConfig,
    PushDataset,
    Recording,
    SceneConfig,
    SimulatedRobot,
    UnreachableError,
    collect,
    explore,
    plan,
    train,
)
from affordlab.learners.dynamics.contact import first_contact

pytestmark = pytest.mark.usefixtures("blank_reports")


class Unreliable(SimulatedRobot):
    def __init__(self, failing=0.2, stops=(), **scene):
        super().__init__(SceneConfig(**scene))
        self.made, self.failing, self.stops, self.dice = [], failing, list(stops), np.random.default_rng(1)

    def look(self):
        if self.dice.random() < self.failing / 2:
            raise TimeoutError("the camera")
        return super().look()

    def execute(self, command):
        time.sleep(0.005)
        if len(self.made) in self.stops:
            self.stops.remove(len(self.made))
            raise KeyboardInterrupt
        if self.dice.random() < self.failing:
            raise ConnectionError("the controller")
        recording = super().execute(command)
        self.made.append(tuple(command))
        recording.pose[33] = np.nan
        return Recording(np.maximum(recording.time, 1 / 30), recording.pose, recording.tip)


def to_the_end(robot, experiment):
    while robot.stops:
        with pytest.raises(KeyboardInterrupt):
            experiment()
    return experiment()


def commands_in(*folders):
    return [tuple(row) for folder in folders for row in PushDataset(folder).load().command]


def test_collecting_loses_and_repeats_no_push(tmp_path):
    robot = Unreliable(stops=[3, 11])
    to_the_end(robot, lambda: collect(tmp_path / "real", 14, robot=robot))
    real = collect(tmp_path / "real", 20, robot=robot).load()
    assert commands_in(tmp_path / "real") == robot.made and len(set(robot.made)) == 20
    assert commands_in(collect(tmp_path / "sound", 20, robot=Unreliable(0))) == robot.made
    assert real.joint_pos is None and {"miss", "slide"} <= set(real.outcome)
    with pytest.raises(AffordlabError, match="other settings"):
        collect(tmp_path / "real", 20)


@pytest.fixture
def few_candidates(monkeypatch):
    monkeypatch.setattr("affordlab.experiments.exploration.offers.CANDIDATES", 100)
    monkeypatch.setattr("affordlab.experiments.planning.trials._CANDIDATES", 40)


def test_exploring_loses_and_repeats_no_push(tmp_path, few_candidates):
    robot, config = Unreliable(stops=[2, 12, 32]), ExploreConfig(30, steps=2, test_pushes=4)
    to_the_end(robot, lambda: explore(tmp_path, ["random"], config, robot=robot))
    assert commands_in(tmp_path / "test", tmp_path / "drives/random/seed-0/pushes") == robot.made
    with pytest.raises(AffordlabError, match="put it back"):
        explore(tmp_path, ["novelty"], config, robot=Unreliable(start="random"))


def test_planning_loses_and_repeats_no_push(varied, tmp_path, few_candidates):
    train(varied, tmp_path / "model", LearnerConfig(epochs=1), workers=1)
    robot = Unreliable(stops=[2, 8])
    to_the_end(robot, lambda: plan(tmp_path / "model", "pose", tmp_path / "run", 1, robot=robot))
    assert commands_in(tmp_path / "run/pushes") == robot.made
    assert pd.read_csv(tmp_path / "run/trials.csv").pushes.sum() == len(robot.made)


def test_a_push_that_is_refused_gives_way_to_another(tmp_path, few_candidates):
    class Short(SimulatedRobot):
        def execute(self, command):
            if command.x > 0.6:
                raise UnreachableError("too far")
            return super().execute(command)

    explore(tmp_path / "run", ["random"], ExploreConfig(4, steps=1, test_pushes=3), robot=Short())
    folders = collect(tmp_path / "data", 6, robot=Short()), tmp_path / "run/drives/random/seed-0/pushes"
    assert max(commands_in(*folders))[0] <= 0.6


def test_a_broken_robot_is_named(tmp_path):
    class Late(SimulatedRobot):
        def execute(self, command):
            recording = super().execute(command)
            return recording._replace(time=recording.time + 1.7e9)

    class Blinded(SimulatedRobot):
        def execute(self, command):
            recording = super().execute(command)
            recording.pose[12:] = np.nan
            return recording

    causes = {Unreliable(1): "failed 5 times", Late(): "push began", Blinded(): "lacks the pose", object(): "look()"}
    for robot, cause in causes.items():
        with pytest.raises(AffordlabError, match=cause):
            collect(tmp_path / type(robot).__name__, 2, robot=robot)


def test_exploring_from_random_starts_chooses_each_push_for_the_object_as_it_lies(tmp_path, few_candidates):
    robot = Unreliable(0, stops=[5], start="random")
    config = ExploreConfig(6, steps=1, test_pushes=2)
    to_the_end(robot, lambda: explore(tmp_path, ["touching"], config, scene={"start": "random"}, robot=robot))
    pushes = PushDataset(tmp_path / "drives/touching/seed-0/pushes").load()
    assert commands_in(tmp_path / "test", tmp_path / "drives/touching/seed-0/pushes") == robot.made
    assert len(np.unique(pushes.pose[:, 0], axis=0)) == 6
    assert (first_contact(pushes).least_clearance <= 1e-3).all()
