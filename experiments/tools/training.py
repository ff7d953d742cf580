"""`tools train`: a tool model from a reaching dataset."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from ...analysis.tools.metrics import MATCHING_IOU, judging_scores, overlaps, share
from ...core.errors import AffordlabError, require_seed
from ...core.reaching import FAMILIAR
from ...datasets.folder import TOOL_MODEL, claim, describe, identify, read_description
from ...datasets.instances import Instances
from ...datasets.reaching_dataset import ReachingDataset
from ...learners.config import Device
from ...learners.devices import choose_device, threads
from ...learners.imagination import storage
from ...learners.imagination.config import SHIPPED_FOLDER, Schedule, ToolLearnerConfig, model_folder, require_apart
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork
from ...learners.imagination.training import Training
from ..workers import count_workers, with_progress

_VALIDATED, _GLANCED_AT = 1000, 64  # instances of each scenario, with and without a choice at stake


def train_tools(
    data: str | Path | ReachingDataset,
    out: str | Path,
    learner: ToolLearnerConfig = ToolLearnerConfig(),
    init: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
) -> ToolNetwork:
    """Train into the model folder `out`, or resume. With `init`, take that model's pre-training in place of one."""
    require_seed(seed)
    if init is not None:
        require_apart(init, out)
    target, out, workers, dataset = choose_device(device), Path(out), count_workers(workers), ReachingDataset(data)
    schedule = _schedule(learner, out)
    network = storage.new_network(learner.network, seed, schedule).to(target)
    settings = asdict(learner) | {"schedule": schedule}
    if schedule != "short":  # folders of version 0.1.0 name no schedule
        del settings["schedule"]
    config = {
        "command": "tools train",
        "data": [dataset.fingerprint(split) for split in ("train", "validation")],
        **settings,
        "init": None if init is None else _take_pretraining(network, init, learner),
        "seed": seed,
    }
    with claim(out, TOOL_MODEL, config), threads(workers):
        if not ((out / storage.WEIGHTS).exists() and read_description(out, TOOL_MODEL).get("finished")):
            scenarios = [scenario for scenario in FAMILIAR if scenario != learner.hold_out]
            validation = [dataset.instances("validation", scenario)[:_VALIDATED] for scenario in scenarios]
            stages = network.stages(dataset.triplets("train", scenarios), learner)
            training = Training(network, stages[-1:] if init else stages, out, seed, partial(_validate, validation))
            if (out / storage.CHECKPOINT).exists():
                training.resume()
            facts = {"source": dataset.manifest["config"], "threads": workers}
            facts["inherited"] = [] if init is None else storage.practised_families(init)
            record = partial(describe, out, TOOL_MODEL, config, **facts)
            record(finished=False, log=training.log)
            logged = len(training.log)
            for _ in with_progress(training.steps(), training.remaining, "Training"):
                if logged < (logged := len(training.log)):
                    record(finished=False, log=training.log)
            record(finished=True, log=training.log)
        (out / storage.CHECKPOINT).unlink(missing_ok=True)
        return storage.load_tool_model(out)


def _schedule(learner: ToolLearnerConfig, out: Path) -> Schedule | None:
    """The one asked for, or else that on which the folder was begun. The default network has only its own."""
    if learner.network != "paper" or learner.schedule is not None:
        return learner.schedule
    if not (out / TOOL_MODEL.file).is_file():
        return "short"
    return "short" if "schedule" in identify(out)[1]["config"] else "paper"


def _take_pretraining(network: ToolNetwork, init: str | Path, learner: ToolLearnerConfig) -> str:
    folder = model_folder(init)
    description = read_description(folder, TOOL_MODEL)["config"]
    if (theirs := description.get("network")) != learner.network:
        raise AffordlabError(f"{init} is another kind of model. To share its pre-training, pass --network {theirs}.")
    if learner.pretraining_steps is not None:
        raise AffordlabError("--init takes the place of pre-training, so leave out --pretraining-steps.")
    if folder.parent == SHIPPED_FOLDER or "scenario" in description:  # these keep their final weights only
        network.backbone.load_state_dict(storage.load_tool_model(folder).backbone.state_dict())
        return storage.tool_model_fingerprint(folder)
    storage.load_weights(network.backbone, folder / storage.PRETRAINED)
    return storage.tool_model_fingerprint(folder, storage.PRETRAINED)


def _validate(scenarios: list[Instances], network: ToolNetwork, chooses: bool) -> dict[str, float]:
    scores = []
    for whole in scenarios:
        own = whole if chooses else whole[:_GLANCED_AT]
        judgement = judge(network, own.tasks, own.toolkits)
        matched = overlaps(own.masks, judgement.slots).max(axis=2)[own.kinds != ""] >= MATCHING_IOU
        scores.append(judging_scores(own, judgement.slots, judgement.utility) | {"matched": share(matched)})
    names = list(scores[0]) if chooses else ["TD", "TD-foreground", "matched"]
    return {name: float(np.mean([own[name].value for own in scores])) for name in names}
