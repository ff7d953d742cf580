from dataclasses import replace

import numpy as np
import pytest

from affordlab import Command, SceneConfig, UnreachableError, push
from affordlab.core.objects.polyflap import THICKNESS
from affordlab.core.pose import place
from affordlab.sim.backends.backend import Request
from affordlab.sim.backends.simulator import Simulator
from affordlab.sim.pushing.filming import frame_episode, photograph
from affordlab.sim.random_pushes import random_pushes


def test_without_noise_a_free_tip_keeps_to_its_plan(scene):
    episodes = random_pushes(scene, 0, range(15))
    free = episodes[episodes.outcome == "miss"]
    assert len(free) >= 3
    assert np.linalg.norm(free.tip - free.pusher_path(), axis=-1).max() < 0.001


def test_logged_joints_put_the_tip_where_it_was_logged(scene, episodes):
    tips = [scene.arm.frames(angles)[-1, :3, 3] for angles in episodes.joint_pos[0]]
    np.testing.assert_allclose(tips, episodes.tip[0], atol=1e-5)


def test_noise_has_its_stated_size(episodes):
    free = episodes[episodes.outcome == "miss"]
    line = free.tip[:, -1] - free.tip[:, 0]
    turn = np.angle((line[:, 0] + 1j * line[:, 1]) * np.exp(-1j * free.command[:, 3]))
    np.testing.assert_allclose((episodes.tip[:, 0] - episodes.command[:, :3]).std(axis=0), 0.001, rtol=0.2)
    assert np.degrees(turn.std()) == pytest.approx(1, rel=0.3)


def test_all_outcomes_occur_and_nothing_sinks_into_the_table(episodes):
    assert set(episodes.outcome) == {"miss", "slide", "tilt", "flip"}
    assert place(episodes.pose, episodes.shapes.common.corners)[..., 2].min() > -THICKNESS


def test_the_discrete_set_has_18_starts_and_3_speeds(scene):
    discrete = replace(scene, config=SceneConfig(actions="discrete"))
    rng = np.random.default_rng(0)
    commands = np.array([discrete.draw_command(discrete.fixed.ring, rng) for _ in range(600)])
    assert len(np.unique(commands[:, :3].round(6) + 0.0, axis=0)) == 18
    assert len(set(commands[:, 5])) == 3
    assert np.abs(np.cos(commands[:, 3])).min() >= np.cos(np.radians(30))


def test_an_arm_too_weak_to_follow_its_line_is_jammed(scene):
    weak = replace(scene, arm=replace(scene.arm, max_torque=np.full(7, 20.0)), keeps_to_plan=False)
    command = Command(0.5, 0.2, 0.05, 0, 0.2, 1.5)
    jammed = []
    for each in (scene, weak):
        with Simulator(each) as simulator:
            request = Request.single(each.fixed, command, np.random.default_rng(0))
            jammed.append(simulator.push([request]).episodes.jammed[0])
    assert jammed == [False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"length": 0.9}, "misses by"), ({"z": 0.0}, "table"), ({"duration": 9}, "at most"), ({"x": np.nan}, "finite")],
)
def test_impossible_commands_are_errors(change, cause):
    with pytest.raises(UnreachableError, match=cause):
        push(Command(0.5, 0, 0.05, 0, 0.2, 1.5)._replace(**change))


def test_our_projection_and_pybullets_picture_agree(scene, episodes):
    camera = frame_episode(scene, episodes[[0]], (320, 240))
    solid = next(photograph(scene, episodes[[0]], camera))[..., 3] > 0
    lowest_corner = camera.project(place(episodes.pose[0, 0], scene.fixed.shape.corners))[:, 1].max()
    assert np.flatnonzero(solid.any(axis=1)).max() + 1 == pytest.approx(lowest_corner, abs=2)


def test_a_urdf_on_one_long_line_loads_whole(world):
    names = [f"{n}{'x' * 500}" for n in range(20)]
    parts = (
        f'<link name="{n}"/><joint name="{n}" type="fixed"><parent link="a"/><child link="{n}"/></joint>' for n in names
    )
    body = world.load(f'<robot name="r"><link name="a"/>{"".join(parts)}</robot>', fixed=True)
    assert world.indices(body, names) == list(range(20))
