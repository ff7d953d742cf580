"""Pictures against geometry: shapely's outlines, and the logged poses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from affordlab import AffordlabError, DatasetCamera, SceneConfig, collect, export, import_logs
from affordlab.sim.studio import Studio

SIZE = (200, 150)
TABLE_HEIGHT = 0.7  # of a lab's table


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("drawn"), 8, SceneConfig(object="random", start="random"), workers=1)


@pytest.fixture(scope="module")
def logged(drawn, tmp_path_factory):
    """The same pushes as a lab would log them: without an arm, and on a raised table."""
    folder = tmp_path_factory.mktemp("logged")
    table = pd.read_csv(export(drawn, folder / "all.csv"))
    table[["object_z", "tip_z"]] += TABLE_HEIGHT
    table.drop(columns=table.filter(regex="^(joint_|command_|collected)").columns).to_csv(
        folder / "log.csv", index=False
    )
    return import_logs(folder / "data", [folder / "log.csv"])


def parts_in_world(episode, frame):
    pose = episode.pose[0, frame]
    return [pose[:3] + Rotation.from_quat(pose[3:]).apply(part.vertices) for part in episode.shapes.each[0].parts]


def projected(camera, points):
    seen = camera.intrinsics @ camera.extrinsics[:3] @ np.vstack([points.T, np.ones(len(points))])
    return (seen[:2] / seen[2]).T


def back_projected(camera, picture, part):
    rows, columns = np.nonzero(picture.masks[part])
    rays = np.linalg.inv(camera.intrinsics) @ np.stack([columns, rows, np.ones(len(rows))])
    return (np.linalg.inv(camera.extrinsics) @ np.vstack([rays * picture.depth[rows, columns], np.ones(len(rows))]))[
        :3
    ].T


@pytest.mark.parametrize("name", ["top", "side"])
@pytest.mark.parametrize(("data", "table_height"), [("drawn", 0), ("logged", TABLE_HEIGHT)])
def test_masks_and_depth_fit_the_matrices(request, data, table_height, name):
    dataset = request.getfixturevalue(data)
    with DatasetCamera(dataset, name, SIZE) as camera:
        for number, episode in enumerate(dataset.load().chunks(1)):
            picture = camera.picture(number, 30)
            masks = picture.masks
            assert masks["arm"].any() == camera.shows_arm == (data == "drawn")
            parts = parts_in_world(episode, 30)
            outline = shapely.union_all([shapely.MultiPoint(projected(camera, part)).convex_hull for part in parts])
            columns, rows = np.meshgrid(*map(np.arange, SIZE))
            # To a quarter of a pixel, so that the renderer's half pixel would show.
            inside, near = (shapely.contains_xy(outline.buffer(margin), columns, rows) for margin in (-0.25, 0.25))
            assert inside.any() and not (inside & masks["table"]).any() and not (masks["object"] & ~near).any()
            np.testing.assert_allclose(back_projected(camera, picture, "table")[:, 2], table_height, atol=5e-4)
            points = back_projected(camera, picture, "object")
            planes = [ConvexHull(part).equations for part in parts]
            outside = np.min([(points @ own[:, :3].T + own[:, 3]).max(axis=1) for own in planes], axis=0)
            assert np.abs(outside).max(initial=0) < 1e-3
            from_tip = back_projected(camera, picture, "finger") - episode.tip[0, 30]
            assert np.linalg.norm(from_tip[:, :2], axis=1).max(initial=0) < 0.01
            assert name == "top" or (len(points) and len(from_tip))


def test_one_scene_has_one_camera_with_or_without_its_arm(drawn, tmp_path):
    boxes = collect(tmp_path / "boxes", 1, SceneConfig(object="box"), workers=1)
    boxes.write(replace(boxes.load(), joint_pos=None, joint_vel=None))
    with DatasetCamera(drawn) as one, DatasetCamera(boxes) as other:
        np.testing.assert_allclose(one.extrinsics, other.extrinsics)
        assert {part for part, mask in other.picture(0, 0).masks.items() if mask.any()} == {"table", "object", "finger"}


def test_a_frame_is_the_same_in_any_order_and_a_still_one_is_not_drawn_again(drawn, monkeypatch):
    renders = []
    render = Studio.render_layers
    monkeypatch.setattr(Studio, "render_layers", lambda *arguments: renders.append(1) or render(*arguments))
    with DatasetCamera(drawn, size=(40, 30)) as camera:
        pictures = list(camera.pictures(1))
        assert len(renders) < len(pictures) == 70
        camera.picture(1, -1).colour[:] = 0
        np.testing.assert_equal(camera.picture(1, -1), pictures[-1])
        camera.picture(0, 5)
        np.testing.assert_equal(camera.picture(1, 20), pictures[20])


def test_mistakes_are_named(drawn, tmp_path):
    with DatasetCamera(drawn) as camera:
        for arguments, cause in (((8, 0), "no episode 8"), ((0, 70), "no frame 70")):
            with pytest.raises(AffordlabError, match=cause):
                camera.picture(*arguments)
    with pytest.raises(AffordlabError, match="closed"):
        camera.picture(0, 0)
    pd.read_parquet(drawn.path / "frames").drop(columns=["polyflap", "shape"]).to_csv(tmp_path / "log.csv", index=False)
    shapeless = import_logs(tmp_path / "data", [tmp_path / "log.csv"])
    for arguments, cause in (([drawn, "front"], "top, side"), ([drawn, "top", (0, 9)], "size"), ([shapeless], "shape")):
        with pytest.raises(AffordlabError, match=cause):
            DatasetCamera(*arguments)
