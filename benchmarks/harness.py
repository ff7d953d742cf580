"""What the benchmarks share: running the command as a user would, and printing a figure beside its floor."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

AFFORDLAB = Path(sys.executable).with_name("affordlab")
RELEASE = "048738f"  # the commit of version 0.1


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the largest process


def affordlab(*arguments: object, cores: int = 2, version: Path | None = None) -> Cost:
    """Run the command on the first `cores` cores, start-up included. `version` is from `checked_out`."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    process = subprocess.Popen(
        [AFFORDLAB, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        env=os.environ | ({"PYTHONPATH": str(version)} if version else {}),
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"affordlab {arguments[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def checked_out(commit: str, folder: Path) -> Path:
    """Another version of the package, to measure beside this one."""
    archive = subprocess.check_output(["git", "archive", "--prefix=affordlab/", commit], cwd=Path(__file__).parents[1])
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for file in (folder / "affordlab/api").iterdir():
        file.rename(folder / "affordlab" / file.name)
    return folder


def metrics_of(run: Path) -> dict[str, Any]:
    return json.loads((run / "metrics.json").read_text())


def check(what: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    target = " and ".join(f"at {end} {n:g}" for end, n in (("least", at_least), ("most", at_most)) if n is not None)
    print(f"{'met   ' if met else 'MISSED'} {what}: {value:.4g} ({target})", flush=True)
