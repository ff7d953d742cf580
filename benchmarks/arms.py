"""Five arms: how they track, what they bring about, and whether their real meshes pass through anything."""

import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet
import tyro
from harness import affordlab, check

from affordlab import Episodes, PushDataset, SceneConfig
from affordlab.core.objects.finger import finger_clearance
from affordlab.core.outcome import OUTCOMES
from affordlab.sim.bodies import add_object, add_table
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.pushing.scene import Scene
from affordlab.sim.studio import Studio

REPLAYED = 100
THROUGH = 0.002  # metres; PyBullet pads each hull by one millimetre


def pushes_through(scene: Scene, episodes: Episodes) -> int:
    """Each link is the hull of its meshes, its looks included. The base and the first link stand on the table."""
    robot = ElementTree.fromstring(scene.arm.drawn_urdf)
    for look in robot.iterfind("link/visual"):
        look.tag = "collision"
    with Studio() as world:
        arm = world.load_quietly(ElementTree.tostring(robot, encoding="unicode"))
        joints = world.indices(arm, scene.arm.joint_names)
        flap = add_object(world, scene.fixed.object, scene.fixed.pose)
        first_link = {add_table(world): joints[1], flap: -1}

        def overlaps(pose: np.ndarray, angles: np.ndarray) -> bool:
            world.set_pose(flap, pose)
            world.set_joint_states(arm, joints, angles)
            points = (p for body in first_link for p in pybullet.getClosestPoints(arm, body, 0, **world._server))
            return any(point[8] < -THROUGH and point[3] >= first_link[point[2]] for point in points)

        return sum(any(map(overlaps, *each)) for each in zip(episodes.pose, episodes.joint_pos, strict=True))


def main(files: Path = Path("../shared/data/arms"), episodes: int = 500) -> None:
    """`files` holds so100.urdf and ur5_robot.urdf, anywhere below it."""
    own = [(next(files.rglob(name)), tip) for name, tip in (("so100.urdf", "gripper"), ("ur5_robot.urdf", "tool0"))]
    for arm, tip in [("iiwa", None), ("panda", None), ("xarm6", None), *own]:
        with tempfile.TemporaryDirectory() as folder:
            affordlab("collect", folder, "--episodes", episodes, "--noise", 0, "--arm", arm, "--tip", tip)
            pushes = PushDataset(folder).load()
            scene = build_scene(SceneConfig(arm, tip=tip))
        print(f"{Path(arm).name}: centre {scene.centre}, scale {scene.scale}, {scene.strokes}")
        untouched = finger_clearance(pushes.shapes, pushes.pose, pushes.tip)[0] > 0.001
        off = np.linalg.norm(pushes.tip - pushes.pusher_path(), axis=-1)[untouched]
        check(f"  of {len(off):,} untouched frames, within 1 mm", (off < 0.001).mean(), at_least=0.99)
        for outcome in OUTCOMES:
            check(f"  {outcome}", (pushes.outcome == outcome).mean(), at_least=0.04)
        check("  jammed", pushes.jammed.mean(), at_most=0.02)
        check(f"  of {REPLAYED} pushes, passing through", pushes_through(scene, pushes[:REPLAYED]), at_most=0)


if __name__ == "__main__":
    tyro.cli(main)
