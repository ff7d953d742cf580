"""What a numpy user would pass is accepted, and the rest is refused by name."""

import inspect
import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import affordlab
from affordlab import AffordlabError, Episodes, LearnerConfig, SceneConfig

FUNCTIONS = [name for name in affordlab.__all__ if inspect.isfunction(getattr(affordlab, name))]
COMMAND = [0.7, 0, 0.07, np.pi, 0.2, 1.5]


def test_a_star_import_gives_the_documented_names():
    names = {}
    exec("from affordlab import *", names)
    assert set(names) - {"__builtins__"} == set(dir(affordlab)) - {"__version__"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_refuses_nonsense_before_it_writes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(affordlab, name)
    with pytest.raises(AffordlabError, match="but must be"):
        function(*[object()] * len(inspect.signature(function).parameters))
    assert not list(tmp_path.iterdir())


def test_numpys_numbers_are_pythons(tmp_path):
    scene = SceneConfig(noise=np.float32(0.5), start=np.str_("fixed"))
    affordlab.collect(tmp_path, 2e0, scene, seed=np.int64(2), workers=np.array(1))
    assert len(affordlab.collect(tmp_path, 3, SceneConfig(noise=0.5), seed=2, workers=1).load()) == 3
    assert json.loads((tmp_path / "manifest.json").read_text())["config"]["seed"] == 2
    assert type(LearnerConfig(epochs=np.int32(3)).epochs) is int


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"episodes": 2.5}, "episodes is 2.5, but must be a whole number"),
        ({"episodes": "10"}, "whole number"),
        ({"episodes": True}, "whole number"),
        ({"seed": None}, "seed is None"),
        ({"seed": np.nan}, "seed is nan"),
        ({"scene": {"noise": 0}}, "affordlab.SceneConfig"),
        ({"robot": "ur5"}, "methods look and execute"),
        ({"epochs": 3}, "unexpected keyword argument 'epochs'"),
    ],
)
def test_a_mistake_is_named_and_spoils_no_folder(tmp_path, arguments, cause):
    with pytest.raises(AffordlabError, match=cause):
        affordlab.collect(tmp_path / "data", **arguments)
    assert not (tmp_path / "data").exists()


def test_episodes_are_indexed_like_an_array(episodes):
    for index, ids in [(0, [0]), (np.int64(-1), [119]), ([3, 1], [3, 1]), (range(2), [0, 1]), ([], [])]:
        assert list(episodes[index].ids) == ids and episodes[index].pose.shape == (len(ids), 70, 7)
    assert [len(each) for each in episodes[:3]] == [1, 1, 1]
    for index in (120, 1.5, "pose", (0, 1), np.ones(3, bool)):
        with pytest.raises(AffordlabError):
            episodes[index]


def test_pushes_are_predicted_from_lists_and_tensors(model_folder, episodes):
    model, pose, polyflap = affordlab.load_model(model_folder), episodes.pose[0, 0], episodes.shapes.common
    expected = model.predict_pushes(np.array([COMMAND]), pose, polyflap).pose
    for commands in (COMMAND, [affordlab.Command(*COMMAND)], torch.tensor([COMMAND], dtype=torch.float64)):
        np.testing.assert_array_equal(model.predict_pushes(commands, pose.tolist(), polyflap).pose, expected)
    for arguments, cause in [
        (([np.nan, *COMMAND[1:]], pose, polyflap), "finite"),
        ((COMMAND[:5], pose, polyflap), "shape"),
        ((np.empty((0, 6)), pose, polyflap), "one or more"),
        (([*COMMAND[:5], 0], pose, polyflap), "duration"),
        ((COMMAND, np.zeros(7), polyflap), "quaternion"),
        ((COMMAND, episodes.pose[0], polyflap), "one pose"),
        ((COMMAND, pose, episodes.shapes), "affordlab.Shape"),
    ]:
        with pytest.raises(AffordlabError, match=cause):
            model.predict_pushes(*arguments)
    np.testing.assert_array_equal(
        *(affordlab.push(each).pose for each in (np.array(COMMAND), affordlab.Command(*COMMAND)))
    )


def test_episodes_serve_as_data(episodes, model_folder, tmp_path):
    affordlab.train(episodes, tmp_path / "model", LearnerConfig(epochs=4), workers=1)
    assert (tmp_path / "model/model.safetensors").read_bytes() == (model_folder / "model.safetensors").read_bytes()
    for broken, cause in [
        (episodes[:0], "1 or more episodes"),
        (episodes[0], "at least 2"),
        (replace(episodes, pose=episodes.pose * np.nan), "pose must be an array of finite numbers"),
        (replace(episodes, tip=episodes.tip[..., :2]), r"tip has shape \(120, 70, 2\)"),
        (Episodes([0, 1], ["a", "b"], np.zeros((2, 5)), np.zeros((2, 5, 7))), "time must rise"),
    ]:
        with pytest.raises(AffordlabError, match=cause):
            affordlab.train(broken, tmp_path / "broken")
    assert not (tmp_path / "broken").exists()
