"""The default network on two real robots' pushes, from nothing and from `general`. A second call resumes in --out."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import tyro
from harness import affordlab, check, metrics_of
from prediction import ratio
from world_model import check_futures

from affordlab import Episodes, PushDataset, crossval, load_model
from affordlab.core.pose import rotation_of, wrapped
from affordlab.learners.dynamics.baselines import rigid_with_pusher
from affordlab.learners.dynamics.geometric.scales import measure_scales
from affordlab.learners.dynamics.geometric.steps import delayed

Start = Literal["nothing", "general"]
ROD_RADIUS = 0.00475  # metres


def flags_of(start: Start) -> list[str]:
    return [] if start == "nothing" else ["--init", start]


def on_cmu_logs(logs: Path, start: Start, out: Path) -> None:
    columns = ["time", "object_x", "object_y", "object_yaw", "tip_x", "tip_y", "tip_yaw", "skip"]
    flags = ["--length-unit", "mm", "--split-gap", 1, "--group", r"(_(neg)?\d+){3}/", "--columns", *columns]
    affordlab("import", out / "cmu", *sorted(logs.glob("*/*/*.txt")), *flags)
    affordlab("crossval", out / "cmu", "--out", out / f"cmu-from-{start}", *flags_of(start))
    metrics = metrics_of(out / f"cmu-from-{start}")
    ratio(metrics["rollout"], "final_angle_deg", "rigid_with_pusher")
    ratio(metrics["next"], "mean_position_mm", "copy_last_frame")
    against_rigid = ratio(metrics["rollout"], "final_position_mm", "rigid_with_pusher")
    check(f"CMU from {start}: position against moving rigidly", against_rigid, at_most=0.9)


class LateRigid:
    """A stronger baseline: the object moves rigidly with the pusher, after the delay that the network measures too."""

    def fit(self, episodes: Episodes) -> None:
        self._delay = measure_scales(episodes, rollout_steps=1, near=0)["delay"]

    def roll_out(self, opening: Episodes) -> np.ndarray:
        return rigid_with_pusher(delayed(opening, self._delay)).pose


def import_mit_pushes(folder: Path, out: Path) -> None:
    flags = ["--endpoints", "--objects", folder / "objects", "--finger-radius", ROD_RADIUS]
    for split in ("train", "test"):
        affordlab("import", out / f"mit-{split}", folder / f"{split}.csv", *flags)


def on_mit_pushes(folder: Path, start: Start, out: Path) -> None:
    """Trains on train.csv and scores test.csv. The angle counts for the circle too, as it does in Zhou's figure."""
    import_mit_pushes(folder, out)
    model = out / f"mit-model-from-{start}"
    print(f"  training: {affordlab('train', out / 'mit-train', '--out', model, *flags_of(start))}")
    affordlab("evaluate", model, out / "mit-test", "--out", out / f"mit-from-{start}")
    metrics = metrics_of(out / f"mit-from-{start}")
    print(f"  {metrics['summary']}")
    check_futures(metrics, "final_error_mm")

    test = PushDataset(out / "mit-test").load()
    truth = planar(test.pose[:, -1])
    finals = {
        "model": planar(load_model(model).predict(test).pose[:, -1]),
        "Zhou": pd.read_csv(folder / "analytic.csv").sort_values("episode").to_numpy()[:, 1:],
        "no motion": planar(test.pose[:, 0]),
    }
    position = {name: 1000 * np.hypot(*(final - truth)[:, :2].T) for name, final in finals.items()}
    angle = {name: np.degrees(np.abs(wrapped((final - truth)[:, 2]))) for name, final in finals.items()}
    for what, errors, floor in (("position, mm", position, 0.85), ("angle, degrees", angle, 0.92)):
        table = pd.DataFrame(errors)
        print(table.agg(["mean", "sem"]).round(3))
        check(f"MIT from {start}: {what} against Zhou's", table["model"].mean() / table["Zhou"].mean(), at_most=floor)


def planar(poses: np.ndarray) -> np.ndarray:
    """x, y and yaw (N, 3) of poses (N, 7)."""
    rotation = rotation_of(poses)
    return np.column_stack([poses[:, :2], np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])])


def main(
    cmu: Path | None = None,
    mit: Path | None = None,
    starts: tuple[Start, ...] = ("nothing", "general"),
    out: Path = Path("runs/benchmarks/real"),
) -> None:
    """`--cmu` is the folder of the CMU logs. `--mit` holds train.csv, test.csv, analytic.csv and objects/."""
    for start in starts:
        if cmu is not None:
            on_cmu_logs(cmu, start, out)
        if mit is not None:
            on_mit_pushes(mit, start, out)
    if cmu is not None:
        print("CMU, moving rigidly after a delay:")
        late = crossval(out / "cmu", out / "cmu-late-rigid", learner=LateRigid(), workers=1)["rollout"]
        ratio(late, "final_position_mm", "rigid_with_pusher")
        ratio(late, "final_angle_deg", "rigid_with_pusher")


if __name__ == "__main__":
    tyro.cli(main)
