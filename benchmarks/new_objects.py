"""What a memory of a few pushes gains on new objects, simulated and real. A second call resumes in --out."""

from pathlib import Path

import numpy as np
import pandas as pd
import tyro
from harness import affordlab, check
from real_pushes import import_mit_pushes, planar

from affordlab import Episodes, LearnerConfig, Model, PushDataset, load_model, train
from affordlab.analysis.metrics import error_mm

TRIALS = 200
SHOWN = 10  # pushes of a real object
SHAPE_FOLDS = 4
FINE_TUNING = LearnerConfig(context=SHOWN, features="object", epochs=15, learning_rate=0.002)  # chosen on train.csv
RESAMPLES = 2000


def simulated(oracle: Path, out: Path) -> None:
    """The oracle scores the very pushes on which `probe` tests. Intervals are bootstraps over the objects."""
    run = out / "probes"
    print(f"  probing: {affordlab('probe', 'adaptive', '--out', run, '--trials', TRIALS, '--tests', 12, '--seed', 1)}")
    pushes = PushDataset(run / "pushes").load()
    test = pushes[pushes.group == "test"]
    errors = pd.read_csv(run / "trials.csv").pivot(index="trial", columns=["method", "probes"], values="error_mm")
    for name, model in (("oracle", oracle), ("general", "general")):
        errors[name, 0] = error_mm(test, load_model(model).predict(test))[:, -1].reshape(len(errors), -1).mean(axis=1)
    print(errors.agg(["mean", "sem"]).T.round(2))

    rows = np.random.default_rng(0).integers(len(errors), size=(RESAMPLES, len(errors)))
    rows[0] = np.arange(len(errors))
    means = {column: errors[column].to_numpy()[rows].mean(axis=1) for column in errors}
    none = means["random", 0]
    closed = {column: 100 * (none - mean) / (none - means["oracle", 0]) for column, mean in means.items()}

    def check_resampled(what: str, values: np.ndarray, **limit: float) -> None:
        check(f"{what}, 95% interval {np.quantile(values, [0.025, 0.975]).round(2)}", values[0], **limit)

    for method in ("random", "chosen"):
        check_resampled(f"% of the gap that 3 {method} pushes close", closed[method, 3], at_least=70)
        check_resampled("  the error after them, over that with none", means[method, 3] / none, at_most=0.65)
    check_resampled("points more for one chosen push", closed["chosen", 1] - closed["random", 1], at_least=10)


def position_errors(model: Model, test: Episodes) -> np.ndarray:
    return 1000 * np.linalg.norm((model.predict(test).pose - test.pose)[:, -1, :2], axis=1)


def real(folder: Path, out: Path) -> None:
    """Two shapes at a time are held out of train.csv, on both surfaces. A few of their pushes there are the context."""
    import_mit_pushes(folder, out)
    known = PushDataset(out / "mit-train").load()
    test = PushDataset(out / "mit-test").load()
    shape_of_known = np.char.partition(known.object, "-")[:, 0]
    shape_of_test = np.char.partition(test.object, "-")[:, 0]
    shuffled = np.random.default_rng(0).permutation(len(known))
    shown = np.concatenate([shuffled[known.object[shuffled] == name][:SHOWN] for name in np.unique(known.object)])

    zhou = pd.read_csv(folder / "analytic.csv").sort_values("episode").to_numpy()[:, 1:3]
    errors = pd.DataFrame({"Zhou": 1000 * np.linalg.norm(zhou - planar(test.pose[:, -1])[:, :2], axis=1)})
    for fold in range(SHAPE_FOLDS):
        held_out = np.unique(shape_of_known)[fold::SHAPE_FOLDS]
        training = known[~np.isin(shape_of_known, held_out)]
        model = train(training, out / f"without-{fold}", FINE_TUNING, init="adaptive")
        is_scored = np.isin(shape_of_test, held_out)
        errors.loc[is_scored, "no context"] = position_errors(model, test[is_scored])
        errors.loc[is_scored, "context"] = position_errors(model.remembering(known[shown]), test[is_scored])
    print(errors.groupby(shape_of_test).mean().round(2), errors.agg(["mean", "sem"]).round(3), sep="\n")
    check("a new real shape: position error over Zhou's", errors["context"].mean() / errors["Zhou"].mean(), at_most=1)


def main(oracle: Path | None = None, mit: Path | None = None, out: Path = Path("runs/benchmarks/new-objects")) -> None:
    """`--oracle` is the control that make_adaptive.py trains. `--mit` is the folder that real_pushes.py takes."""
    if oracle is not None:
        simulated(oracle, out)
    if mit is not None:
        real(mit, out)


if __name__ == "__main__":
    tyro.cli(main)
