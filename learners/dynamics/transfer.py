"""Fine-tuning a model on data of another kind: with other joints or none, or with a logged path for a command."""

import copy
from typing import Any

import torch

from ...core.errors import AffordlabError
from ...datasets.sources import Source
from .config import LearnerConfig
from .layers import SequenceNetwork
from .model import Model
from .signature import differences


def continued(model: Model, source: Source, learner: LearnerConfig, seed: int) -> Model:
    """A copy that is ready to learn from `source`.

    For data of its own kind, that is the model as it stands. For other data it is a new model, normalised by those
    data, with every weight that still has a meaning.
    """
    if model.learner.network != learner.network:
        raise AffordlabError(
            f"--init is another kind of model. To start from it, pass --network {model.learner.network}."
        )
    opening = next(source.chunks())
    differing = differences(model.signature, opening, learner.features)
    if not differing or learner.network == "paper":
        model = copy.deepcopy(model)
        model.learner = learner
        model.require_fit(opening)
        return model
    fresh = Model.untrained(source, learner, seed)
    # Rollouts read no joints.
    same_rollouts = not differing.keys() & {"pusher", "polyflap"}
    kept = {name: copy.deepcopy(model.normalisation[name]) for name in ("rollout", "familiar") if same_rollouts}
    if model.normalisation["rollout"] and fresh.normalisation["rollout"]:
        fresh.normalisation["rollout"]["ensemble"] = model.normalisation["rollout"]["ensemble"]
    new = Model(learner, fresh.signature, fresh.normalisation | kept, seed)
    new.trained_on, new.held_out, new.commands = model.trained_on, model.held_out, model.commands
    if same_rollouts:
        new.signature["polyflap"] = model.signature["polyflap"]
    for name in new.networks.keys() & model.networks.keys():
        old, network, kind = model.networks[name], new.networks[name], name.split("_")[0]
        if kind == "rollout" and same_rollouts:
            network.load_state_dict(old.state_dict())
        elif isinstance(old, SequenceNetwork) and isinstance(network, SequenceNetwork):
            _transplant(old, model.normalisation[kind], network, new.normalisation[kind])
    return new


@torch.no_grad()
def _transplant(old: Any, old_facts: dict[str, Any], new: Any, new_facts: dict[str, Any]) -> None:
    """The last layer stays at zero, so that the new network starts from the trivial predictor."""
    first, last = "encoder.0.weight", ("head.2.weight", "head.2.bias")
    weights = {name: tensor for name, tensor in old.state_dict().items() if name not in (first, *last)}
    new.load_state_dict(weights, strict=False)
    for column, name in enumerate(new_facts["input_names"]):
        if name in old_facts["input_names"]:
            new.get_parameter(first)[:, column] = old.get_parameter(first)[:, old_facts["input_names"].index(name)]
