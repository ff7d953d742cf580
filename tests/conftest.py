import gc
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

import affordlab
from affordlab.cli.commands import COMMANDS
from affordlab.cli.main import main
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.studio import Studio

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
PAGES_THAT_RUN = ("api.md", "arms.md", "affordances.md", "exploring.md", "pictures.md", "probing.md", "tools.md")
# The first two build different fixtures side by side, and only one of them compiles numba's loops.
# The other long files follow, so that no process ends alone on one.
FIRST_FILES = (
    "test_generation.py",
    "test_exploration.py",
    "test_cluster.py",
    "test_learning_runs.py",
    "test_studies.py",
    "test_tool_training.py",
    "test_imagining.py",
    "test_affordances.py",
    "test_applicability.py",
    "test_tasmon_learns.py",
    "test_any_arm.py",
    "test_package.py",
)


def pytest_collection_modifyitems(items):
    place = {name: index for index, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: place.get(item.path.name, len(FIRST_FILES)))


def pytest_collection_finish():
    gc.freeze()  # or every full garbage collection would walk through all that torch and pandas import


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """Returns this process's own copy of the folder `name`, which `build(folder)` writes once for all processes."""
    base = tmp_path_factory.getbasetemp()
    originals = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "originals"
    originals.mkdir(exist_ok=True)

    def copy_of(name, build):
        folder = base / "fixtures" / name
        with FileLock(originals / f"{name}.lock"):
            if (originals / name).exists():
                shutil.copytree(originals / name, folder)
            else:
                build(folder)
                shutil.copytree(folder, originals / name)
        return folder

    return copy_of


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The user's cache gains no record of the tests' predictors."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def scene():
    return build_scene(affordlab.SceneConfig(noise=0))


@pytest.fixture(scope="session")
def dataset(built_once):
    return affordlab.PushDataset(built_once("pushes", lambda out: affordlab.collect(out, 120, seed=1, workers=2)))


@pytest.fixture(scope="session")
def episodes(dataset):
    return dataset.load()


@pytest.fixture
def dataset_copy(dataset, tmp_path):
    return shutil.copytree(dataset.path, tmp_path / "copy")


@pytest.fixture(scope="session")
def model_folder(dataset, built_once):
    learner = affordlab.LearnerConfig(epochs=4)
    return built_once("model", lambda out: affordlab.train(dataset, out, learner, workers=1, device="cpu"))


@pytest.fixture(scope="session")
def skilled_model_folder(dataset, built_once):
    """A model that is trained long enough to plan with."""
    learner = affordlab.LearnerConfig(epochs=100, members=2)
    return built_once("skilled", lambda out: affordlab.train(dataset, out, learner, workers=1, device="cpu"))


@pytest.fixture
def blank_reports(monkeypatch):
    """Reports keep their text and tables, but their plots and films of pushes, which take seconds, are empty.

    Each kind of report needs one test without this.
    """
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    for module in ("categories", "planning", "prediction_report", "probing"):
        monkeypatch.setattr(f"affordlab.analysis.{module}.sketch", lambda *_, **__: b"")
    monkeypatch.setattr("affordlab.analysis.probing.belief_film", lambda *_: b"")


@pytest.fixture(scope="session")
def manual_snippets():
    """The manual's Python, in order. A snippet may use the names and the files of those before it."""
    text = "".join((ROOT / "docs" / name).read_text() for name in PAGES_THAT_RUN)
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def run_script(tmp_path_factory, monkeypatch):
    """Runs snippets as one script, in an empty folder."""

    def run(snippets):
        monkeypatch.chdir(tmp_path_factory.mktemp("script"))
        script = Path("script.py").resolve()
        script.write_text("\n".join(snippets))
        runpy.run_path(str(script), run_name="__main__")

    return run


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
def parses(monkeypatch):
    """Tells whether the command line accepts what follows `affordlab` in a shell. No job runs."""
    jobs = []
    for name, command in COMMANDS.items():
        monkeypatch.setitem(COMMANDS, name, command._replace(run=lambda **fields: jobs.append(fields)))

    def parse(line):
        jobs.clear()
        return main(shlex.split(line, comments=True)) == 0 and len(jobs) == 1

    return parse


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
def reaching(built_once):
    folder = built_once("reaching", lambda out: affordlab.generate_tools(out, 416, seed=1, workers=1))
    return affordlab.ReachingDataset(folder)


@pytest.fixture(scope="session")
def world():
    with Studio() as opened:
        yield opened


@pytest.fixture(scope="session")
def general():
    return affordlab.load_model("general")


@pytest.fixture(scope="session")
def adaptive():
    return affordlab.load_model("adaptive")


@pytest.fixture(scope="session")
def hidden_physics(built_once):
    """Eight pushes of each of 15 boxes, which look alike and differ in their centres and frictions."""
    scene = affordlab.SceneConfig(
        object="box", start="random", friction=(0.3, 0.9), off_centre=0.5, pushes_per_object=8
    )
    return affordlab.PushDataset(built_once("boxes", lambda out: affordlab.collect(out, 120, scene, workers=1)))


@pytest.fixture(scope="session")
def solids(built_once):
    """Episodes of objects of every kind, which `general` has not seen."""
    scene = affordlab.SceneConfig(object="random", start="random")
    return affordlab.PushDataset(built_once("solids", lambda out: affordlab.collect(out, 200, scene, workers=1))).load()


@pytest.fixture(scope="session")
def shipped():
    return affordlab.load_tool_model()


@pytest.fixture(scope="session")
def varied(built_once):
    scene = affordlab.SceneConfig(polyflap="random", start="random")
    return affordlab.PushDataset(built_once("varied", lambda out: affordlab.collect(out, 100, scene, workers=1)))
