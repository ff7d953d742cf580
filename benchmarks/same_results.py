"""Whether this checkout gives the same bytes of data and weights as another commit. Run it after a refactoring."""

import hashlib
import tempfile
from pathlib import Path
from typing import Literal, get_args

import tyro
from harness import affordlab, check, checked_out
from PIL import Image

Part = Literal["pushing", "planning", "moving", "tools", "practice"]

COMMANDS: dict[Part, list[str]] = {
    "pushing": [
        "collect OUT/pushes --episodes 60 --workers 1",
        "crossval OUT/pushes --out OUT/crossval --folds 2 --epochs 4 --workers 1",
        "train OUT/pushes --out OUT/paper --network paper --epochs 4 --workers 1",
        "explore --out OUT/explore --drive curiosity progress novelty surprise mastery --pushes 50 --steps 10"
        " --test-pushes 10 --workers 1",
    ],
    "planning": [
        "collect OUT/varied --episodes 150 --polyflap random --start random --workers 1",
        "train OUT/varied --out OUT/feedback --epochs 3 --workers 1",
        "plan OUT/feedback --goal flip --out OUT/flips --trials 2 --workers 1",
        "plan OUT/feedback --goal pose --out OUT/poses --trials 1 --workers 1",
        "categorise OUT/feedback OUT/varied --out OUT/categories",
    ],
    "moving": [
        "collect OUT/panda --episodes 10 --arm panda --actions discrete --workers 1",
        "export OUT/panda OUT/panda.csv",
        "import OUT/imported OUT/panda.csv --frames 50",
        "merge OUT/merged OUT/imported OUT/imported",
    ],
    "tools": [
        "tools generate OUT/reaching --instances 208 --workers 1",
        "tools train OUT/reaching --out OUT/tool-model --pretraining-steps 5 --steps 5 --workers 1 --device cpu",
        "tools evaluate OUT/reaching default --out OUT/scores --tasks 1 --workers 1 --device cpu",
        "tools imagine --task OUT/wall.toml --toolkit OUT/stick.png --out OUT/imagined --device cpu",
        "tools reach OUT/imagined --no-films --workers 1",
    ],
    "practice": ["tools practise default --scenario H --out OUT/claws --rounds 1 --tasks 4 --workers 1 --device cpu"],
}
RESULTS = (".parquet", ".safetensors", ".csv", ".wkt", ".stl")
TIMED = "trials.csv"


def digests(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.suffix in RESULTS and path.name != TIMED)
    return {path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def results_of(part: Part, out: Path, version: Path | None) -> dict[str, str]:
    out.mkdir(parents=True, exist_ok=True)
    (out / "wall.toml").write_text("target = [0.07, 0.2]\nobstacles = [[0, 0.1, 0.32, 0.16]]\n")
    toolkit = Image.new("RGB", (64, 64))
    toolkit.paste("orange", (30, 20, 33, 35))
    toolkit.save(out / "stick.png")
    for command in COMMANDS[part]:
        affordlab(*(word.replace("OUT", str(out)) for word in command.split()), version=version)
    return digests(out)


def main(commit: str, /, parts: tuple[Part, ...] = get_args(Part), kept: Path = Path("runs/benchmarks/same")) -> None:
    """The results of the other `commit`, which is given by its hash, are `kept` for the next call."""
    for part in parts:
        before = kept / commit / part
        done = kept / commit / f"{part}.done"
        with tempfile.TemporaryDirectory() as scratch:
            if not done.exists():
                results_of(part, before, checked_out(commit, Path(scratch, "code")))
                done.touch()
            theirs = digests(before)
            ours = results_of(part, Path(scratch, "results"), None)
        differing = sorted(name for name in theirs.keys() | ours.keys() if theirs.get(name) != ours.get(name))
        check(f"{part}: of {len(theirs)} files, those that differ {differing or ''}", len(differing), at_most=0)


if __name__ == "__main__":
    tyro.cli(main)
