"""Several networks of one shape as a single batched one, so that each small operation is launched once for all.

A stack of G networks takes G × B rows, and gives the first B to its first network, and so on. Nothing passes between
its networks. Each of its tensors has the name that it has in them, and a further leading axis.
"""

import copy
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)
State = tuple[Tensor, Tensor]  # an LSTM's hidden state and cell state


class Stack(Generic[Network]):
    """`network` is called as any of the `originals` is. It has its own copy of their weights."""

    def __init__(self, originals: Sequence[Network]) -> None:
        self._originals = originals
        self.network = copy.deepcopy(originals[0])
        for name, module in list(self.network.named_modules()):
            own = [original.get_submodule(name) for original in originals]
            if isinstance(module, nn.Linear):
                module = _StackedLinear(has_bias=module.bias is not None)
                self.network.set_submodule(name, module)
            elif isinstance(module, nn.LSTM):
                module = _StackedLSTM(module.hidden_size, module.num_layers)
                self.network.set_submodule(name, module)
            for key, _ in own[0].named_parameters(recurse=False):
                setattr(module, key, nn.Parameter(torch.stack([each.get_parameter(key).detach() for each in own])))
            for key, _ in own[0].named_buffers(recurse=False):
                setattr(module, key, torch.stack([each.get_buffer(key) for each in own]))

    def __len__(self) -> int:
        return len(self._originals)

    def write_back(self, weights: dict[str, Tensor]) -> None:
        """Give each of the originals its part of these stacked weights."""
        for number, original in enumerate(self._originals):
            original.load_state_dict({name: tensor[number] for name, tensor in weights.items()})


def network_of_rows(networks: int, rows: Tensor) -> Tensor:
    """(G × B,), the number of the network that each of a stack's `rows` belongs to."""
    return torch.arange(networks, device=rows.device).repeat_interleave(len(rows) // networks)


class LSTM(nn.LSTM):
    """One that can also be run a step at a time, which is quicker than a call with one step."""

    def __init__(self, inputs: int, cells: int, layers: int = 1) -> None:
        super().__init__(inputs, cells, layers, batch_first=True)

    def step(self, inputs: Tensor, states: list[State]) -> Tensor:
        """The output (B, cells) for `inputs` (B, columns). Each layer's entry in `states` is replaced."""
        for layer, weights in enumerate(self.all_weights):
            states[layer] = torch.lstm_cell(inputs, states[layer], *weights)
            inputs = states[layer][0]
        return inputs


class _StackedLinear(nn.Module):
    weight: Tensor  # (G, outputs, inputs)
    bias: Tensor | None  # (G, outputs)

    def __init__(self, has_bias: bool) -> None:
        super().__init__()
        if not has_bias:
            self.bias = None

    def forward(self, inputs: Tensor) -> Tensor:
        return _linear(inputs, self.weight, self.bias)


class _StackedLSTM(nn.Module):
    def __init__(self, hidden_size: int, num_layers: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.num_layers = num_layers

    def forward(self, inputs: Tensor, state: None = None) -> tuple[Tensor, None]:
        """From rest. Each network runs in torch's fused kernel, which a batched loop over the steps does not beat."""
        by_network = list(zip(*(weights.unbind() for weights in self.parameters()), strict=True))
        outputs = []
        for rows, weights in zip(inputs.chunk(len(by_network)), by_network, strict=True):
            at_rest = rows.new_zeros(self.num_layers, len(rows), self.hidden_size)
            options = {"has_biases": True, "dropout": 0.0, "bidirectional": False, "batch_first": True}
            with warnings.catch_warnings(action="ignore") if rows.is_cuda else nullcontext():  # that cuDNN copies them
                output, _, _ = torch.lstm(
                    rows, (at_rest, at_rest), weights, num_layers=self.num_layers, train=self.training, **options
                )
            outputs.append(output)
        return torch.cat(outputs), None

    def step(self, inputs: Tensor, states: list[State]) -> Tensor:
        weights = list(self.parameters())
        for layer, (hidden, cell) in enumerate(states):
            from_input, from_hidden, input_bias, hidden_bias = weights[4 * layer : 4 * layer + 4]
            gates = _linear(inputs, from_input, input_bias) + _linear(hidden, from_hidden, hidden_bias)
            admit, keep, _, emit = gates.sigmoid().chunk(4, dim=1)
            cell = keep * cell + admit * gates[:, 2 * self.hidden_size : 3 * self.hidden_size].tanh()
            inputs = emit * cell.tanh()
            states[layer] = inputs, cell
        return inputs


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    by_network = inputs.reshape(len(weight), -1, inputs.shape[-1])
    outputs = by_network @ weight.mT if bias is None else torch.baddbmm(bias[:, None], by_network, weight.mT)
    return outputs.reshape(*inputs.shape[:-1], -1)
