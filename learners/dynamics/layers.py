"""What the default predictors are built from."""

import math

import numpy as np
import torch
from torch import Tensor, nn


class SequenceNetwork(nn.Module):
    """An encoder, an LSTM, and a head that sees both. Untrained, it outputs zero."""

    def __init__(self, inputs: int, outputs: int, cells: int = 64, layers: int = 1) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(inputs, cells), nn.SiLU(), nn.Linear(cells, cells), nn.SiLU())
        self.lstm = nn.LSTM(cells, cells, layers, batch_first=True)
        output_layer = nn.Linear(cells, outputs)
        nn.init.zeros_(output_layer.weight)
        nn.init.zeros_(output_layer.bias)
        self.head = nn.Sequential(nn.Linear(2 * cells, cells), nn.SiLU(), output_layer)

    def inner_matrices(self) -> list[nn.Parameter]:
        """Those that Muon trains."""
        return matrices_of(self.encoder, self.lstm, self.head[0])

    def forward(self, inputs: Tensor) -> Tensor:
        """(B, steps, outputs) from (B, steps, inputs). No step sees a later one."""
        return self.head[-1](self.hidden(inputs))

    def hidden(self, inputs: Tensor) -> Tensor:
        """The last hidden layer (B, steps, cells)."""
        encoded = self.encoder(inputs)
        recurrent, _ = self.lstm(encoded)
        linear, activation, _ = self.head
        return activation(linear(torch.cat([recurrent, encoded], dim=-1)))


def matrices_of(*modules: nn.Module) -> list[nn.Parameter]:
    return [weights for module in modules for name, weights in module.named_parameters() if "weight" in name]


def column_names(parts: dict[str, np.ndarray], leading_axes: int) -> list[str]:
    """A name such as "start 0" for each column of the parts side by side.

    Args:
        parts: Arrays by name. One that has only the leading axes is a single column.
        leading_axes: How many axes come before the columns: 1 for (N, ...), or 2 for (N, F, ...).
    """
    names = []
    for name, part in parts.items():
        columns = math.prod(part.shape[leading_axes:])
        names += [f"{name} {column}" for column in range(columns)]
    return names


def mean_distance(difference: Tensor, softness: float = 1e-3) -> Tensor:
    """The Charbonnier loss of differences d (B, steps, D): each row's mean (B,) of √(|d|² + softness²).

    Unlike a squared loss, it picks one of two possible outcomes and does not blend them.
    """
    return (difference.square().sum(dim=-1) + softness**2).sqrt().mean(dim=1)


def tensors_for(network: nn.Module, *arrays: np.ndarray) -> list[Tensor]:
    """The arrays as float32 tensors on the network's device."""
    device = next(network.parameters()).device
    return [torch.as_tensor(array, dtype=torch.float32, device=device) for array in arrays]
