import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import affordlab
from affordlab.cli.main import main
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def scene():
    return build_scene(affordlab.SceneConfig(noise=0))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return affordlab.collect(tmp_path_factory.mktemp("data") / "pushes", 120, seed=1, workers=2)


@pytest.fixture(scope="session")
def episodes(dataset):
    return dataset.load()


@pytest.fixture
def dataset_copy(dataset, tmp_path):
    return shutil.copytree(dataset.path, tmp_path / "copy")


@pytest.fixture(scope="session")
def model_folder(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "model"
    affordlab.train(dataset, folder, affordlab.LearnerConfig(epochs=4), workers=1, device="cpu")
    return folder


@pytest.fixture
def refused(capsys):
    """Runs a command that must exit 2 with a single line, and returns that line."""

    def run(*arguments):
        capsys.readouterr()
        assert main([str(argument) for argument in arguments]) == 2
        (message,) = capsys.readouterr().err.splitlines()
        return message

    return run


@pytest.fixture
def planar_episodes():
    """Makes logged episodes from positions (N, F, 2) of the object and of the tip."""

    def make(position, tip):
        count, frames, _ = position.shape
        pose = np.zeros((count, frames, 7))
        pose[..., :2], pose[..., 6] = position, 1
        time = np.tile(np.arange(frames) / 30, (count, 1))
        return affordlab.Episodes(
            np.arange(count), np.arange(count).astype(str), time, pose, np.dstack([tip, 0 * time])
        )

    return make


@pytest.fixture(scope="session")
def reaching(tmp_path_factory):
    return affordlab.generate_tools(tmp_path_factory.mktemp("data") / "reaching", 416, seed=1, workers=1)


@pytest.fixture(scope="session")
def world():
    with World() as opened:
        yield opened


@pytest.fixture(scope="session")
def shipped():
    return affordlab.load_tool_model()


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    scene = affordlab.SceneConfig(polyflap="random", start="random")
    return affordlab.collect(tmp_path_factory.mktemp("data") / "varied", 100, scene, workers=1)
