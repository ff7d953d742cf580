"""A model on disk: `config.json`, and `model.safetensors`, which is written last."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch

from ...core.arguments import checked
from ...core.command import FRAME_RATE
from ...core.errors import AffordlabError
from ...core.origin import Origin
from ...datasets.folder import MODEL, describe, read_description, write_atomically
from ...datasets.repeats import Pushes
from ..config import Device
from ..imagination.config import model_folder
from ..weights import WEIGHTS, encode_tensors, read_tensors, write_tensors
from .config import LearnerConfig
from .memory import Memory
from .model import Model
from .training import LossRecord

_MEMORIES = "trained_on", "held_out", "commands"
_PUSHES = {f"pushes.{field.name}": field.name for field in fields(Pushes)}


def save_model(model: Model, folder: Path, config: dict[str, Any], **facts: Any) -> None:
    memories = {name: torch.tensor(getattr(model.memory, name)) for name in _MEMORIES}
    memories |= {key: torch.tensor(getattr(model.memory.pushes, name)).contiguous() for key, name in _PUSHES.items()}
    weights = encode_tensors(model.networks.state_dict() | memories)
    describe(
        folder,
        MODEL,
        {**config, **model.learner.identity},
        **facts,
        architecture=model.architecture,
        inheritance=model.inheritance,
        signature=model.signature,
        named_groups=model.memory.named_groups,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        normalisation=model.normalisation,
        calibration=model.calibration,
        curves={name: [point._asdict() for point in curve] for name, curve in model.curves.items()},
    )
    write_atomically(folder / WEIGHTS, weights)


def is_saved(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file()


def model_description(path: str | Path) -> dict[str, Any]:
    if model_folder(path) != Path(path):
        raise AffordlabError(f"{path} is a shipped tool model. This needs a model of pushing, which train writes.")
    return read_description(Path(path), MODEL)


@checked
def load_model(path: str | Path, device: Device = "cpu") -> Model:
    folder, description = Path(path), model_description(path)
    tensors = read_tensors(folder / WEIGHTS, description.get("weights_sha256", "")).tensors
    try:
        if description["format_version"] == 1:
            _upgrade(description, tensors)
        learner = LearnerConfig(**{field.name: description["config"][field.name] for field in fields(LearnerConfig)})
        model = Model(learner, description["signature"], description["normalisation"])
        model.curves = {name: [LossRecord(**p) for p in curve] for name, curve in description["curves"].items()}
        model.calibration = description["calibration"]
        model.origin = Origin.within(description.get("source", {}), {})
        model.inheritance = description["inheritance"]
        model.memory = Memory(
            pushes=Pushes(**{name: tensors.pop(key).numpy() for key, name in _PUSHES.items()}),
            named_groups=tuple(description["named_groups"]),
            **{name: tensors.pop(name).numpy() for name in _MEMORIES},
        )
        model.networks.load_state_dict(tensors)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise AffordlabError(f"{folder / MODEL.file} is damaged ({error!r}). Restore it from a copy.") from error
    return model.to(device)


def _upgrade(description: dict[str, Any], tensors: dict[str, torch.Tensor]) -> None:
    """From format version 1, which knew a push only by its command or its bytes."""
    was_collected = "arm" in description.get("source", {})
    description["signature"]["frame_rate"] = [FRAME_RATE, FRAME_RATE] if was_collected else None
    description["normalisation"]["paced"] = False
    description["config"]["rollouts"] = None
    description.update(inheritance="", named_groups=[])
    pushes = Pushes.of_commands(tensors["commands"].numpy())
    tensors.update({key: torch.tensor(getattr(pushes, name)) for key, name in _PUSHES.items()})


def model_fingerprint(path: str | Path) -> str:
    return f"weights {model_description(path)['weights_sha256'][:16]}"


def save_network(model: Model, name: str, folder: Path) -> None:
    """One finished network of a model whose others are still training."""
    tensors = model.networks[name].state_dict() | {"curve": torch.tensor(model.curves[name], dtype=torch.float64)}
    write_tensors(folder / f"{name}.safetensors", tensors)


def restore_network(model: Model, name: str, folder: Path) -> bool:
    """Whether it was there."""
    if not (path := folder / f"{name}.safetensors").is_file():
        return False
    tensors = read_tensors(path).tensors
    model.curves[name] = [LossRecord(int(epoch), *losses) for epoch, *losses in tensors.pop("curve").tolist()]
    model.networks[name].load_state_dict(tensors)
    return True
