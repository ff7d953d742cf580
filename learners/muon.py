"""The Muon optimiser: momentum, with each weight matrix's update made orthogonal.

Torch's own takes neither convolutions nor biases.
"""

# The `_foreach` functions launch one kernel for many tensors, and have no public name.
# pyright: reportPrivateImportUsage=false

import math
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
_SQUARES_DECAY = 0.99
_NARROWEST = 8  # a matrix with fewer rows or columns steps as a bias does
_ADAM_SIZE = 0.2  # the usual root mean square of Adam's update, so that one rate suits both
_ADAM_EPSILON = 1e-8
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 5


class Muon(torch.optim.Optimizer):
    """Biases and thin matrices take Adam's step, without its bias correction or any decay. A rate may be a tensor."""

    def __init__(
        self,
        groups: list[dict[str, Any]],
        weight_decay: float,
        in_bfloat16: bool = False,
        are_stacked: bool = False,
        momentum: float = MOMENTUM,
    ) -> None:
        """
        Args:
            groups: As torch's optimisers take them.
            weight_decay: Of the matrices.
            in_bfloat16: Whether updates are made orthogonal in that type. On a GPU they always are.
            are_stacked: Whether every tensor is (networks, rows, columns), a matrix of each of several networks.
            momentum: The share of it that a step keeps.
        """
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})
        self._in_bfloat16 = in_bfloat16
        self._are_stacked = are_stacked
        self._momentum = momentum

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        for group in self.param_groups:
            for weights in group["params"]:
                if not self.state[weights]:
                    names = ["momentum"] if self._is_matrix(weights) else ["momentum", "squares"]
                    self.state[weights] = {name: torch.zeros_like(weights) for name in names}
            in_use = [weights for weights in group["params"] if weights.grad is not None]
            matrices = [weights for weights in in_use if self._is_matrix(weights)]
            others = [weights for weights in in_use if not self._is_matrix(weights)]
            updates = [self._orthogonal_update(weights, group["weight_decay"]) for weights in matrices]
            updates += self._adam_updates(others)
            torch._foreach_mul_(updates, group["lr"])
            torch._foreach_sub_(matrices + others, updates)

    def _is_matrix(self, weights: Tensor) -> bool:
        return self._are_stacked or (weights.ndim > 1 and min(weights.flatten(1).shape) >= _NARROWEST)

    def _orthogonal_update(self, weights: Any, decay: float) -> Tensor:
        momentum = self.state[weights]["momentum"].lerp_(weights.grad, 1 - self._momentum)
        ahead = weights.grad.lerp(momentum, self._momentum)  # Nesterov's
        if not self._are_stacked:
            ahead = ahead.flatten(1)[None]
        if self._in_bfloat16:
            ahead = ahead.bfloat16()
        size = _ADAM_SIZE * math.sqrt(max(ahead.shape[1:]))
        return (decay * weights).add_(orthogonalised(ahead).reshape(weights.shape), alpha=size)

    def _adam_updates(self, others: list[Any]) -> list[Tensor]:
        if not others:
            return []
        gradients = [weights.grad for weights in others]
        momenta = [self.state[weights]["momentum"] for weights in others]
        squares = [self.state[weights]["squares"] for weights in others]
        torch._foreach_lerp_(momenta, gradients, 1 - self._momentum)
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - _SQUARES_DECAY)
        denominators = torch._foreach_add(torch._foreach_sqrt(squares), _ADAM_EPSILON)
        return list(torch._foreach_div(momenta, denominators))


def orthogonalised(matrices: Tensor) -> Tensor:
    """For each of (N, rows, columns): the same singular vectors with singular values near one, by Newton-Schulz."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    if matrices.is_cuda:
        matrices = matrices.bfloat16()
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices
