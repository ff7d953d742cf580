"""The push that will teach most about an object's hidden physics: Bayesian experimental design on the model's belief.

The model imagines a few futures of each candidate, and reads each as it would a real push. That gives the covariance
that its belief would then have. The best candidate leaves the least variance on average, which is A-optimal design.
"""

from dataclasses import replace

import numpy as np
import torch

from ...core.pushing.state import SceneState
from ..dynamics.geometric.belief import posterior_of
from ..dynamics.model import Model

_FUTURES = 4


def most_informative(model: Model, state: SceneState, candidates: np.ndarray) -> np.ndarray:
    """The `candidates` (N, 6), best first, for a model with all that it remembers."""
    predicted = model.predict_pushes(
        candidates, state.pose, state.shape, state.finger_radius, state.object.name, samples=_FUTURES
    )
    futures = np.asarray(predicted.samples).swapaxes(0, 1)
    imagined = np.array([model.evidence_of(replace(predicted, pose=pose)) for pose in futures])
    _, covariance = posterior_of(torch.as_tensor(model.evidence_for(predicted) + imagined))
    variance_left = np.trace(covariance.numpy(), axis1=3, axis2=4).mean(axis=(0, 2))
    return candidates[variance_left.argsort(kind="stable")]
