"""`tools evaluate`: the paper's Tables 1 and 2 for any models, beside the paper's figures and the controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ...analysis.tools.direction_study import study_directions
from ...analysis.tools.directions import movement
from ...analysis.tools.published import published_rows
from ...analysis.tools.report import ModelPictures, evaluation_sections
from ...analysis.tools.scoring import Scores, Trial, control_scores
from ...core.errors import AffordlabError
from ...datasets.folder import (
    RUN,
    TOOL_MODEL,
    Metrics,
    read_description,
    read_json,
    write_atomically,
    write_json,
)
from ...datasets.instances import to_png
from ...datasets.reaching_dataset import ReachingDataset
from ...datasets.spreadsheets import as_text
from ...learners.config import Device
from ...learners.devices import choose_device, one_thread, workers_on
from ...learners.imagination.storage import load_tool_model, practised_families, tool_model_fingerprint
from ...learners.shipped import model_folder
from ..configs.tools import EvaluateToolsJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.workers import count_workers, run_jobs

_DIRECTIONS = "directions"


@dataclass(frozen=True)
class _Plan:
    dataset: ReachingDataset
    models: list[Path]
    split: str
    tasks: int
    candidates: int
    seed: int
    device: Device


@takes_fields_of(EvaluateToolsJob)
def evaluate_tools(job: EvaluateToolsJob) -> Metrics:
    """Score the models into the run folder `out`, or resume. Imagination runs on `tasks` tasks of each scenario."""
    device = "cuda" if choose_device(job.device).type == "cuda" else "cpu"
    workers = count_workers(workers_on(device, job.workers))
    dataset = ReachingDataset(job.data)
    named = _named(job.models)
    plan = _Plan(dataset, list(named.values()), job.split, job.tasks, job.candidates, job.seed, device)
    data = dataset.fingerprint(job.split)
    models = {name: tool_model_fingerprint(folder) for name, folder in named.items()}
    scenarios = dataset.scenarios(job.split)
    with RunFolder.of(job, RUN, data=data, models=models, order=list(named)) as run:
        run.describe()
        parts = [(number, part) for number in range(len(named)) for part in (*scenarios, _DIRECTIONS)]
        parts += [(None, scenario) for scenario in scenarios]
        missing = [(plan, *part) for part in parts if not _part(run.path, *part).exists()]
        for part, results, pictures in run_jobs(_run, missing, workers, "Evaluating"):
            for name, png in pictures.items():
                write_atomically(_part(run.path, *part).with_suffix(f".{name}.png"), png)
            write_json(_part(run.path, *part), results)
        return _finish(run, plan, list(named), scenarios)


def _named(models: Sequence[str | Path]) -> dict[str, Path]:
    """Each model once, by its folder's name, or by its path where two share a name."""
    given = list({model_folder(model).resolve(): Path(model) for model in models}.items())
    if not given:
        raise AffordlabError("There is no model to evaluate. Name one or more model folders, or default.")
    names = [path.absolute().name for _, path in given]
    named = {}
    for name, (folder, path) in zip(names, given, strict=True):
        finished = read_description(model_folder(path), TOOL_MODEL).get("finished")
        named[(name if names.count(name) == 1 else path.as_posix()) + ("" if finished else " (unfinished)")] = folder
    return named


def _part(out: Path, model: int | None, part: str) -> Path:
    return out / "parts" / f"{'controls' if model is None else model}-{part}.json"


def _run(plan: _Plan, model: int | None, part: str) -> tuple[tuple[int | None, str], dict[str, Any], dict[str, bytes]]:
    pictures: dict[str, Image.Image | None] = {}
    if model is None:
        results = {"scores": control_scores(plan.dataset.instances(plan.split, part), plan.tasks, plan.seed)}
        return (model, part), results, {}
    with one_thread():
        network = load_tool_model(plan.models[model], plan.device)
        if part == _DIRECTIONS:
            results, pictures["sweeps"] = study_directions(network, plan.dataset, plan.seed)
        else:
            trial = Trial(network, plan.dataset.instances(plan.split, part), plan.tasks, plan.seed)
            trial.imagine(plan.candidates)
            trial.compare(with_walk=model == 0)
            results = {"scores": trial.scores, "imagined": trial.imagined, "moves": trial.moves}
            pictures = {"slots": trial.decompositions(), "changing": trial.strip}
    return (model, part), results, {name: to_png(image) for name, image in pictures.items() if image is not None}


def _finish(run: RunFolder, plan: _Plan, names: list[str], scenarios: Sequence[str]) -> Metrics:
    rows = []
    imagined = []
    for number, name in enumerate(names):
        for scenario in scenarios:
            part = read_json(_part(run.path, number, scenario))
            rows += _rows(scenario, name, part["scores"])
            imagined += [{"scenario": scenario, "model": name, **tool} for tool in part["imagined"]]
    for scenario in scenarios:
        rows += _rows(scenario, "", read_json(_part(run.path, None, scenario))["scores"])
    rows += published_rows(scenarios)
    table = pd.DataFrame(rows)
    table["method"] = table["method"].map(as_text)
    write_atomically(run.path / "table.csv", table.round(2).to_csv(index=False))
    write_atomically(run.path / "imagined.parquet", pd.DataFrame(imagined).to_parquet())

    directions = {name: _directions(run.path, number, scenarios) for number, name in enumerate(names)}
    pictures = {name: _pictures(run.path, number) for number, name in enumerate(names)}
    metrics = {"summary": _summary(plan, names), "table": rows, "directions": directions}
    return run.finish(f"Tools: {run.name}", metrics, evaluation_sections(metrics, pictures))


def _directions(out: Path, model: int, scenarios: Sequence[str]) -> dict[str, Any]:
    """The model's latent directions, and how far its imagination moved along them in each scenario."""
    study = read_json(_part(out, model, _DIRECTIONS))
    readings = study.pop("readings", None)
    moved = {}
    for scenario in scenarios:
        moves = read_json(_part(out, model, scenario))["moves"]
        if readings and moves:
            moved[scenario] = movement(np.array(readings), np.array(moves))
    return study | {"moved": moved}


def _pictures(out: Path, model: int) -> ModelPictures:
    pictures = {}
    for kind in ModelPictures._fields:
        files = sorted((out / "parts").glob(f"{model}-*.{kind}.png"))
        pictures[kind] = [Image.open(file).convert("RGB") for file in files]
    return ModelPictures(**pictures)


def _summary(plan: _Plan, names: list[str]) -> str:
    summary = (
        f"{', '.join(names)} on the {plan.split} split of {plan.dataset.path}. The published figures follow the "
        "same protocol on other tasks, since the paper's were never released."
    )
    for name, folder in zip(names, plan.models, strict=True):
        if families := practised_families(folder):
            summary += (
                f" Set {name} apart: in practice on {' and '.join(families)}, and in rehearsing A to G, it learned "
                "from the check, so none of those is new to it."
            )
    return summary


def _rows(scenario: str, model: str, scores: Scores) -> list[dict[str, Any]]:
    return [
        {
            "scenario": scenario,
            "method": ", ".join(filter(None, (model, method))),
            "metric": name,
            "value": value,
            "n": n,
        }
        for method, own in scores.items()
        for name, (value, n) in own.items()
    ]
