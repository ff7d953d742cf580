"""`tools train`: a tool model from a reaching dataset."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from ...analysis.tools.validation import validation_scores
from ...core.errors import AffordlabError
from ...core.progress import with_progress
from ...core.reaching.task import FAMILIAR
from ...datasets.folder import TOOL_MODEL, identify, read_description
from ...datasets.reaching_dataset import ReachingDataset
from ...learners.devices import choose_device, threads
from ...learners.imagination import storage
from ...learners.imagination.config import Schedule, ToolLearnerConfig, require_apart
from ...learners.imagination.network import ToolNetwork
from ...learners.imagination.training import Training
from ...learners.shipped import is_shipped, model_folder
from ...learners.weights import WEIGHTS, load_weights
from ..configs.tools import TrainToolsJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.workers import count_workers

_VALIDATED = 1000  # instances of each scenario


@takes_fields_of(TrainToolsJob)
def train_tools(job: TrainToolsJob) -> ToolNetwork:
    """Train into the model folder `out`, or resume. With `init`, take that model's pre-training in place of one."""
    if job.init is not None:
        require_apart(job.init, job.out)
    device = choose_device(job.device)
    dataset = ReachingDataset(job.data)
    schedule = _schedule(job.learner, Path(job.out))
    network = storage.new_network(job.learner.network, job.seed, schedule).to(device)
    settings = asdict(job.learner) | {"schedule": schedule}
    if schedule != "short":  # folders of version 0.1.0 name no schedule
        del settings["schedule"]
    folder = RunFolder.of(
        replace(job, learner=replace(job.learner, schedule=schedule)),
        TOOL_MODEL,
        data=[dataset.fingerprint(split) for split in ("train", "validation")],
        learner=settings,
        init=None if job.init is None else _take_pretraining(network, job.init, job.learner),
    )
    with folder, threads(count_workers(job.workers)):
        if not ((folder.path / WEIGHTS).exists() and read_description(folder.path, TOOL_MODEL).get("finished")):
            _train(job, network, dataset, folder)
        (folder.path / storage.CHECKPOINT).unlink(missing_ok=True)
        return storage.load_tool_model(folder.path)


def _train(job: TrainToolsJob, network: ToolNetwork, dataset: ReachingDataset, folder: RunFolder) -> None:
    scenarios = [scenario for scenario in FAMILIAR if scenario != job.learner.hold_out]
    validation = [dataset.instances("validation", scenario)[:_VALIDATED] for scenario in scenarios]
    stages = network.stages(dataset.triplets("train", scenarios), job.learner)
    stages = stages[-1:] if job.init else stages
    training = Training(network, stages, folder.path, job.seed, partial(validation_scores, validation))
    if (folder.path / storage.CHECKPOINT).exists():
        training.resume()
    describe = partial(
        folder.describe,
        source=dataset.manifest["config"],
        threads=count_workers(job.workers),
        inherited=[] if job.init is None else storage.practised_families(job.init),
    )
    describe(finished=False, log=training.log)
    described = len(training.log)
    for _ in with_progress(training.steps(), training.remaining, "Training"):
        if len(training.log) > described:
            describe(finished=False, log=training.log)
            described = len(training.log)
    describe(finished=True, log=training.log)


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
    if is_shipped(folder) or "scenario" in description:  # these keep their final weights only
        network.backbone.load_state_dict(storage.load_tool_model(folder).backbone.state_dict())
        return storage.tool_model_fingerprint(folder)
    load_weights(network.backbone, folder / storage.PRETRAINED)
    return storage.tool_model_fingerprint(folder, storage.PRETRAINED)
