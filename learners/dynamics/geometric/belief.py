"""What the network believes of an object's hidden physics, and the part of it that reads earlier pushes.

The hidden physics is a latent z with a standard normal prior: a vector in the object's frame, and three numbers.
Each glimpse of a push gives a few linear measurements a · z = y, whose a and y the reader learns. Their *evidence* is
J = Σ a aᵀ and h = Σ a y, so the evidence of several pushes simply adds, in any order. The *belief* is the posterior:

    covariance = (I + J)⁻¹,   mean = covariance h

Nothing tells it what z is to mean. It learns that from the error of the rollouts that are given the belief. That error
is noisy, so it also learns to explain the glimpses of each push by the belief from the others.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ....core.episodes import Episodes
from ....core.errors import AffordlabError
from ..layers import matrices_of, mean_distance
from ..motion import MOTION, Body
from . import sensing
from .glimpses import BEFOREHAND, GLIMPSE, TWIST

LATENT = 6
BELIEF = LATENT + 1  # the mean, and how much of the prior's variance is gone

_MEASUREMENTS = 2  # of a glimpse
# The oracle's z is the true physics, scaled to about the prior.
_USUAL_OFFSET = 0.2  # of the centre of mass, in radii
_USUAL_FRICTION = 0.6
_USUAL_MASS = 0.1  # kg


class PushReader(nn.Module):
    """From the glimpses of a push to its evidence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = nn.Sequential(
            nn.Linear(GLIMPSE - sensing.OWN_AXES, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()
        )
        self.output = nn.Linear(width, _MEASUREMENTS * (LATENT + 1))
        narrow = width // 2
        self.explainer = nn.Sequential(
            nn.Linear(BEFOREHAND.stop - BEFOREHAND.start + BELIEF, narrow),
            nn.SiLU(),
            nn.Linear(narrow, narrow),
            nn.SiLU(),
            nn.Linear(narrow, MOTION),
        )

    def inner_matrices(self) -> list[nn.Parameter]:
        """Those that Muon trains."""
        return matrices_of(self.inner, self.explainer[:-1])

    def forward(self, glimpses: Tensor) -> Tensor:
        """[J | h] (B, LATENT, LATENT + 1), from `glimpses` (B, K, GLIMPSE) in one hand."""
        in_view = self.output(self.inner(glimpses[..., sensing.OWN_AXES :])).unflatten(2, (_MEASUREMENTS, -1))
        own_axes = glimpses[..., : sensing.OWN_AXES].unflatten(2, (3, 3))
        rows = torch.cat([in_view[..., :3] @ own_axes, in_view[..., 3:]], dim=3).flatten(1, 2)  # each is [a | y]
        return rows[..., :LATENT].mT @ rows

    def unexplained(self, glimpses: Tensor, belief: Tensor) -> Tensor:
        """(B,), the mean error of the twists that a `belief` (B, BELIEF) foretells for `glimpses` (B, K, GLIMPSE)."""
        own_axes = glimpses[..., : sensing.OWN_AXES].unflatten(2, (3, 3))
        vector_in_view = (own_axes * belief[:, None, None, :3]).sum(dim=3)
        numbers = belief[:, None, 3:].expand(-1, glimpses.shape[1], -1)
        foretold = self.explainer(torch.cat([glimpses[..., BEFOREHAND], vector_in_view, numbers], dim=2))
        return mean_distance(foretold - glimpses[..., TWIST], softness=0.01)


def posterior_of(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (..., LATENT) and the covariance, from `evidence` (..., LATENT, LATENT + 1)."""
    covariance = torch.linalg.inv(evidence[..., :LATENT] + torch.eye(LATENT, device=evidence.device))
    return (covariance @ evidence[..., LATENT:])[..., 0], covariance


def belief_of(evidence: Tensor) -> Tensor:
    """(..., BELIEF), as a rollout is given it. No evidence gives zeros."""
    mean, covariance = posterior_of(evidence)
    variance = covariance.diagonal(dim1=-2, dim2=-1).mean(dim=-1, keepdim=True)
    return torch.cat([mean, 2 * (1 - variance)], dim=-1)


def true_evidence(episodes: Episodes) -> np.ndarray:
    """(N, LATENT, LATENT + 1), whose mean is the true physics. Only an oracle may be given it."""
    physics = [episodes.centre, episodes.friction, episodes.finger_friction, episodes.mass]
    if episodes.shapes is None or any(values is None or np.isnan(values).any() for values in physics):
        raise AffordlabError(
            "--oracle is told each object's true mass, frictions and centre, and these pushes lack them. "
            "Only simulated pushes that have been carried out hold those."
        )
    centre, friction, finger_friction, mass = map(np.asarray, physics)
    body = Body.of(episodes.shapes)
    evidence = np.zeros((len(episodes), LATENT, LATENT + 1))
    evidence[:, :3, LATENT] = (centre - body.centre[:, 0]) / (_USUAL_OFFSET * body.radius[:, 0])
    evidence[:, 3, LATENT] = 3 * np.log(friction / _USUAL_FRICTION)
    evidence[:, 4, LATENT] = 3 * (finger_friction - _USUAL_FRICTION)
    evidence[:, 5, LATENT] = 0.3 * np.log(mass / _USUAL_MASS)
    return evidence
