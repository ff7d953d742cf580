"""The default network's component VAE, which sees a tool's shape without its pose or colour."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.reaching.task import SIDE
from .network import LATENTS, divergence_from_prior, perceptron

PATCH = 40, 64  # pixels across the tool and along it
BETA = 0.2
_HIDDEN = 256


def poses_of(masks: Tensor) -> Tensor:
    """For masks (batch, 64, 64), frames (batch, 2, 3): each one's long axis, short axis and centroid, in pixels.

    The axes' signs follow the mask's skew, so a tool and its mirror image give the same patch.
    """
    weights = (masks * (masks > 0.05)).flatten(1)  # faint specks far away would swing the third moments
    weights = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)
    line = torch.arange(SIDE, device=masks.device) + 0.5
    pixels = torch.cartesian_prod(line, line).flip(1)
    centroid = weights @ pixels
    x, y = pixels[:, 0] - centroid[:, :1], pixels[:, 1] - centroid[:, 1:]
    angle = torch.atan2((2 * weights * x * y).sum(dim=1), (weights * (x * x - y * y)).sum(dim=1))[:, None] / 2
    cosine, sine = angle.cos(), angle.sin()
    along, across = cosine * x + sine * y, cosine * y - sine * x
    signs = [1 - 2.0 * ((weights * along * along * each).sum(dim=1, keepdim=True) > 0) for each in (along, across)]
    axes = signs[0] * torch.cat([cosine, sine], dim=1), signs[1] * torch.cat([-sine, cosine], dim=1)
    return torch.stack([*axes, centroid], dim=2)


def patches_of(masks: Tensor, poses: Tensor, scale: Tensor) -> Tensor:
    """Masks resampled (batch, 40, 64) in their own frames, `scale` times as large."""
    across, along = (torch.arange(count, device=masks.device) - (count - 1) / 2 for count in PATCH)
    long_axis, short_axis, centroid = (poses[:, None, None] * (2 / SIDE)).unbind(dim=-1)
    step = 1 / scale[:, None, None, None]
    grid = along[:, None] * (step * long_axis) + (across[:, None, None] * (step * short_axis) + centroid - 1)
    return functional.grid_sample(masks[:, None], grid, align_corners=False)[:, 0].clamp(max=1)


class ShapeVAE(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pixels = PATCH[0] * PATCH[1]
        self.encoder = perceptron(pixels, _HIDDEN, _HIDDEN, 2 * LATENTS, activation=nn.SiLU)
        self.decoder = perceptron(LATENTS, _HIDDEN, _HIDDEN, _HIDDEN, pixels, activation=nn.SiLU)
        nn.init.constant_(self.decoder.get_parameter("6.bias"), -4)  # most pixels are empty

    def encode(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance (..., 16) of patches (..., 40, 64)."""
        encoded = self.encoder(patches.flatten(-2))
        return encoded[..., :LATENTS], encoded[..., LATENTS:]

    def decode(self, latents: Tensor) -> Tensor:
        """The logit of each pixel's coverage."""
        # Bounded, since pixels far outside the tool would give denormal gradients, which slow a CPU.
        return self.decoder(latents).clamp(-15, 15).unflatten(-1, PATCH)

    def losses(self, patches: Tensor, mean: Tensor, log_variance: Tensor, latents: Tensor) -> dict[str, Tensor]:
        error = functional.binary_cross_entropy_with_logits(self.decode(latents), patches, reduction="sum")
        return {
            "reconstruction": error / len(patches),
            "latent_kl": BETA * divergence_from_prior(mean, log_variance).mean(),
        }
