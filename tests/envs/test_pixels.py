import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from affordlab import AffordlabError, DatasetCamera

PUSH = "affordlab.envs:affordlab/Push-v0"


def blue_and_orange(image):
    red, _, blue = np.moveaxis(image.astype(int), -1, 0)
    return blue > red + 40, red > blue + 40


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("settings", [{}, {"goal": "pose", "object": "random", "camera": "side", "size": (48, 32)}])
def test_gymnasium_accepts_pixels(settings):
    with gym.make(PUSH, observation="pixels", **settings) as env:
        check_env(env.unwrapped)


def test_the_object_and_its_goal_show_where_a_datasets_camera_has_them(dataset):
    with DatasetCamera(dataset, size=(128, 128)) as camera:
        projection = camera.intrinsics @ camera.extrinsics[:3]
    with gym.make(PUSH, goal="pose", observation="pixels", object="cylinder") as env:
        for seed in range(3):
            image, info = env.reset(seed=seed)
            for pose, mask in zip((env.unwrapped._target, info["pose"]), blue_and_orange(image), strict=True):
                u, v, w = projection @ np.append(pose[:3], 1)
                assert np.linalg.norm(np.median(np.argwhere(mask), axis=0) - [v / w, u / w]) < 8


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
