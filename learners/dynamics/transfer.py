"""Fine-tuning a model on data of another kind: with other joints or none, or with a logged path for a command."""

import copy
from typing import cast

import torch

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...datasets.sources import Source, sample
from .config import LearnerConfig
from .direct import DirectPredictor
from .feedback import FeedbackPredictor, can_sense
from .layers import SequenceNetwork
from .model import MOST_MEASURED, Model
from .motion import may_be_lopsided
from .normalisation import DefaultNormalisation
from .rollout import RolloutPredictor
from .signature import differences, refuse_any

_INPUT_WEIGHT = "encoder.0.weight"
_OUTPUT_LAYER = ("head.2.weight", "head.2.bias")


def warm_start(model: Model, source: Source, learner: LearnerConfig, seed: int) -> Model:
    """A model that is ready to learn from `source`, with every weight of this one that still has a meaning.

    On data of the model's own kind it keeps its normalisation. On others it is normalised by those.

    Args:
        model: The trained model, which is left as it is.
        source: The new training episodes.
        learner: The new settings. They must name the model's own network.
        seed: Of the weights that are not taken over.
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

    fresh = Model.untrained(source, learner, seed)  # what these data would get without a start
    differing = model.misfit(episodes)
    keeps_next = not differing
    keeps_rollouts = "pusher" not in differing and "shape" not in differing and _rollouts_suit(model, fresh, episodes)

    new = Model(learner, fresh.signature, _inherited_normalisation(model, fresh, keeps_next, keeps_rollouts), seed)
    new.memory = model.memory
    if keeps_rollouts:
        new.signature["polyflap"] = model.signature["polyflap"]
        new.calibration = model.calibration
    for name in new.networks:
        if name not in model.networks:
            continue
        is_kept = keeps_next if name == "next" else keeps_rollouts
        if is_kept:
            new.networks[name].load_state_dict(model.networks[name].state_dict())
        else:
            _transplant(name, model, new)
    new.inheritance = _inheritance(model, new, fresh, keeps_rollouts)
    return new


def _rollouts_suit(model: Model, fresh: Model, episodes: Episodes) -> bool:
    """Feedback serves one polyflap too. Direct rollouts cannot learn new shapes, or if mirrored a lopsided object."""
    if isinstance(model.rollouts, RolloutPredictor) and model.rollouts.is_mirrored and may_be_lopsided(episodes):
        return False
    if isinstance(model.rollouts, FeedbackPredictor):
        return can_sense(episodes) and fresh.learner.rollouts != "direct" and fresh.next_frames is not None
    return isinstance(fresh.rollouts, DirectPredictor)


def _inherited_normalisation(
    model: Model, fresh: Model, keeps_next: bool, keeps_rollouts: bool
) -> DefaultNormalisation:
    """The model's own for the networks that are kept whole, and the new data's for the others."""
    old = copy.deepcopy(_normalisation_of(model))
    new = copy.deepcopy(_normalisation_of(fresh))
    if keeps_next:
        new["next"] = old["next"]
        new["frames"] = old["frames"]
    if keeps_rollouts:
        new["rollout"] = old["rollout"]
        new["familiar"] = old["familiar"]
    elif old["rollout"] is not None and new["rollout"] is not None:
        # Weights can only be transplanted between networks of one size.
        new["rollout"]["ensemble"] = old["rollout"]["ensemble"]
    return new


def _inheritance(model: Model, new: Model, fresh: Model, keeps_rollouts: bool) -> str:
    both_are_direct = isinstance(model.rollouts, DirectPredictor) and isinstance(new.rollouts, DirectPredictor)
    if not keeps_rollouts and not both_are_direct:
        return f"The rollouts start from nothing, since the {model.architecture} of --init do not suit these data."
    text = "They start from the weights of --init."
    if new.architecture != fresh.architecture:
        text += f" Without it, these data would get {fresh.architecture}."
    return text


@torch.no_grad()
def _transplant(name: str, old_model: Model, new_model: Model) -> None:
    """Copy a sequence network's inner layers, and the weights of those inputs that both networks have.

    The output layer stays at zero, so that the new network starts from the trivial predictor.
    """
    old = old_model.networks[name]
    new = new_model.networks[name]
    if not (isinstance(old, SequenceNetwork) and isinstance(new, SequenceNetwork)):
        return
    outer_layers = (_INPUT_WEIGHT, *_OUTPUT_LAYER)
    inner_weights = {key: tensor for key, tensor in old.state_dict().items() if key not in outer_layers}
    new.load_state_dict(inner_weights, strict=False)

    old_inputs = _input_names(old_model, name)
    for column, input_name in enumerate(_input_names(new_model, name)):
        if input_name in old_inputs:
            old_column = old_inputs.index(input_name)
            new.get_parameter(_INPUT_WEIGHT)[:, column] = old.get_parameter(_INPUT_WEIGHT)[:, old_column]


def _input_names(model: Model, network_name: str) -> list[str]:
    normalisation = _normalisation_of(model)
    of_network = normalisation["next"] if network_name == "next" else normalisation["rollout"]
    assert of_network is not None
    return of_network["input_names"]


def _normalisation_of(model: Model) -> DefaultNormalisation:
    return cast(DefaultNormalisation, model.normalisation)
