"""Quaternions in torch, in the order x, y, z, w."""

import torch
from torch import Tensor, nn

# Row i of the matrix for q is eᵢ ⊗ q. Its entries are these components of q, with these signs.
_COMPONENTS = torch.tensor([[3, 2, 1, 0], [2, 3, 0, 1], [1, 0, 3, 2], [0, 1, 2, 3]])
_SIGNS = torch.tensor([[1, -1, 1, -1], [1, 1, -1, -1], [-1, 1, 1, -1], [1, 1, 1, 1]])
_PRODUCT = (nn.functional.one_hot(_COMPONENTS) * _SIGNS[..., None]).reshape(16, 4).T.float()
_SMOOTHING = 1e-12  # gives a norm a gradient at zero


def product_matrix(quaternion: Tensor) -> Tensor:
    """For q (..., 4), the matrices (..., 4, 4) by which a row vector p is multiplied to give p ⊗ q."""
    return (quaternion @ _PRODUCT.to(quaternion)).unflatten(-1, (4, 4))


def turned(quaternion: Tensor, turn: Tensor) -> Tensor:
    """Unit quaternions (..., 4) after rotations by vectors (..., 3) in the world's axes, in radians."""
    half_angle = (turn.square().sum(dim=-1, keepdim=True) + _SMOOTHING).sqrt() / 2
    rotation = torch.cat([turn * (half_angle.sin() / (2 * half_angle)), half_angle.cos()], dim=-1)
    return (rotation[..., None] * product_matrix(quaternion)).sum(dim=-2)


def turn_between(start: Tensor, end: Tensor, round_axis: Tensor) -> Tensor:
    """The least rotation vectors (..., 3), in the world's axes, from quaternions (..., 4) of any length to others.

    A spin about the object's `round_axis` (..., 3) is left out; that is zero where it has none. All the spun
    quaternions lie in the plane of `end` and `end` ⊗ axis, so the nearest is the projection of `start` on that.
    """
    axis = nn.functional.pad(round_axis, (0, 1))
    spun = (end[..., None] * product_matrix(axis)).sum(dim=-2)
    nearest = end * (start * end).sum(dim=-1, keepdim=True) + spun * (start * spun).sum(dim=-1, keepdim=True)
    relative = (product_matrix(start) * nearest[..., None, :]).sum(dim=-1)  # nearest ⊗ start⁻¹, but for its length
    sine = (relative[..., :3].square().sum(dim=-1, keepdim=True) + _SMOOTHING).sqrt()
    return relative[..., :3] * (2 * torch.atan2(sine, relative[..., 3:]) / sine)


def rotated(quaternion: Tensor, vector: Tensor) -> Tensor:
    """Vectors (..., 3) after the rotations of unit quaternions (..., 4)."""
    imaginary, vector = torch.broadcast_tensors(quaternion[..., :3], vector)
    doubled_cross = 2 * torch.linalg.cross(imaginary, vector)
    return vector + quaternion[..., 3:] * doubled_cross + torch.linalg.cross(imaginary, doubled_cross)
