"""A tool model on disk: `config.json`, and weights that carry their own checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ...core.errors import AffordlabError
from ...datasets.folder import TOOL_MODEL, read_description, write_atomically
from ..config import Device
from ..devices import choose_device, seeded_weights
from .compact import STARTS_ONCE_PRACTISED, CompactTasMON
from .config import SHIPPED_FOLDER, Schedule, model_folder
from .network import ToolNetwork
from .short_schedule import ShortScheduleTasMON
from .tasmon import TasMON

WEIGHTS, PRETRAINED, CHECKPOINT = "model.safetensors", "pretrained.safetensors", "checkpoint.safetensors"
_NETWORKS: dict[str, type[ToolNetwork]] = {"default": CompactTasMON, "paper": TasMON}


def new_network(name: str, seed: int = 0, schedule: Schedule | None = None) -> ToolNetwork:
    with seeded_weights(seed):
        return ShortScheduleTasMON() if schedule == "short" else _NETWORKS[name]()


def load_tool_model(model: str | Path = "default", device: Device = "cpu") -> ToolNetwork:
    """The network in a model's folder: its best so far, if training has not finished."""
    folder = model_folder(model)
    name = read_description(folder, TOOL_MODEL)["config"].get("network")
    if name not in _NETWORKS:
        raise AffordlabError(f"{folder / TOOL_MODEL.file} is damaged: it names no known network.")
    network = new_network(name)
    if load_weights(network, folder / WEIGHTS).get("practised") and isinstance(network, CompactTasMON):
        network.starts = STARTS_ONCE_PRACTISED
    return network.requires_grad_(False).to(choose_device(device))


def load_shipped() -> CompactTasMON:
    network = load_tool_model(SHIPPED_FOLDER / "default")
    assert isinstance(network, CompactTasMON)
    return network


def load_weights(module: nn.Module, path: Path) -> dict[str, Any]:
    """Returns the file's notes."""
    weights, notes = read_tensors(path)
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise AffordlabError(f"{path} holds the weights of another network. Restore it from a copy.") from error
    return notes


def practised_families(model: str | Path) -> list[str]:
    """Those that it has practised on, and those of the model whose pre-training it took."""
    folder = model_folder(model)
    own = [each["family"] for each in read_tensors(folder / WEIGHTS)[1].get("practised", [])]
    names = [family if isinstance(family, str) else "a user's family" for family in own]
    return list(dict.fromkeys(read_description(folder, TOOL_MODEL).get("inherited", []) + names))


def tool_model_fingerprint(model: str | Path, file: str = WEIGHTS) -> str:
    return f"weights {_checksum(*read_tensors(model_folder(model) / file))[:16]}"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **notes: Any) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    # One entry, since several are written in no fixed order.
    header = json.dumps({"sha256": _checksum(plain, notes), "notes": notes})
    write_atomically(path, safetensors.torch.save(plain, {"affordlab": header}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise AffordlabError(f"{path.parent} lacks its {path.name}. Repeat the command that wrote it, to finish it.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["affordlab"])
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        if _checksum(tensors, header["notes"]) != header["sha256"]:
            raise ValueError("its checksum differs")
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
        raise AffordlabError(
            f"{path} is damaged ({error}). Delete it, and repeat the command that wrote it."
        ) from error
    return tensors, header["notes"]


def _checksum(tensors: Mapping[str, Tensor], notes: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
