"""Fine-tuning a model on data of another kind: with other joints or none, or with a logged path for a command."""

import copy
from typing import Any

import torch

from ...core.errors import AffordlabError
from ...datasets.sources import Source, sample
from .config import LearnerConfig
from .direct import DirectPredictor
from .feedback import FeedbackPredictor
from .layers import SequenceNetwork
from .model import MOST_MEASURED, Model
from .signature import differences, refuse_any


def warm_start(model: Model, source: Source, learner: LearnerConfig, seed: int) -> Model:
    """A model that is ready to learn from `source`, with every weight of this one that still has a meaning.

    On data of the model's own kind it keeps its normalisation. On others it is normalised by those.
    """
    if model.learner.network != learner.network:
        raise AffordlabError(
            f"--init is another kind of model. To start from it, pass --network {model.learner.network}."
        )
    episodes = sample(source, MOST_MEASURED)
    if learner.network == "paper":
        refuse_any(differences(model.signature, episodes, learner.features))
        new = copy.deepcopy(model)
        new.learner = learner
        new.inheritance = "It starts from the weights of --init."
        return new

    fresh = Model.untrained(source, learner, seed)
    differing = model.misfit(episodes)
    same_rollouts = not differing.keys() & {"pusher", "polyflap"} and _rollouts_suit(model, fresh)
    is_carried = {"next": not differing, "rollout": same_rollouts}
    kept = ["next", "frames"] * is_carried["next"] + ["rollout", "familiar"] * same_rollouts
    if model.normalisation["rollout"] and fresh.normalisation["rollout"]:
        fresh.normalisation["rollout"]["ensemble"] = model.normalisation["rollout"]["ensemble"]
    normalisation = fresh.normalisation | {name: copy.deepcopy(model.normalisation[name]) for name in kept}
    new = Model(learner, fresh.signature, normalisation, seed)
    new.memory = model.memory
    if same_rollouts:
        new.signature["polyflap"] = model.signature["polyflap"]
        new.calibration = model.calibration
    for name in new.networks.keys() & model.networks.keys():
        old, network, kind = model.networks[name], new.networks[name], name.split("_")[0]
        if is_carried[kind]:
            network.load_state_dict(old.state_dict())
        elif isinstance(old, SequenceNetwork) and isinstance(network, SequenceNetwork):
            _transplant(old, model.normalisation[kind], network, new.normalisation[kind])
    new.inheritance = _inheritance(model, new, fresh, same_rollouts)
    return new


def _rollouts_suit(model: Model, fresh: Model) -> bool:
    """Feedback serves one polyflap too, but direct rollouts cannot learn new shapes."""
    if isinstance(model.rollouts, FeedbackPredictor):
        return fresh.learner.rollouts != "direct" and fresh.next_frames is not None
    return isinstance(fresh.rollouts, DirectPredictor)


def _inheritance(model: Model, new: Model, fresh: Model, same_rollouts: bool) -> str:
    if not same_rollouts and not all(isinstance(each.rollouts, DirectPredictor) for each in (model, new)):
        return f"The rollouts start from nothing, since the {model.architecture} of --init do not suit these data."
    text = "They start from the weights of --init."
    if new.architecture != fresh.architecture:
        text += f" Without it, these data would get {fresh.architecture}."
    return text


@torch.no_grad()
def _transplant(old: Any, old_facts: dict[str, Any], new: Any, new_facts: dict[str, Any]) -> None:
    """The last layer stays at zero, so that the new network starts from the trivial predictor."""
    first, last = "encoder.0.weight", ("head.2.weight", "head.2.bias")
    weights = {name: tensor for name, tensor in old.state_dict().items() if name not in (first, *last)}
    new.load_state_dict(weights, strict=False)
    for column, name in enumerate(new_facts["input_names"]):
        if name in old_facts["input_names"]:
            new.get_parameter(first)[:, column] = old.get_parameter(first)[:, old_facts["input_names"].index(name)]
