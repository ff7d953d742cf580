"""The centre of mass and the friction that can be read from a model's belief: a linear probe, fitted afterwards.

It is only for looking at the belief. No prediction uses it.
"""

from typing import NamedTuple

import numpy as np
import torch

from ...core.episodes import Episodes
from ...core.objects.batches import Shapes
from .geometric.belief import posterior_of
from .motion import Body


class PhysicsBelief(NamedTuple):
    """About N objects."""

    centre: np.ndarray  # (N, 3), in each one's frame, in metres
    centre_covariance: np.ndarray  # (N, 3, 3)
    friction: np.ndarray  # (N,)
    friction_deviation: np.ndarray  # (N,)


class Readout(NamedTuple):
    """The centre's offset in radii is linear in the members' vectors, and the friction in their numbers."""

    vector_weights: np.ndarray  # (members,)
    number_weights: np.ndarray  # (members, 3)
    usual_friction: float
    # By these the belief's own variances are scaled, so that they are as large as the errors in the fit:
    centre_scale: float = 1
    friction_scale: float = 1

    @staticmethod
    def fit(episodes: Episodes) -> "Readout":
        """By least squares, on simulated episodes that hold their physics and the `evidence` of earlier pushes."""
        assert episodes.shapes is not None and episodes.evidence is not None
        mean, _ = _posterior(episodes.evidence)
        body = Body.of(episodes.shapes)
        offsets = (episodes.centre - body.centre[:, 0]) / body.radius[:, 0]
        vectors = mean[..., :3].swapaxes(1, 2).reshape(offsets.size, -1)
        vector_weights = np.linalg.lstsq(vectors, offsets.ravel())[0]
        numbers = np.column_stack([mean[..., 3:].reshape(len(mean), -1), np.ones(len(mean))])
        *number_weights, usual_friction = np.linalg.lstsq(numbers, np.asarray(episodes.friction))[0]
        unscaled = Readout(vector_weights, np.reshape(number_weights, (-1, 3)), usual_friction)

        belief = unscaled.read(episodes.evidence, episodes.shapes)
        centre_variance = np.trace(belief.centre_covariance, axis1=1, axis2=2)
        return unscaled._replace(
            centre_scale=_ratio(np.square(belief.centre - episodes.centre).sum(axis=1), centre_variance),
            friction_scale=_ratio(np.square(belief.friction - episodes.friction), belief.friction_deviation**2),
        )

    def read(self, evidence: np.ndarray, shapes: Shapes) -> PhysicsBelief:
        """From the `evidence` (N, members, ...) about objects of these shapes."""
        mean, covariance = _posterior(evidence)
        body = Body.of(shapes)
        offset = np.einsum("m,nmi->ni", self.vector_weights, mean[..., :3])
        offset_covariance = np.einsum("m,nmij->nij", self.vector_weights**2, covariance[..., :3, :3])
        weights = self.number_weights
        friction_variance = np.einsum("mi,nmij,mj->n", weights, covariance[..., 3:, 3:], weights)
        return PhysicsBelief(
            centre=body.centre[:, 0] + body.radius[:, 0] * offset,
            centre_covariance=self.centre_scale * body.radius**2 * offset_covariance,
            friction=self.usual_friction + np.einsum("mi,nmi->n", weights, mean[..., 3:]),
            friction_deviation=np.sqrt(self.friction_scale * friction_variance),
        )


def _posterior(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, covariance = posterior_of(torch.as_tensor(evidence, dtype=torch.float64))
    return mean.numpy(), covariance.numpy()


def _ratio(squared_errors: np.ndarray, variances: np.ndarray) -> float:
    """Zero for physics that never varies."""
    return float(squared_errors.sum() / variances.sum()) if variances.any() else 0.0
