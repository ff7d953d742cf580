"""`tools practise`: the practised model's folder, with its report."""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ....analysis.report import write_report
from ....analysis.tools.practice import practice_sections
from ....core.arguments import checked
from ....core.errors import AffordlabError, require_range, require_seed
from ....core.streams import stream
from ....datasets.folder import METRICS, TOOL_MODEL, claim, describe, read_json, write_json
from ....learners.config import Device
from ....learners.devices import threads
from ....learners.imagination.compact import STARTS_ONCE_PRACTISED, CompactTasMON
from ....learners.imagination.config import ROUNDS, model_folder, require_apart
from ....learners.imagination.storage import (
    CHECKPOINT,
    WEIGHTS,
    load_tool_model,
    practised_families,
    read_tensors,
    tool_model_fingerprint,
    write_tensors,
)
from ....sim.reaching.applicability import pose_to_show
from ....sim.reaching.edits import LONGEST
from ....sim.reaching.families import find_family
from ...workers import count_workers, with_progress
from .examination import Examination
from .knowledge import Knowledge
from .rounds import TRIED, Practice

_SHOWN = 8


@checked
def practise_tools(
    model: str | Path,
    scenario: str | Path,
    out: str | Path,
    rounds: int = ROUNDS,
    tasks: int = 250,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
) -> dict[str, Any]:
    """Practise into the model folder `out`, or resume; then test on `tasks` tasks, and return the metrics."""
    require_range("--rounds", rounds, 1, 200)
    require_range("--tasks", tasks, 1, 10_000)
    require_seed(seed)
    require_apart(model, out)
    out, workers, family = Path(out), count_workers(workers), find_family(scenario)
    network, before = _default_network(model, device), _default_network(model, device)
    known = Knowledge(read_tensors(model_folder(model) / WEIGHTS)[1].get("practised", []))
    config = {"command": "tools practise", "network": "default", "init": tool_model_fingerprint(model)}
    config |= {"scenario": family.identity, "rounds": rounds, "tasks": tasks, "seed": seed}
    with claim(out, TOOL_MODEL, config), threads(workers):
        if not (out / WEIGHTS).exists():
            record = partial(describe, out, TOOL_MODEL, config, threads=workers, inherited=practised_families(model))
            record(finished=False)
            practice = Practice(network, family, rounds, seed, out, known)
            if (out / CHECKPOINT).exists():
                practice.resume()
            for _ in with_progress(range(len(practice.log), rounds), rounds - len(practice.log), "Practising"):
                practice.next_round()
            network.starts = before.starts = STARTS_ONCE_PRACTISED if practice.stock else network.starts
            _report(practice, before, tasks)
            learned = known.after(family, practice.stock, stream(seed, "remembered"))
            record(finished=True)  # first, since it is the weights that tell a repeated command to stop
            write_tensors(out / WEIGHTS, network.state_dict(), practised=learned.practised)
        (out / CHECKPOINT).unlink(missing_ok=True)
        shutil.rmtree(out / TRIED, ignore_errors=True)
        return read_json(out / METRICS)


def _default_network(model: str | Path, device: Device) -> CompactTasMON:
    if not isinstance(network := load_tool_model(model, device), CompactTasMON):
        raise AffordlabError(f"{model} is a paper network, whose decoder draws whole toolkits. Practise a default one.")
    return network


def _report(practice: Practice, before: CompactTasMON, tasks: int) -> None:
    examination, name = Examination.of(practice.family, tasks), practice.family.name
    imagined = examination.imagine(practice.network)
    scores = {
        "before practice": examination.scores(examination.imagine(before) if practice.stock else imagined),
        "after practice": examination.scores(imagined),
    } | {f"control: {name}": examination.control_scores(found) for name, found in practice.controls.items()}
    summary = f"{practice.log[-1]['tries']:,} tries on the family {name}, and then {tasks:,} test tasks."
    if not practice.stock:
        summary += (
            f" No tool of up to {100 * LONGEST:.0f} cm ever worked, so the model is unchanged. Ease the family, or "
            "practise into a new folder with more --rounds."
        )
    elif trivial := examination.count_trivial():
        summary += f" On {trivial:,} of those, nearly any stick or hook works, so the model began with one that does."
    elif scores["after practice"]["reaches"] <= scores["before practice"]["reaches"]:
        summary += " Its tools reach no more often than before."
    metrics = {"summary": summary, "practice": {"tasks": tasks, "scores": scores, "rounds": practice.log}}
    shown = [
        (picture, outline, *pose_to_show(task, outline))
        for task, picture, outline in list(zip(examination.tasks, examination.pictures, imagined, strict=True))[:_SHOWN]
        if outline is not None
    ]
    descent = [(how, np.array(outline)) for how, outline in practice.descent]
    write_report(
        practice.folder, f"Practice on {name}", summary, practice_sections(metrics["practice"], descent, shown)
    )
    write_json(practice.folder / METRICS, metrics)
