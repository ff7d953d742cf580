"""A tool model on disk: `config.json`, and weights that carry their own checksum."""

from pathlib import Path

from ...core.arguments import checked
from ...core.errors import AffordlabError
from ...datasets.folder import TOOL_MODEL, read_description
from ..config import Device
from ..devices import choose_device, seeded_weights
from ..shipped import SHIPPED, model_folder
from ..weights import WEIGHTS, load_weights, read_tensors
from .compact import STARTS_ONCE_PRACTISED, CompactTasMON
from .config import Schedule
from .network import ToolNetwork
from .short_schedule import ShortScheduleTasMON
from .tasmon import TasMON

PRETRAINED = "pretrained.safetensors"
CHECKPOINT = "checkpoint.safetensors"
_NETWORKS: dict[str, type[ToolNetwork]] = {"default": CompactTasMON, "paper": TasMON}


def new_network(name: str, seed: int = 0, schedule: Schedule | None = None) -> ToolNetwork:
    """An untrained network, "default" or "paper". The short schedule has starting weights of its own."""
    with seeded_weights(seed):
        return ShortScheduleTasMON() if schedule == "short" else _NETWORKS[name]()


@checked
def load_tool_model(model: str | Path = "default", device: Device = "cpu") -> ToolNetwork:
    """The network in a model's folder: its best so far, if training has not finished."""
    folder = model_folder(model)
    name = read_description(folder, TOOL_MODEL)["config"].get("network")
    if name not in _NETWORKS:
        raise AffordlabError(f"{folder / TOOL_MODEL.file} is damaged: it names no known network.")
    network = new_network(name)
    notes = load_weights(network, folder / WEIGHTS)
    if notes.get("practised") and isinstance(network, CompactTasMON):
        network.starts = STARTS_ONCE_PRACTISED
    return network.requires_grad_(False).to(choose_device(device))


def load_shipped() -> CompactTasMON:
    """The package's default model, even if a folder has its name."""
    network = load_tool_model(SHIPPED["default"])
    assert isinstance(network, CompactTasMON)
    return network


def practised_families(model: str | Path) -> list[str]:
    """The families that a model has practised on, and those of the model whose pre-training it took."""
    folder = model_folder(model)
    practices = read_tensors(folder / WEIGHTS).notes.get("practised", [])
    names = list(read_description(folder, TOOL_MODEL).get("inherited", []))
    for practice in practices:
        family = practice["family"]
        names.append(family if isinstance(family, str) else "a user's family")
    return list(dict.fromkeys(names))


def tool_model_fingerprint(model: str | Path, file: str = WEIGHTS) -> str:
    """A short text that changes with the weights, for the identity of a run that uses them."""
    return f"weights {read_tensors(model_folder(model) / file).checksum[:16]}"
