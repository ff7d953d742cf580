"""Tensors on disk, for every model and checkpoint. Each file has a checksum, and appears whole or not at all."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from ..core.errors import AffordlabError
from ..datasets.folder import write_atomically
from ..datasets.shards import damaged

WEIGHTS = "model.safetensors"
_HEADER = "affordlab"  # the key of our entry in a file's metadata


class TensorFile(NamedTuple):
    """What a safetensors file holds."""

    tensors: dict[str, Tensor]
    notes: dict[str, Any]  # whatever JSON its writer added

    @property
    def checksum(self) -> str:
        """The SHA-256 of the notes, and of each tensor's name and bytes."""
        digest = hashlib.sha256(json.dumps(self.notes).encode())
        for name in sorted(self.tensors):
            raw_bytes = self.tensors[name].flatten().view(torch.uint8).numpy().tobytes()
            digest.update(name.encode() + raw_bytes)
        return digest.hexdigest()


def encode_tensors(tensors: Mapping[str, Tensor], notes: dict[str, Any] | None = None) -> bytes:
    """The bytes of a safetensors file.

    Args:
        tensors: By name, on any device.
        notes: If given, the file carries them and its own checksum. If not, its writer must keep a checksum beside it.
    """
    # Cloned, since safetensors refuses the flat buffer that an LSTM's weights share.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    if notes is None:
        return safetensors.torch.save(plain)
    # One entry, since several are written in no fixed order.
    header = json.dumps({"sha256": TensorFile(plain, notes).checksum, "notes": notes})
    return safetensors.torch.save(plain, {_HEADER: header})


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **notes: Any) -> None:
    """Write a file with its own checksum, whole or not at all. The `notes` are anything that JSON holds."""
    write_atomically(path, encode_tensors(tensors, notes))


def read_tensors(path: Path, sha256: str | None = None) -> TensorFile:
    """Read a file onto the CPU. One that is missing or damaged is an AffordlabError.

    Args:
        path: The safetensors file.
        sha256: That of the whole file, for one that does not carry its own checksum.
    """
    if not path.is_file():
        raise AffordlabError(f"{path.parent} lacks its {path.name}. Repeat the command that wrote it, to finish it.")
    if sha256 is not None and hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise damaged(path, "its checksum differs")
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
            metadata = file.metadata()
        if metadata is None:  # as the checkpoints of version 1 are too
            return TensorFile(tensors, {})
        header = json.loads(metadata[_HEADER])
        content = TensorFile(tensors, header["notes"])
        if content.checksum != header["sha256"]:
            raise ValueError("its checksum differs")
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
        raise damaged(path, str(error)) from error
    return content


def load_weights(module: nn.Module, path: Path) -> dict[str, Any]:
    """Load a file's tensors into the module, whose own must match them. Returns the file's notes."""
    weights, notes = read_tensors(path)
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        raise AffordlabError(f"{path} holds the weights of another network. Restore it from a copy.") from error
    return notes
