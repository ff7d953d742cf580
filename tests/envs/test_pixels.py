import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from affordlab import AffordlabError, DatasetCamera

PUSH = "affordlab.envs:affordlab/Push-v0"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("settings", [{}, {"goal": "pose", "object": "random", "camera": "side", "size": (48, 32)}])
def test_gymnasium_accepts_pixels(settings):
    with gym.make(PUSH, observation="pixels", **settings) as env:
        check_env(env.unwrapped)


def test_the_object_and_its_goal_show_where_a_datasets_camera_has_them(dataset):
    with DatasetCamera(dataset, size=(128, 128)) as camera:
        projection = camera.intrinsics @ camera.extrinsics[:3]
    settings = {"observation": "pixels", "object": "cylinder"}
    with gym.make(PUSH, goal="pose", **settings) as env, gym.make(PUSH, goal="flip", **settings) as without_goal:
        for seed in range(3):
            image, info = env.reset(seed=seed)
            plain = without_goal.reset(seed=seed)[0].astype(int)
            is_orange = plain[..., 0] > plain[..., 2] + 40
            is_tinted = (image != plain).any(axis=-1)
            # The camera looks down at a slant, so it sees the middle of an object beside its base.
            for pose, mask in ((info["pose"], is_orange), (env.unwrapped._task.target, is_tinted)):
                u, v, w = projection @ np.append(pose[:3], 1)
                assert mask[round(v / w), round(u / w)]
                assert np.linalg.norm(np.median(np.argwhere(mask), axis=0) - [v / w, u / w]) < 7


def test_pixels_change_no_push_and_only_truncate_a_pose_task():
    records = []
    for observation in ("state", "pixels"):
        with gym.make(PUSH, goal="pose", observation=observation) as env:
            env.reset(seed=0)
            steps = [env.step(np.array([0, 0, -1, -1, 0])) for _ in range(6)]
            records.append([info["pose"] for *_, info in steps])
            assert steps[-1][2:4] == (observation == "state", observation == "pixels")
    np.testing.assert_array_equal(*records)


def test_pictures_of_new_objects_leave_no_files_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with gym.make(PUSH, observation="pixels", object="random") as env:
        images = {env.reset(seed=seed)[0].tobytes() for seed in range(20)}
        assert len(images) == 20 and len(list(tmp_path.glob("*/*"))) < 8
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [{"observation": "rgb"}, {"camera": "front"}, {"size": 64}, {"size": (4, 4)}])
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(AffordlabError, match=next(iter(settings))):
        gym.make(PUSH, **{"observation": "pixels"} | settings)
