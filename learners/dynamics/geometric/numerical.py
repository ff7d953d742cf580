"""Gradients through the geometry, which numpy and numba compute and torch cannot follow."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

_NUDGE = 1e-7  # metres, radians or seconds; the geometry is in double precision


def with_numerical_gradient(function: Callable[[np.ndarray], np.ndarray], inputs: Tensor) -> Tensor:
    """`function` of `inputs` (B, D) as a tensor (B, K), where each row of the result depends on its own row alone.

    If torch wants a gradient, the result carries the function's Jacobian, from differences to either side. Of the
    two, the smaller counts, since the geometry jumps where another part or edge becomes the nearest.
    """
    values = inputs.detach().double().cpu().numpy()
    result = function(values)
    outputs = torch.as_tensor(result).to(inputs)
    if not (inputs.requires_grad and torch.is_grad_enabled()):
        return outputs
    slopes = []
    for nudge in _NUDGE * np.eye(values.shape[1]):
        ahead = function(values + nudge) - result
        behind = result - function(values - nudge)
        slopes.append(np.where(np.abs(ahead) < np.abs(behind), ahead, behind) / _NUDGE)
    jacobian = torch.as_tensor(np.stack(slopes, axis=1)).to(inputs)  # (B, D, K)
    return outputs + ((inputs - inputs.detach())[:, None] @ jacobian)[:, 0]
