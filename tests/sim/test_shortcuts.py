"""Simulating only what can matter, against simulating everything."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from affordlab import AffordlabError, Box, Command, SceneConfig, UnreachableError, collect, push
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.objects.solids import Mesh
from affordlab.core.pose import place
from affordlab.sim.backends.backend import Request
from affordlab.sim.backends.motion import Trajectory
from affordlab.sim.backends.simulation import Simulation
from affordlab.sim.backends.touching import first_possible_touch
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.pushing.push import prepare
from affordlab.sim.pushing.trials import keeps_to_plan
from affordlab.sim.random_pushes import random_pushes

in_each_engine = pytest.mark.parametrize("engine", ["pybullet", "mujoco"])


def in_full(scene):
    return replace(scene, keeps_to_plan=False)


def motion_of(scene, command, state=None):
    return prepare(scene, Request.single(state or scene.fixed, command, np.random.default_rng(0)), command).motion


def scene_with(shape, **settings):
    return build_scene(SceneConfig(object=RigidObject.of(shape).to_json(), noise=0, **settings))


@in_each_engine
def test_pushes_end_as_in_the_full_simulation(engine):
    scene = build_scene(SceneConfig(engine=engine))
    quick = random_pushes(scene, 1, range(25))
    full = random_pushes(in_full(scene), 1, range(25))
    touches = full.outcome != "miss"
    np.testing.assert_array_equal(quick.outcome, full.outcome)
    assert np.median(quick.shapes.distance(quick.pose, full.pose)[touches, -1]) < 0.0002
    assert np.abs(quick.tip - full.tip)[~full.jammed].max() < 0.0005
    assert np.abs(quick.joint_vel - full.joint_vel)[~touches].max() < 0.01


@in_each_engine
def test_nothing_moves_before_the_first_possible_touch(engine):
    scene = build_scene(SceneConfig(engine=engine, object="random", start="random", noise=0))
    rng = np.random.default_rng(0)
    moved_soon_after = []
    with Simulation(engine) as simulation:
        for _ in range(15):
            state = scene.draw_state(rng)
            motion = motion_of(scene, scene.draw_command(state.ring, rng), state)
            (full,) = simulation.move([replace(motion, is_gentle=False)])
            corners = place(full.pose, state.shape.corners)
            moved = np.linalg.norm(corners - corners[0], axis=-1).max(axis=1) > 0.0005
            first = first_possible_touch(motion, motion.pose)
            assert not moved[: None if first is None else first + 1].any()
            moved_soon_after.append(first is not None and moved[: first + 5].any())
    assert sum(moved_soon_after) >= 5


@in_each_engine
def test_the_hand_touches_what_the_finger_passes_by(engine):
    """The post is higher than the finger is long."""
    scene = scene_with(Box((0.05, 0.05, 0.2)), engine=engine)
    command = Command(scene.centre[0] - 0.12, 0.045, 0.012, 0, 0.2, 1.8)
    with Simulation(engine) as simulation:
        (record,) = simulation.move([motion_of(scene, command)])
    assert np.linalg.norm(record.pose[-1, :3] - record.pose[0, :3]) > 0.01
    with pytest.raises(UnreachableError, match="link lbr_iiwa_link_7 would start inside"):
        motion_of(scene, command._replace(x=scene.centre[0] - 0.04))


def test_a_miss_is_not_simulated_but_a_sudden_one_is(scene):
    miss = Command(0.5, 0.2, 0.05, 0, 0.02, 1.5)
    with Simulation() as simulation:
        gentle, sudden = simulation.move([motion_of(scene, miss), motion_of(scene, miss._replace(duration=0.2))])
    assert (gentle.simulated_ticks, sudden.simulated_ticks >= 69) == (0, True)


@in_each_engine
@pytest.mark.parametrize("arm", ["iiwa", "panda", "xarm6"])
def test_the_bundled_arms_keep_to_their_plans(engine, arm):
    assert keeps_to_plan(build_scene(SceneConfig(arm=arm, engine=engine, noise=0)))


@in_each_engine
@pytest.mark.parametrize("settings", [{}, {"object": "random", "mass": (0.1, 1)}, {"finger_radius": (0.005, 0.012)}])
def test_an_episode_does_not_depend_on_those_before_it(engine, settings):
    scene = build_scene(SceneConfig(engine=engine, **settings))
    count = 40 if engine == "mujoco" else 6  # there, objects share their models
    together = random_pushes(scene, 3, range(count))
    for number in range(1, count):
        alone = random_pushes(scene, 3, range(number, number + 1))
        np.testing.assert_array_equal(together.pose[[number]], alone.pose)
        np.testing.assert_array_equal(together.joint_vel[[number]], alone.joint_vel)


@in_each_engine
def test_an_arm_that_wedges_a_ramp_halts_and_does_not_bury_it(engine):
    """At 8.5°, every force that the finger's friction allows lies within the table's cone of friction."""
    base = [(x, y, 0) for x in (-0.06, 0.06) for y in (-0.04, 0.04)]
    ramp = Mesh.of([np.array([*base, (0.06, -0.04, 0.018), (0.06, 0.04, 0.018)])])
    scene = scene_with(ramp, engine=engine)
    episode = push(Command(scene.centre[0] - 0.09, 0, 0.014, 0, 0.2, 1.0), scene.config)
    assert episode.jammed[0] and np.abs(episode.joint_vel[0, -1]).max() < 0.01
    assert place(episode.pose[0], ramp.vertices)[..., 2].min() > -0.003


@in_each_engine
def test_a_lower_frame_rate_logs_the_same_push(engine):
    command = Command(0.7, 0.01, 0.03, np.pi, 0.15, 1.5)
    usual = push(command, SceneConfig(engine=engine))
    sparse = push(command, SceneConfig(engine=engine, frames=24, frame_rate=10))
    dense = push(command, SceneConfig(engine=engine, frames=139, frame_rate=60))
    np.testing.assert_allclose(sparse.pose, usual.pose[:, ::3], atol=1e-9)
    np.testing.assert_allclose(dense.time[:, ::2], usual.time)
    assert usual.shapes.distance(dense.pose[:, ::2], usual.pose).max() < 0.003


@in_each_engine
def test_what_the_arm_holds_turns_with_the_trajectorys_yaw(scene, engine):
    """The tip stands still, and a bar sweeps a quarter turn into the object."""
    bar = RigidObject.of(Box((0.24, 0.01, 0.02)))
    puck = RigidObject.of(Box((0.03, 0.03, 0.03)))
    standing = motion_of(scene, Command(0.55, 0, 0.01, 0, 0, 1.0))
    moved = []
    for direction in (1, -1):
        yaw = direction * np.pi / 4 * (1 - np.cos(np.linspace(0, np.pi, 70))) / 2
        trajectory = Trajectory(standing.trajectory.position, 30, yaw)
        pose = np.array([0.63, 0.05, 0, 0, 0, 0, 1])
        with Simulation(engine) as simulation:
            (record,) = simulation.move([replace(standing, held=bar, trajectory=trajectory, object=puck, pose=pose)])
        moved.append(np.linalg.norm(record.at_rest[:2] - pose[:2]))
    assert moved[0] > 0.02 and moved[1] == 0


def test_the_engines_mostly_agree_on_outcomes():
    scenes = [build_scene(SceneConfig(engine=engine, noise=0)) for engine in ("pybullet", "mujoco")]
    one, other = (random_pushes(scene, 2, range(60)) for scene in scenes)
    np.testing.assert_array_equal(one.command, other.command)
    assert np.mean(one.outcome == other.outcome) >= 0.9


def test_a_missing_extra_says_what_to_install_and_writes_nothing(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if "backends.mujoco" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(AffordlabError, match=r"pip install '.\[mujoco\]'"):
        collect(tmp_path / "out", 1, SceneConfig(engine="mujoco"))
    assert not (tmp_path / "out").exists()
