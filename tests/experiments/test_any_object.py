"""Solids and varied physics, from collecting to planning."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from affordlab import (
    Box,
    Episodes,
    ExploreConfig,
    LearnerConfig,
    PushDataset,
    SceneConfig,
    SimulatedRobot,
    collect,
    explore,
    inspect,
    load_model,
    map_outcomes,
    plan,
    train,
)
from affordlab.analysis.animation import sketch
from affordlab.analysis.inspection.objects import setting_in_words
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.objects.shape import AT_ORIGIN
from affordlab.core.objects.solids import STANDARD_CYLINDER, STANDARD_TEE, Mesh

pytestmark = pytest.mark.usefixtures("blank_reports")

SCENE = SceneConfig(
    object="random",
    start="random",
    mass=(0.1, 0.4),
    friction=(0.3, 0.6),
    off_centre=0.3,
    finger_radius=(0.012,),
    frames=41,
    frame_rate=20,
    pushes_per_object=2,
)
BRIEF = LearnerConfig(epochs=2)
TRUE_PHYSICS = ("mass", "friction", "finger_friction", "centre")


@pytest.fixture(scope="module")
def solids(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("solids"), 30, SCENE, workers=1)


@pytest.fixture(scope="module")
def solids_model(solids, tmp_path_factory):
    folder = tmp_path_factory.mktemp("solids-model")
    train(solids, folder, BRIEF, workers=1, device="cpu")
    return folder


@pytest.fixture(autouse=True)
def few_pushes(monkeypatch):
    monkeypatch.setattr("affordlab.analysis.maps._BEARINGS", 4)
    monkeypatch.setattr("affordlab.analysis.maps._HEIGHTS", 2)
    monkeypatch.setattr("affordlab.experiments.exploration.offers.CANDIDATES", 50)
    monkeypatch.setattr("affordlab.experiments.planning.trials._CANDIDATES", 20)


def test_inspect_says_which_objects_and_physics_a_dataset_holds(solids):
    (table,) = (table for table in inspect(solids.path) if table.title == "Objects and physics")
    rows = dict(table.rows)
    frames = pd.read_parquet(solids.path / "frames")
    assert rows["individual objects"] == "15" and rows["finger radius, mm"] == "12"
    assert rows["mass, kg"] == f"{frames['mass'].min():.3g} to {frames['mass'].max():.3g}"
    assert sum(int(entry.split()[1]) for entry in rows["episodes of each kind"].split(", ")) == 30


def test_a_meshs_pages_of_json_are_put_in_words():
    mesh = Mesh.of([STANDARD_CYLINDER.vertices])
    for text in (mesh.to_json(), RigidObject.of(mesh).to_json()):
        assert setting_in_words(text) == "a mesh of 70 × 70 × 100 mm"


def test_no_true_physics_reaches_a_model(solids, solids_model, tmp_path):
    episodes = solids.load()
    assert all(getattr(episodes.opening(), name) is None for name in TRUE_PHYSICS)
    scrambled = PushDataset(shutil.copytree(solids.path, tmp_path / "data"))
    wrong = {name: getattr(episodes, name)[::-1] for name in TRUE_PHYSICS} | {"finger_friction": episodes.mass}
    scrambled.write(replace(episodes, **wrong))
    train(scrambled, tmp_path / "model", BRIEF, workers=1, device="cpu")
    true, false = load_model(solids_model), load_model(tmp_path / "model")
    for name, network in true.networks.items():
        for weights, others in zip(network.parameters(), false.networks[name].parameters(), strict=True):
            assert weights.equal(others)
    for predict in (true.roll_out, true.predict_next):
        np.testing.assert_array_equal(predict(episodes).pose, predict(scrambled.load()).pose)


def test_a_map_draws_one_object_with_one_physics(solids_model, tmp_path):
    assert "The seed drew it" in map_outcomes(solids_model, tmp_path, workers=1)["summary"]
    pushes = PushDataset(tmp_path / "pushes").load()
    assert pushes.shapes.common is not None and len({*pushes.mass}) == len({*pushes.friction}) == 1
    assert pushes.frames == 41 and {*pushes.finger_radius} == {0.012}


@pytest.mark.parametrize("name", ["cylinder", "tee"])
def test_the_rule_brings_a_solid_to_a_pose(solids_model, tmp_path, name):
    plan(solids_model, "pose", tmp_path, 1, scene={"object": name, "off_centre": 0}, workers=1)
    rule = pd.read_csv(tmp_path / "trials.csv").set_index("method").loc["rule"]
    assert rule.success and rule.off_mm <= 10 and rule.off_deg <= (1 if name == "cylinder" else 10)


def test_a_model_of_varied_physics_plans_for_a_robot_with_its_own(solids_model, tmp_path):
    robot = SimulatedRobot(SceneConfig(object="box", mass=(0.3,), finger_radius=(0.012,)))
    plan(solids_model, "slide", tmp_path, 1, robot=robot)
    pushes = PushDataset(tmp_path / "pushes").load()
    assert pushes.shapes.common == Box((0.1, 0.06, 0.08)) and pushes.mass is None
    assert pushes.frames == 41 and {*pushes.finger_radius} == {0.012} and "slide" in pushes.outcome


def test_exploring_a_solid_draws_its_physics_for_each_push(tmp_path):
    scene = SceneConfig(object="tee", mass=(0.1, 0.4), frames=41, frame_rate=20)
    explore(tmp_path, ["touching"], ExploreConfig(6, steps=1, test_pushes=2), scene=scene, workers=1)
    pushes = PushDataset(tmp_path / "drives/touching/seed-0/pushes").load()
    assert pushes.shapes.common == STANDARD_TEE and len({*pushes.mass}) == 6 and "slide" in pushes.outcome


@pytest.mark.parametrize(("y", "is_seen"), [(-0.06, True), (0.06, False)])
def test_a_film_hides_the_fingers_ball_only_behind_a_solid(y, is_seen):
    """The camera looks from −y, and a little from +x, at a box that is higher than the finger."""
    commands = np.array([[-0.5 * y, y, 0.02, 0, 0, 1]])
    episode = Episodes.planned(commands, AT_ORIGIN, Box((0.2, 0.08, 0.2)), np.array([0, 1.0]))
    pixels = np.array(Image.open(io.BytesIO(sketch(episode, None, (200, 200)))).convert("RGB"), dtype=int)
    is_finger = np.abs(pixels[:170] - [70, 70, 76]).max(axis=-1) < 8  # above the clock
    assert (is_finger.sum() > 50) if is_seen else not is_finger.any()


def test_a_model_learns_that_an_object_is_heavier_on_one_side(tmp_path):
    """Its shape is its own mirror image, but its pushes are not."""
    (tmp_path / "box.toml").write_text('kind = "box"\nsize = [0.08, 0.12, 0.02]\ncentre = [0, 0.04, 0.01]')
    scene = SceneConfig(object=tmp_path / "box.toml", actions="discrete", engine="mujoco")
    pushes = collect(tmp_path / "pushes", 150, scene, workers=1).load()
    model = train(pushes, tmp_path / "model", LearnerConfig(features="object", epochs=40, members=1), workers=1)
    central = pushes[(np.abs(pushes.command[:, 1]) < 0.01) & (pushes.command[:, 0] < 0.6)]
    true_turn, turn = (np.mean(2 * np.arcsin(each.pose[:, -1, 5])) for each in (central, model.roll_out(central)))
    assert true_turn > 0.3 and turn > true_turn / 2
