"""Fine-tuning a model on data of another kind: other objects, other joints, or a logged path for a command."""

import copy
from dataclasses import replace

import torch

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.predictor import Predictor
from ...datasets.sources import Source, sample
from .config import LearnerConfig
from .geometric.scales import measure_scales
from .model import MOST_MEASURED, Model
from .normalisation import Ensemble, Scales
from .paper import paper_size
from .signature import differences, refuse_any
from .sizes import near_for

_INPUT_WEIGHT = "encoder.0.weight"  # of the network of the next frame
_OUTPUT_LAYER = ("head.2.weight", "head.2.bias")
_CODES = ("code_vectors", "code_numbers")  # of a rollout network


def warm_start(model: Model, source: Source, learner: LearnerConfig | Predictor, seed: int) -> Model:
    """A model that is ready to learn from `source`, with every weight of this one that still has a meaning.

    Args:
        model: The trained model, which is left as it is.
        source: The new training episodes.
        learner: The new settings. They must name the model's own network.
        seed: Of the weights that are not taken over.
    """
    if not isinstance(learner, LearnerConfig) or not model.networks:
        raise AffordlabError("Only our own network and the paper's start from --init.")
    if model.network != learner.network:
        raise AffordlabError(f"--init is another kind of model. To start from it, pass --network {model.network}.")
    episodes = sample(source, MOST_MEASURED)
    fresh = Model.untrained(source, learner, seed)  # what these data would get without a start
    if learner.network == "paper":
        assert isinstance(model.learner, LearnerConfig)
        _same_size(paper_size(model.learner), learner)
        learner = replace(learner, **paper_size(model.learner))
        old = copy.deepcopy(model.normalisation)
        refuse_any(differences(model.signature, episodes, learner.features))
        old["familiar"] = fresh.normalisation["familiar"]
        new = Model(learner, fresh.signature, old, seed)
        new.networks.load_state_dict(model.networks.state_dict())
        new.inheritance = "It starts from the weights of --init."
    else:
        new = _default_network(model, fresh, episodes, learner, seed)
    new.memory = model.memory
    return new


def _default_network(model: Model, fresh: Model, episodes: Episodes, learner: LearnerConfig, seed: int) -> Model:
    """On data of the model's own kind, it keeps its normalisation. On others it is normalised by those."""
    old = copy.deepcopy(model.normalisation)
    normalisation = copy.deepcopy(fresh.normalisation)
    assert "scales" in normalisation and "next" in normalisation
    keeps_next = not model.misfit(episodes, "next") and model.features == learner.features
    if keeps_next:
        normalisation["next"] = old.get("next")
        normalisation["frames"] = old["frames"]
    if (old_next := old.get("next")) and normalisation["next"]:
        normalisation["next"]["hidden"] = old_next["hidden"]
        normalisation["next"]["layers"] = old_next["layers"]
    keeps_outputs = False
    if "scales" in old and "ensemble" in old:
        normalisation["ensemble"] = _same_size(old["ensemble"], learner)
        if learner.rollout_steps not in (None, steps := old["scales"]["rollout_steps"]):
            raise AffordlabError(f"--rollout-steps is {learner.rollout_steps}, but --init has {steps}. Leave it out.")
        near = near_for(old["ensemble"]["hidden"])
        normalisation["scales"] = measure_scales(episodes, steps, near, has_memory=bool(learner.context))
        keeps_outputs = not model.misfit(episodes) and old["scales"]["carried"] == normalisation["scales"]["carried"]
        if keeps_outputs:
            normalisation["scales"] = _inherited_scales(old["scales"], normalisation["scales"])
            # A model of logs in the plane takes every push to be at their height, and so forgets the others.
            if normalisation["scales"]["tip_height"] == old["scales"]["tip_height"]:
                normalisation["familiar"] = old["familiar"]

    new = Model(learner, fresh.signature, normalisation, seed)
    if keeps_outputs:
        new.signature["polyflap"] = model.signature["polyflap"]
        new.calibration = model.calibration
    if "next" in new.networks and "next" in model.networks:
        if keeps_next:
            new.networks["next"].load_state_dict(model.networks["next"].state_dict())
        else:
            _transplant_next(model, new)
    if "scales" not in old:
        new.inheritance = f"The rollouts start from nothing, since --init has the {model.architecture} of version 0.1."
        return new
    for name in new.networks.keys() - {"next"}:
        _transplant_rollouts(model, new, name, keeps_outputs)
    new.inheritance = "They start from the weights of --init."
    if model.context and not learner.context:
        new.inheritance += f" Its memory of earlier pushes is dropped; --context {model.context} keeps it."
    if new.architecture != fresh.architecture:
        new.inheritance += f" Without it, these data would get {fresh.architecture}."
    return new


def _same_size(ensemble: Ensemble, learner: LearnerConfig) -> Ensemble:
    for name, size in ensemble.items():
        if getattr(learner, name) not in (None, size):
            raise AffordlabError(f"--{name} is {getattr(learner, name)}, but --init has {size}. Leave it out.")
    return ensemble


def _inherited_scales(old: Scales, new: Scales) -> Scales:
    """Its steps stay as they are. It keeps the objects that it knows, and gains the new ones."""
    scales = new.copy()
    scales["metres_per_step"] = old["metres_per_step"]
    scales["rollout_steps"] = old["rollout_steps"]
    scales["motion"] = old["motion"]
    # Much slower pushes would take too many steps, and faster ones are served by those for their way.
    scales["steps_per_second"] = min(old["steps_per_second"], 2 * new["steps_per_second"])
    scales["place"] = new["place"] and (old["place"] or new["place"])
    scales["objects"] = old["objects"] + [known for known in new["objects"] if known not in old["objects"]]
    return scales


@torch.no_grad()
def _transplant_rollouts(old_model: Model, new_model: Model, name: str, keeps_outputs: bool) -> None:
    """Where outputs mean something else, that layer stays at zero, so that it starts from the trivial predictor."""
    old = old_model.networks[name].state_dict()
    new = new_model.networks[name]
    for key, weights in new.state_dict().items():
        if key in _CODES:
            if keeps_outputs:
                # A new object starts as the stranger that it was, but for a trace that lets the gradients differ.
                weights *= 0.1
                weights[: len(old[key])] = old[key]
        elif key in old and (keeps_outputs or not key.startswith("output")):
            weights.copy_(old[key])


@torch.no_grad()
def _transplant_next(old_model: Model, new_model: Model) -> None:
    """Copy the inner layers, and the weights of those inputs that both networks have. The output stays at zero."""
    old = old_model.networks["next"]
    new = new_model.networks["next"]
    outer_layers = (_INPUT_WEIGHT, *_OUTPUT_LAYER)
    inner_weights = {key: tensor for key, tensor in old.state_dict().items() if key not in outer_layers}
    new.load_state_dict(inner_weights, strict=False)

    old_inputs = _input_names(old_model)
    for column, input_name in enumerate(_input_names(new_model)):
        if input_name in old_inputs:
            old_column = old_inputs.index(input_name)
            new.get_parameter(_INPUT_WEIGHT)[:, column] = old.get_parameter(_INPUT_WEIGHT)[:, old_column]


def _input_names(model: Model) -> list[str]:
    of_network = model.normalisation.get("next")
    assert of_network is not None
    return of_network["input_names"]
