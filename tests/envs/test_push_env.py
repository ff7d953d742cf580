import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from affordlab import AffordlabError

PUSH = "affordlab.envs:affordlab/Push-v0"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("settings", [{}, {"goal": "pose", "polyflap": "random", "start": "random", "arm": "xarm6"}])
def test_gymnasium_accepts_it(settings):
    with gym.make(PUSH, **settings) as env:
        check_env(env.unwrapped)


def test_actions_mean_the_same_wherever_the_polyflap_lies():
    with gym.make(PUSH, goal="flip") as env:
        for seed in range(3):
            for height, outcome in ((0.3, "flip"), (-1, "slide")):
                env.reset(seed=seed)
                _, reward, over, _, info = env.step(np.array([0, 0, height, 1, 0], dtype=np.float32))
                assert (info["outcome"], reward, over) == (outcome, outcome == "flip", True)
        with pytest.raises(AffordlabError, match="5 numbers"):
            env.step(np.full(5, np.nan))


def test_workers_repeat_a_seeded_episode_and_every_observation_varies():
    settings = {"goal": "pose", "polyflap": "random", "start": "random"}
    seen = []
    actions = np.random.default_rng(0).uniform(-1, 1, (8, 2, 5)).astype(np.float32)
    for mode in ("sync", "async"):
        envs = gym.make_vec(PUSH, 2, mode, vector_kwargs={"context": "spawn"} if mode == "async" else {}, **settings)
        seen.append([envs.reset(seed=3)[0], *(envs.step(action)[0] for action in actions)])
        envs.close()
    np.testing.assert_array_equal(*seen)
    assert np.ptp(seen[0], axis=(0, 1)).min() > 0


def test_the_picture_shows_the_polyflap_and_its_goal():
    with gym.make(PUSH, goal="pose", render_mode="rgb_array") as env:
        env.reset(seed=0)
        red, _, blue = np.moveaxis(env.render().astype(int), -1, 0)
    assert (red > blue + 60).sum() > 300 and (blue > red + 60).sum() > 300


def test_random_polyflaps_leave_no_files_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with gym.make(PUSH, polyflap="random") as env:
        for seed in range(6):
            env.reset(seed=seed)
            assert env.step(np.zeros(5, np.float32))[-1]["outcome"] != "unreachable"
            # The table, the arm, the polyflap, and two meshes for each of its plates.
            assert 3 <= len(list(tmp_path.glob("*/*"))) <= 7
    assert not list(tmp_path.iterdir())
