"""A model on disk: `config.json`, `history.csv`, and `model.safetensors`, which is written last."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch

from ...core.arguments import checked
from ...core.command import FRAME_RATE
from ...core.errors import AffordlabError
from ...core.origin import Origin
from ...datasets.folder import MODEL, describe, identify, read_description, write_atomically
from ...datasets.repeats import Pushes
from ..config import Device
from ..shipped import is_shipped, model_folder
from ..weights import WEIGHTS, encode_tensors, read_tensors
from .checkpoints import Label
from .config import LearnerConfig
from .history import write_history
from .memory import Memory
from .model import Model
from .own_predictor import OwnDynamics
from .pickles import read_pickle, write_pickle
from .released.model import ReleasedModel
from .schedule import Schedule
from .training import LossRecord

# A model's memory is stored among its weights: these of its arrays, and each field of its pushes under a prefix.
_MEMORY_ARRAYS = ("trained_on", "held_out", "commands")
_PUSHES_PREFIX = "pushes."
_FINGERPRINT_DIGITS = 16


def save_model(model: Model, folder: Path, config: dict[str, Any], **facts: Any) -> None:
    """Write the model so that `load_model` can read it.

    Args:
        model: A trained model.
        folder: Gets its files.
        config: What identifies the run that trained it. The learner's settings are added.
        facts: Further entries of `config.json`, such as the `source` of the data.
    """
    weights = encode_tensors(model.networks.state_dict() | _memory_tensors(model.memory))
    if isinstance(model.dynamics, OwnDynamics):
        facts["predictor_settings"] = model.dynamics.settings
        facts["predictor_sha256"] = write_pickle(folder, (model.learner, model.dynamics))
    curves = {}
    for name, curve in model.curves.items():
        curves[name] = [point._asdict() for point in curve]
    describe(
        folder,
        MODEL,
        config | (model.learner.identity if isinstance(model.learner, LearnerConfig) else {}),
        **facts,
        architecture=model.architecture,
        schedules={kind: schedule._asdict() for kind, schedule in model.schedules.items()},
        inheritance=model.inheritance,
        signature=model.signature,
        named_groups=model.memory.named_groups,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        normalisation=model.normalisation,
        calibration=model.calibration,
        curves=curves,
    )
    write_history(folder, {Label(name): curve for name, curve in model.curves.items()})
    write_atomically(folder / WEIGHTS, weights)


def is_saved(folder: Path) -> bool:
    """Whether the folder holds a whole model."""
    return (folder / WEIGHTS).is_file()


def model_description(path: str | Path) -> dict[str, Any]:
    """The `config.json` of a model of pushing, without reading its weights."""
    if is_shipped(path) and identify(model_folder(path))[0] != MODEL:
        raise AffordlabError(
            f"{path} is a shipped tool model. This needs general, adaptive, or a model that train has written."
        )
    return read_description(model_folder(path), MODEL)


@checked
def load_model(path: str | Path, device: Device = "cpu", trust: bool = False) -> Model:
    """Open a trained model of pushing.

    Args:
        path: "general", "adaptive", the folder that `train` wrote, or a model's folder within another run.
        device: Where its networks compute.
        trust: Needed once for someone else's own predictor, whose code runs as it opens.
    """
    folder = model_folder(path)
    description = model_description(path)
    tensors = read_tensors(folder / WEIGHTS, description.get("weights_sha256", "")).tensors
    try:
        if description["format_version"] == 1:
            _upgrade(description, tensors)
        model = _untrained(folder, description, trust)
        for name, curve in description["curves"].items():
            model.curves[name] = [LossRecord(**point) for point in curve]
        model.schedules = {kind: Schedule(**schedule) for kind, schedule in description["schedules"].items()}
        model.calibration = description["calibration"]
        model.origin = Origin.within(description.get("source", {}), {})
        model.inheritance = description["inheritance"]
        model.memory = _pop_memory(tensors, description["named_groups"])
        model.networks.load_state_dict(tensors)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise AffordlabError(f"{folder / MODEL.file} is damaged ({error!r}). Restore it from a copy.") from error
    return model.to(device)


def _untrained(folder: Path, description: dict[str, Any], trust: bool) -> Model:
    """Without its weights or its memory. A user's predictor comes whole."""
    made_for = description["signature"], description["normalisation"]
    if "predictor_sha256" in description:
        original, dynamics = read_pickle(folder, trust)
        model = Model(original, *made_for)
        model.dynamics = dynamics
        return model
    # A setting that is newer than the model has its default.
    settings = {field.name: description["config"].get(field.name, field.default) for field in fields(LearnerConfig)}
    kind = ReleasedModel if description["format_version"] == 1 else Model
    return kind(LearnerConfig(**settings), *made_for)


def _memory_tensors(memory: Memory) -> dict[str, torch.Tensor]:
    arrays = {name: torch.tensor(getattr(memory, name)) for name in _MEMORY_ARRAYS}
    return arrays | _push_tensors(memory.pushes)


def _push_tensors(pushes: Pushes) -> dict[str, torch.Tensor]:
    return {_PUSHES_PREFIX + field.name: torch.tensor(getattr(pushes, field.name)) for field in fields(Pushes)}


def _pop_memory(tensors: dict[str, torch.Tensor], named_groups: list[str]) -> Memory:
    """Take the memory out of a file's tensors, which leaves the networks' weights."""
    pushes = {field.name: tensors.pop(_PUSHES_PREFIX + field.name).numpy() for field in fields(Pushes)}
    arrays = {name: tensors.pop(name).numpy() for name in _MEMORY_ARRAYS}
    return Memory(pushes=Pushes(**pushes), named_groups=tuple(named_groups), **arrays)


def _upgrade(description: dict[str, Any], tensors: dict[str, torch.Tensor]) -> None:
    """From format version 1, which knew a push only by its command or its bytes."""
    was_collected = "arm" in description.get("source", {})
    description["signature"]["frame_rate"] = [FRAME_RATE, FRAME_RATE] if was_collected else None
    description["inheritance"] = ""
    description["schedules"] = {}
    if "next" in description["normalisation"]:
        description["normalisation"]["next"] |= {"hidden": 64, "layers": 1}
    description["named_groups"] = []
    tensors.update(_push_tensors(Pushes.of_commands(tensors["commands"].numpy())))


def model_fingerprint(path: str | Path) -> str:
    """A short text that tells this model's weights from any others."""
    description = model_description(path)
    checksum = description.get("predictor_sha256", description["weights_sha256"])
    return f"weights {checksum[:_FINGERPRINT_DIGITS]}"
