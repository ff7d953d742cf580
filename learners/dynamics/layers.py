"""What the default predictors are built from."""

import math

import numpy as np
import torch
from torch import Tensor, nn


class SequenceNetwork(nn.Module):
    """An encoder, an LSTM, and a head that sees both. Untrained, it answers zero."""

    def __init__(self, inputs: int, outputs: int, cells: int = 64) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(inputs, cells), nn.SiLU(), nn.Linear(cells, cells), nn.SiLU())
        self.lstm = nn.LSTM(cells, cells, batch_first=True)
        last = nn.Linear(cells, outputs)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.head = nn.Sequential(nn.Linear(2 * cells, cells), nn.SiLU(), last)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head[-1](self.hidden(inputs))

    def hidden(self, inputs: Tensor) -> Tensor:
        """The last hidden layer, of which the answer is a linear function."""
        encoded = self.encoder(inputs)
        return self.head[1](self.head[0](torch.cat([self.lstm(encoded)[0], encoded], dim=-1)))


def names_of(parts: dict[str, np.ndarray], axes: int) -> list[str]:
    """For each column of the parts side by side. Each has so many axes before its columns, if it has several."""
    return [f"{name} {n}" for name, part in parts.items() for n in range(math.prod(part.shape[axes:]))]


def mean_distance(difference: Tensor, softness: float = 1e-3) -> Tensor:
    """The mean norm over the last axis. Unlike its square, it picks one outcome rather than a blend of two."""
    return (difference.square().sum(dim=-1) + softness**2).sqrt().mean()


def tensors_for(network: nn.Module, *arrays: np.ndarray) -> list[Tensor]:
    device = next(network.parameters()).device
    return [torch.as_tensor(array, dtype=torch.float32, device=device) for array in arrays]
