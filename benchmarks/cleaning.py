"""Whether importing keeps true motion: clean impacts and simulated pushes, at the rates of usual trackers."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pybullet
import tyro
from harness import check

from affordlab import collect, import_logs
from affordlab.core.command import FRAME_RATE
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.objects.rigid import RigidObject
from affordlab.datasets.columns import OBJECT_COLUMNS, TIP_COLUMNS
from affordlab.sim.backends.engine import GRAVITY
from affordlab.sim.bodies import add_object, add_table
from affordlab.sim.world import World

FINE_RATE = 300
SECONDS = 2.5
RATES = (10, 15, 30, 100)
NOISES = (0, 0.0001)
POSITION = list(OBJECT_COLUMNS[:3])


def impacts(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Each object is struck once, and slides to rest by Coulomb's law. Positions count from the start."""
    time = np.arange(SECONDS * FINE_RATE + 1) / FINE_RATE
    struck, speed, braking, heading = rng.uniform([0.05, 0.2, 2, 0], [1.8, 1.2, 9, 2 * np.pi], (count, 4)).T[..., None]
    sliding = np.clip(time - struck, 0, speed / braking)
    distance = speed * sliding - braking * sliding**2 / 2
    log = {
        "episode": np.arange(count).repeat(len(time)),
        "time": np.tile(time, count),
        "object_x": (distance * np.cos(heading)).ravel(),
        "object_y": (distance * np.sin(heading)).ravel(),
        "object_z": 0.0,
    }
    return pd.DataFrame(log)


def finger_pushes(count: int, rng: np.random.Generator, start: np.ndarray) -> pd.DataFrame:
    """A ball goes 25 cm at 0.1 to 0.5 m/s and stops dead. The polyflap, at `start`, slides, tilts or falls."""
    rows = []
    with World() as world:
        for episode in range(count):
            world.reset(GRAVITY)
            world.set_stride(1 / FINE_RATE, 1)
            add_table(world)
            flap = add_object(world, RigidObject.of(STANDARD_POLYFLAP), start)
            heading, aside, height, speed = rng.uniform([0, -0.07, 0.015, 0.1], [2 * np.pi, 0.07, 0.09, 0.5])
            along, across = np.array([[np.cos(heading), np.sin(heading), 0], [-np.sin(heading), np.cos(heading), 0]])
            origin = [*start[:2], height] - 0.15 * along + aside * across
            ball = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.01, **world._server)
            finger = pybullet.createMultiBody(100, ball, basePosition=origin, **world._server)
            for time in np.arange(SECONDS * FINE_RATE + 1) / FINE_RATE:
                tip = np.array(pybullet.getBasePositionAndOrientation(finger, **world._server)[0])
                rows.append([episode, time, *world.pose(flap), *tip])
                aim = origin + min(0.25, speed * (time + 1 / FINE_RATE)) * along
                world.set_velocity(finger, (aim - tip) * FINE_RATE, np.zeros(3))
                world.stride()
    return pd.DataFrame(rows, columns=["episode", "time", *OBJECT_COLUMNS, *TIP_COLUMNS])


def as_tracked(log: pd.DataFrame, own_rate: int, rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    rows_to_go = log.groupby("episode").cumcount(ascending=False)
    for rate, noise in product([rate for rate in RATES if rate <= own_rate], NOISES):
        tracked = log[rows_to_go % (own_rate // rate) == 0].copy()
        lengths = [name for name in (*POSITION, *TIP_COLUMNS) if name in log]
        tracked[lengths] += rng.normal(0, noise, (len(tracked), len(lengths)))
        yield f"{rate} Hz, {1000 * noise:g} mm of noise", tracked


def main(count: int = 1000, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        collect(out / "collected", count, seed=seed)
        collected = pd.read_parquet(out / "collected/frames")[["episode", "time", *OBJECT_COLUMNS, *TIP_COLUMNS]]
        kinds = {
            "impacts": (impacts(count, rng), FINE_RATE),
            "a ball's pushes": (
                finger_pushes(count, rng, collected.loc[0, list(OBJECT_COLUMNS)].to_numpy()),
                FINE_RATE,
            ),
            "the arm's pushes": (collected, FRAME_RATE),
        }
        for kind, (log, own_rate) in kinds.items():
            ends = log.groupby("episode")[POSITION].last().to_numpy()
            moved = np.linalg.norm(ends - log.groupby("episode")[POSITION].first().to_numpy(), axis=1)
            print(f"{kind}: {np.mean(moved > 0.003):.0%} move, by {1000 * np.median(moved):.0f} mm at the median")
            for tracker, tracked in as_tracked(log, own_rate, rng):
                tracked.to_csv(out / "log.csv", index=False)
                dataset = import_logs(out / f"{kind}, {tracker}", [out / "log.csv"])
                lost = sum(drop["rows"] for drop in dataset.manifest["dropped"])
                name = f"{kind}, {tracker}, {lost} of {len(tracked):,} rows dropped"
                check(f"{name}; episodes", len(dataset), at_least=count, at_most=count)
                if len(dataset) == count:
                    errors = np.linalg.norm(dataset.load().pose[:, -1, :3] - ends, axis=1)
                    check("  worst final position, mm", 1000 * errors.max(), at_most=1)


if __name__ == "__main__":
    tyro.cli(main)
