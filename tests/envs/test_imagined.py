import gymnasium as gym
import numpy as np
import pytest

from affordlab import AffordlabError
from affordlab.core.pose import place

IMAGINED = "affordlab.envs:affordlab/ImaginedPush-v0"


def test_it_plays_the_simulators_task_and_mostly_ends_as_that_does():
    scene = {"object": "random", "start": "random"}
    imagined = gym.make_vec(IMAGINED, 1, goal="pose")
    agreements = []
    with gym.make("affordlab.envs:affordlab/Push-v0", goal="pose", **scene) as simulated:
        assert simulated.observation_space == imagined.single_observation_space
        simulated.action_space.seed(0)
        for seed in range(30):
            np.testing.assert_array_equal(simulated.reset(seed=seed)[0], imagined.reset(seed=seed)[0][0])
            action = simulated.action_space.sample()
            _, reward, _, _, info = simulated.step(action)
            _, rewards, _, _, infos = imagined.step(action[None])
            np.testing.assert_array_equal(infos["command"][0], info["command"])
            agreements.append([infos["outcome"][0] == info["outcome"], abs(rewards[0] - reward) < 0.15])
    assert (np.mean(agreements, axis=0) >= 0.7).all()


def test_episodes_end_and_begin_again_in_one_step_and_a_seed_repeats_them():
    def play():
        envs = gym.make_vec(IMAGINED, 8, goal="pose", object="box", start="fixed")
        envs.action_space.seed(0)
        envs.reset(seed=3)
        return envs, [envs.step(envs.action_space.sample()) for _ in range(7)]

    envs, steps = play()
    for (observations, rewards, *_), again in zip(steps, play()[1], strict=True):
        assert observations in envs.observation_space
        assert (observations == again[0]).all() and (rewards == again[1]).all()
    _, _, terminated, truncated, infos = steps[5]
    assert terminated.sum() >= 7 and not truncated.any() and (infos["_final_obs"] == terminated).all()
    assert all(final[14] == 0 for final in infos["final_obs"][terminated]) and (steps[5][0][terminated, 14] == 1).all()
    corners = envs._tasks[0].state.shape.vertices
    for task in envs._tasks:
        heights = place(task.state.pose, corners)[:, 2]
        assert heights.min() == pytest.approx(0, abs=1e-6) and np.sort(heights)[3] < 0.003
    with pytest.raises(AffordlabError, match="shape"):
        envs.step(np.zeros(5))


def test_it_refuses_physics_that_it_cannot_heed_and_flags_strange_objects(tmp_path):
    with pytest.raises(AffordlabError, match="friction"):
        gym.make_vec(IMAGINED, 2, friction=2.0)
    (tmp_path / "crate.toml").write_text('kind = "box"\nsize = [0.25, 0.25, 0.25]')
    for body, is_familiar in (("box", True), (str(tmp_path / "crate.toml"), False)):
        envs = gym.make_vec(IMAGINED, 2, object=body, start="fixed")
        with pytest.raises(AffordlabError, match="reset"):
            envs.step(np.zeros((2, 5)))
        before, _ = envs.reset(seed=0)
        after, _ = envs.reset(options={"reset_mask": np.array([True, False])})
        assert (before == after).all(axis=1).tolist() == [False, True]
        assert envs.step(np.zeros((2, 5)))[4]["familiar"].tolist() == [is_familiar] * 2
