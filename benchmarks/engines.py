"""How right each engine is: against its own full simulation, against the other, against mechanics, and on meshes."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import tyro
from harness import affordlab, check, metrics_of
from joblib import Parallel, delayed
from meshes import bundled_meshes

from affordlab import Box, Command, Episodes, SceneConfig, push
from affordlab.core.objects.rigid import RigidObject
from affordlab.core.pose import place
from affordlab.sim.backends.backend import Backend, Request
from affordlab.sim.backends.simulation import Simulation
from affordlab.sim.backends.touching import first_possible_touch
from affordlab.sim.pushing.building import build_scene
from affordlab.sim.pushing.push import Push, episodes_of, prepare
from affordlab.sim.pushing.scene import Scene
from affordlab.sim.random_pushes import random_pushes, starts_of

Part = Literal["shortcuts", "tipping", "meshes", "transfer"]
ENGINES = ("pybullet", "mujoco")
SEED = 7  # the contacts were tuned on another
FASTEST = 2.0  # m/s, of an object's centre, past which it flies off. Toppling from 150 mm gives 1.2.
FARTHEST = 0.5  # metres; a push is 0.2 long


def random_motions(config: SceneConfig, count: int, seed: int = SEED) -> tuple[Scene, list[Push]]:
    """The pushes that `collect` would make."""
    scene = build_scene(config)
    pushes = []
    for number, state in enumerate(starts_of(scene, seed, range(count))):
        rng = np.random.default_rng([seed, number])
        request = Request(str(number), number, state, scene.draw_commands, rng, rng)
        pushes.append(Backend.first_reachable(scene.draw_commands(state, rng), partial(prepare, scene, request)))
    return scene, pushes


def simulated(config: SceneConfig, count: int, in_full: bool) -> Episodes:
    scene = replace(build_scene(config), keeps_to_plan=not in_full)
    shards = (range(first, min(first + 250, count)) for first in range(0, count, 250))
    return Episodes.concatenate(Parallel(-1)(delayed(random_pushes)(scene, SEED, ids) for ids in shards))


def compare(what: str, one: Episodes, other: Episodes) -> tuple[float, float, float]:
    """Of all pushes and of those that touch, the share with the same outcome; and the latter's median error in mm."""
    touches = (one.outcome != "miss") | (other.outcome != "miss")
    apart = 1000 * one.shapes.distance(one.pose[:, -1:], other.pose[:, -1:])[touches, 0]
    same = one.outcome == other.outcome
    print(
        f"  {what}: same outcome {same.mean():.1%} of {len(same):,}, and {same[touches].mean():.1%} of the "
        f"{touches.sum():,} that touch, which end a median of {np.median(apart):.3f} mm apart, mean {apart.mean():.2f}"
    )
    return same.mean(), same[touches].mean(), np.median(apart)


def shortcuts(_: Path) -> None:
    for kind, count in (("polyflap", 5000), ("random", 1000)):
        quick = {}
        for engine in ENGINES:
            config = SceneConfig(object=kind, engine=engine, noise=0)
            quick[engine] = simulated(config, count, in_full=False)
            _, same, median = compare(
                f"{kind}, {engine}, in full", quick[engine], simulated(config, count, in_full=True)
            )
            check("    same outcome", same, at_least=0.99)
            check("    median mm", median, at_most=0.2)
        check("    same outcome", compare(f"{kind}, the two engines", *quick.values())[0], at_least=0.9)


def tipping(_: Path) -> None:
    """A smooth finger pushes a box 50 mm deep. The height at which it first tilts is found by halving."""
    box = RigidObject.of(Box((0.05, 0.1, 0.12))).to_json()
    for engine in ENGINES:
        for friction in (0.3, 0.6, 1.0):
            config = SceneConfig(object=box, noise=0, engine=engine, friction=friction, finger_friction=0)
            slides, tips = 0.01, 0.12
            for _halving in range(10):
                height = (slides + tips) / 2
                command = Command(build_scene(config).centre[0] - 0.035, 0, height, 0, 0.04, 2.2)
                slides, tips = (height, tips) if push(command, config).outcome[0] == "slide" else (slides, height)
            check(
                f"{engine}, μ = {friction}: tipping height over d/μ", tips * friction / 0.025, at_least=0.9, at_most=1.1
            )


def _behaviour(path: Path, engine: str) -> np.ndarray:
    """(20, 6): mm sunk, mm moved untouched, m/s, metres gone, whether it jammed, and whether it missed."""
    scene, pushes = random_motions(SceneConfig(object=str(path), engine=engine), 20)
    with Simulation(engine) as simulation:
        quick = simulation.move([each.motion for each in pushes])
        full = simulation.move([replace(each.motion, is_gentle=False) for each in pushes])
    rows = []
    for each, *records in zip(pushes, quick, full, strict=True):
        body = each.motion.object
        first_touch = first_possible_touch(each.motion, each.motion.pose)
        measures = []
        for record in records:
            vertices = place(record.pose, body.shape.vertices)
            untouched = vertices[: None if first_touch is None else first_touch + 1]
            centre = place(np.vstack([record.pose, record.at_rest]), body.centre[None])[:, 0]
            measures.append(
                [
                    -1000 * vertices[..., 2].min(),
                    1000 * np.linalg.norm(untouched - vertices[0], axis=-1).max(),
                    30 * np.linalg.norm(np.diff(centre[:-1], axis=0), axis=1).max(),
                    np.linalg.norm(centre - centre[0], axis=1).max(),
                ]
            )
        rows.append(np.max(measures, axis=0))
    episodes = episodes_of(scene, pushes, quick)
    return np.column_stack([rows, episodes.jammed, episodes.outcome == "miss"])


def meshes(folder: Path) -> None:
    """Each push is made both with the shortcuts and in full, and the worse counts."""
    paths = bundled_meshes(folder)
    for engine in ENGINES:
        rows = np.array(Parallel(-1)(delayed(_behaviour)(path, engine) for path in paths))
        print(f"{engine}: {rows[..., 4].mean():.1%} jammed, {rows[..., 5].mean():.1%} missed")
        limits = {"mm sunk": 3, "mm moved before a touch": 0.5, "m/s": FASTEST, "metres from its start": FARTHEST}
        for column, (what, limit) in enumerate(limits.items()):
            worst = rows[..., column].max(axis=1)
            over = [f"{path.stem} {value:.2f}" for path, value in zip(paths, worst, strict=True) if value > limit]
            check(f"  most {what}, by {paths[worst.argmax()].stem} {over or ''}", worst.max(), at_most=limit)


def transfer(folder: Path) -> None:
    """A model of 2,000 pushes in each engine, scored on 1,000 others in both."""
    for engine in ENGINES:
        affordlab("collect", folder / f"{engine}-training", "--episodes", 2000, "--engine", engine, "--seed", 1)
        affordlab("collect", folder / f"{engine}-test", "--episodes", 1000, "--engine", engine, "--seed", 2)
        affordlab("train", folder / f"{engine}-training", "--out", folder / engine)
    for trained in ENGINES:
        for tested in ENGINES:
            run = folder / f"{trained}-in-{tested}"
            affordlab("evaluate", folder / trained, folder / f"{tested}-test", "--out", run)
            rollouts = metrics_of(run)["rollout"]
            error, outcomes = (rollouts["model"][name] for name in ("final_error_mm", "outcome_accuracy"))
            unmoved = rollouts["no_motion"]["final_error_mm"]["mean"]
            print(
                f"  trained in {trained}, tested in {tested}: {error['mean']:.1f} ± {error['standard_error']:.1f} mm, "
                f"{outcomes['mean']:.1%} of outcomes; no motion {unmoved:.1f} mm"
            )


def main(parts: tuple[Part, ...] = get_args(Part)) -> None:
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(scratch))


if __name__ == "__main__":
    tyro.cli(main)
