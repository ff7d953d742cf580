"""Kill the writing commands at random moments, and compare what they end with to a run that was left alone."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

import numpy as np
import tyro
from harness import AFFORDLAB, affordlab, check

# Shards, folds, networks and trials. A manifest or a report is written again on resuming.
FINISHED = re.compile(r"(frames|instances|parts)/.+\.parquet$|\.safetensors$|trial\.json$|^out\.(csv|npz)$")
RESULTS = re.compile(
    r"(frames|instances)/.+\.parquet$|model\.safetensors$|predictions|(curves|history|comparison)\.csv$|^out\.(csv|npz)$"
)
COMMANDS = [
    "collect out --episodes 200 --seed 2",
    "import out {0}/log.csv",
    "merge out {0}/data {0}/more",
    "export {0}/data out.csv",
    "crossval {0}/data --out out --folds 3 --epochs 3",
    "sweep {0}/data --out out --folds 3 --epochs 3 --vary hidden=8,16",
    "train {0}/data --out out --epochs 15",
    "explore --out out --drive curiosity random --pushes 75 --steps 20 --test-pushes 50",
    "plan {0}/model --goal flip --out out --trials 4",
    "probe adaptive --out out --trials 4",
    "tools generate out --instances 208",
    "tools train {0}/reaching --out out --pretraining-steps 60 --steps 60",
]


def files_in(folder: Path, wanted: re.Pattern[str]) -> dict[str, bytes]:
    names = {path.relative_to(folder).as_posix(): path for path in folder.rglob("[!.]*") if path.is_file()}
    return {name: path.read_bytes() for name, path in names.items() if wanted.search(name)}


def is_lost(name: str, content: bytes, now: dict[str, bytes], command: str) -> bool:
    """A checkpoint gives way to its model, a filling shard to a fuller one, and the best weights so far to better."""
    if "checkpoint" in name:
        return not any(each.startswith(name.partition("checkpoint")[0]) and ".safetensors" in each for each in now)
    is_growing = (command.startswith("explore") and "/pushes/" in name) or (
        command.startswith("tools") and "/model." in name
    )
    return name not in now or (now[name] != content and not is_growing)


def main(kills: int = 100) -> None:
    rng = np.random.default_rng(0)
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        work = Path(scratch, "work")
        affordlab("collect", root / "data", "--episodes", 300)
        affordlab("collect", root / "more", "--episodes", 100, "--seed", 1)
        affordlab("export", root / "data", root / "log.csv")
        affordlab("train", root / "data", "--out", root / "model", "--epochs", 3)
        affordlab("tools", "generate", root / "reaching", "--instances", 104)
        references = {}
        for command in cycle(each.format(root) for each in COMMANDS):
            if counts["kills"] >= kills:
                break
            for is_reference in (True, False)[command in references :]:
                shutil.rmtree(work, ignore_errors=True)
                work.mkdir()
                os.chdir(work)
                if is_reference:
                    references[command] = affordlab(*command.split()).seconds, files_in(work, RESULTS)
            seconds, expected = references[command]
            for _ in range(kills // len(COMMANDS) // 2):
                before = files_in(work, FINISHED)
                process = subprocess.Popen([AFFORDLAB, *command.split()], stdout=subprocess.DEVNULL, process_group=0)
                try:
                    counts["failed"] += bool(process.wait(rng.uniform(0.2, 0.8) * seconds))
                    break
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
                now = files_in(work, FINISHED)
                counts.update(kills=1, kept=len(before), lost=sum(is_lost(*f, now, command) for f in before.items()))
            affordlab(*command.split())
            counts.update(runs=1, differing=files_in(work, RESULTS) != expected or not expected)
            print(command.split()[:2], dict(counts), flush=True)
    check(f"after {counts['kills']} kills, lost of {counts['kept']} finished files", counts["lost"], at_most=0)
    check(f"of {counts['runs']} resumed runs, failed or different", counts["failed"] + counts["differing"], at_most=0)


if __name__ == "__main__":
    tyro.cli(main)
