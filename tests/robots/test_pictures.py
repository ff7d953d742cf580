"""Arms in films: whole, and from meshes of any format."""

import ctypes

import numpy as np
import pytest
import trimesh
from scipy import ndimage

from affordlab import AffordlabError, SceneConfig
from affordlab.core.camera import Camera
from affordlab.core.pose import place
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.pushing.filming import frame_episode, photograph
from affordlab.sim.random_pushes import random_pushes
from affordlab.sim.studio import Studio
from affordlab.sim.urdfs import MASSLESS

BOX = trimesh.creation.box(bounds=[[0, 0, 0], [100, 200, 300]])
CAMERA = Camera.framing(BOX.vertices / 1000, np.array([1, -1, 0.5]), (64, 64))


def picture_of(mesh, more=""):
    shape = f'<geometry><mesh filename="{mesh}" scale="0.001 0.001 0.001"/></geometry>'
    link = f'<link name="link">{MASSLESS}<visual>{shape}</visual><collision>{shape}</collision></link>'
    with Studio() as world:
        world.load_quietly(f'<robot name="arm">{more}{link}</robot>')
        return world.render(CAMERA)


@pytest.mark.parametrize("arm", ["iiwa", "panda", "xarm6"])
def test_a_film_shows_the_arm_in_one_piece_and_the_polyflap_large(arm):
    scene = build_scene(SceneConfig(arm))
    episode = random_pushes(scene, 0, range(1))
    camera = frame_episode(scene, episode, (280, 210))
    for frame in (0, -1):
        still = episode[[0]]
        still.pose[0, 0] = [0, 0, -100, 0, 0, 0, 1]  # out of sight
        still.joint_pos[0, 0] = episode.joint_pos[0, frame]
        is_arm = next(photograph(scene, still, camera))[..., 3] > 0
        assert is_arm.sum() == is_arm[1:-1, 1:-1].sum() > 2000
        # The rod hangs between the Panda's fingers, a pixel from them.
        assert ndimage.label(ndimage.binary_dilation(is_arm))[1] == 1
        corners = camera.project(place(episode.pose[0, frame], scene.fixed.shape.corners))
        assert (corners > 0).all() and (corners < camera.size).all()
        assert np.ptp(corners, axis=0).max() > 210 / 7


@pytest.mark.parametrize(
    ("name", "file_type"),
    [("ascii.STL", "stl_ascii"), ("a.glb", "glb"), ("a.ply", "ply"), ("a.off", "off"), ("a.obj", "obj")],
)
def test_any_format_is_drawn_as_a_binary_stl_is(tmp_path, name, file_type):
    BOX.export(tmp_path / "binary.stl")
    BOX.export(tmp_path / name, file_type)
    expected = picture_of(tmp_path / "binary.stl")[..., 3]
    assert (expected > 0).sum() > 1000
    np.testing.assert_array_equal(picture_of(tmp_path / name)[..., 3], expected)


def test_a_glb_keeps_its_parts_places_and_colours(tmp_path):
    scene = trimesh.Scene()
    for height, colour in ((0, [255, 0, 0, 255]), (200, [0, 0, 255, 255])):
        part = trimesh.creation.box(bounds=[[0, 0, 0], [100, 200, 100]])
        part.visual = trimesh.visual.TextureVisuals(
            material=trimesh.visual.material.PBRMaterial(baseColorFactor=colour)
        )
        scene.add_geometry(part, transform=trimesh.transformations.translation_matrix([0, 0, height]))
    scene.export(tmp_path / "parts.glb")
    image = picture_of(tmp_path / "parts.glb")
    for height, channel in ((0.05, 0), (0.25, 2)):
        column, row = CAMERA.project(np.array([0.1, 0.1, height])).astype(int)
        assert np.flatnonzero(image[row, column, :3]).tolist() == [channel]


def test_a_missing_texture_and_a_repeated_material_print_nothing(tmp_path, capfd):
    (tmp_path / "a.mtl").write_text("newmtl paint\nKd 1 0 0\nmap_Kd lost.png\n")
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nusemtl paint\n" + BOX.export(file_type="obj"))
    image = picture_of(tmp_path / "a.obj", 2 * '<material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>')
    ctypes.CDLL(None).fflush(None)
    assert (image[..., 3] > 0).sum() > 1000
    assert capfd.readouterr() == ("", "")


def test_a_damaged_mesh_is_named(tmp_path):
    (tmp_path / "a.glb").write_text("not a mesh")
    with pytest.raises(AffordlabError, match=r"a\.glb cannot be read"):
        picture_of(tmp_path / "a.glb")
