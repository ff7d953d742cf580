"""Importing at scale, and free motion without a pusher."""

import tempfile
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tyro
from harness import RELEASE, affordlab, check, checked_out, metrics_of
from prediction import ratio
from scipy.spatial.transform import Rotation

from affordlab import PushDataset
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.objects.rigid import RigidObject
from affordlab.datasets.columns import OBJECT_COLUMNS
from affordlab.sim.backends.engine import GRAVITY
from affordlab.sim.bodies import add_object, add_table
from affordlab.sim.world import World

Part = Literal["scale", "drops"]
DROPS = 200
RATE = 150


def scale(out: Path) -> None:
    """Pushes of 200 rows, told apart by the gaps between them."""
    costs = []
    rng = np.random.default_rng(0)
    for millions in (1, 10):
        with (out / "log.csv").open("wb") as file:
            for block in range(10 * millions):
                time = 10.0 * np.arange(500 * block, 500 * (block + 1))[:, None] + np.arange(200) / 100
                paths = rng.uniform(-0.3, 0.3, (5, 500, 1)) + rng.normal(0, 0.03, (5, 500, 1)) * (time % 10)
                columns = [time, *(paths + rng.normal(0, 0.0002, paths.shape))]
                names = ["time", "object_x", "object_y", "object_yaw", "tip_x", "tip_y"]
                table = pa.table([column.ravel().round(6) for column in columns], names)
                pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not block))
        costs.append(affordlab("import", out / f"rows-{millions}", out / "log.csv", "--split-gap", 1))
        print(f"  {millions} million rows: {costs[-1]}, {len(PushDataset(out / f'rows-{millions}')):,} episodes")
    check("ten times the rows, time", costs[1].seconds / costs[0].seconds, at_most=12)
    check("peak memory, MB", costs[1].peak_megabytes, at_most=1000)
    release = checked_out(RELEASE, out / "release")
    before = affordlab("import", out / "before", out / "log.csv", "--split-gap", 1, version=release)
    print(f"  version 0.1: {before}")
    check("times as fast as version 0.1", before.seconds / costs[1].seconds, at_least=4)


def drops(out: Path) -> None:
    """A spinning polyflap falls for 10 to 40 cm, and is logged for a second."""
    rng = np.random.default_rng(0)
    rows = []
    with World() as world:
        for episode in range(DROPS):
            world.reset(GRAVITY)
            world.set_stride(1 / RATE, 4)
            add_table(world)
            start = [*rng.uniform([-0.1, -0.1, 0.15], [0.1, 0.1, 0.4]), *Rotation.random(rng=rng).as_quat()]
            flap = add_object(world, RigidObject.of(STANDARD_POLYFLAP), start)
            world.set_velocity(flap, *rng.normal(0, [[0.3], [4]], (2, 3)))
            for row in range(RATE):
                rows.append([episode, row / RATE, *world.pose(flap)])
                world.stride()
    pd.DataFrame(rows, columns=["episode", "time", *OBJECT_COLUMNS]).to_csv(out / "drops.csv", index=False)
    affordlab("import", out / "drops", out / "drops.csv")
    dataset = PushDataset(out / "drops")
    lost = sum(drop["rows"] for drop in dataset.manifest["dropped"])
    check(f"episodes kept, without {lost} of {len(rows):,} rows", len(dataset), at_least=DROPS)
    affordlab("crossval", out / "drops", "--out", out / "drops-run", "--folds", 5)
    scores = metrics_of(out / "drops-run")["next"]
    ratio(scores, "mean_position_mm", "constant_velocity")
    check("next position against copying", ratio(scores, "mean_position_mm", "copy_last_frame"), at_most=0.3)


def main(parts: tuple[Part, ...] = get_args(Part)) -> None:
    for part in parts:
        with tempfile.TemporaryDirectory() as out:
            {"scale": scale, "drops": drops}[part](Path(out))


if __name__ == "__main__":
    tyro.cli(main)
