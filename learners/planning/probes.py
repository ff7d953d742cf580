"""The push that will teach most about an object's hidden physics: Bayesian experimental design on the model's belief.

For a few typical pushes, G is how the final motion changes with the latent z, so that the belief's covariance Σ leaves
an error of about √tr(G Σ Gᵀ). Each candidate is imagined, and the imagined push is read as a real one would be. That
gives the Σ that it would leave. The best candidate leaves the least mean error.
"""

from dataclasses import replace

import numpy as np
import torch

from ...core.episodes import Episodes
from ...core.pushing.state import SceneState
from ..devices import one_thread
from ..dynamics.geometric.belief import LATENT, posterior_of
from ..dynamics.model import Model
from ..dynamics.motion import Body, push_axes

_TYPICAL = 24  # of the candidates
_NUDGE = 0.5  # of the prior's deviation
_OTHER_ERROR = 0.004  # metres, which no knowledge of the physics removes
_LAST_FRAME = np.array([-1])


def most_informative(model: Model, state: SceneState, candidates: np.ndarray) -> np.ndarray:
    """The `candidates` (N, 6), best first. They are random pushes that touch, for a model with all it remembers."""
    planned = model.planned(candidates, state.pose, state.shape, state.finger_radius, state.object.name)
    opening = replace(planned, evidence=model.evidence_for(planned))
    with one_thread():
        imagined = replace(planned, pose=model.dynamics.roll_out(opening).pose)
        slopes = _slopes(model, opening[:_TYPICAL])
    _, covariance = posterior_of(torch.as_tensor(opening.evidence + model.evidence_of(imagined)))
    variance = np.einsum("mtzd,cmzy,mtyd->cmt", slopes, covariance.numpy(), slopes, optimize=True)
    expected_error = np.sqrt(variance + _OTHER_ERROR**2).mean(axis=(1, 2))
    return candidates[expected_error.argsort(kind="stable")]


def _slopes(model: Model, typical: Episodes) -> np.ndarray:
    """Gᵀ (members, pushes, LATENT, 6), in metres, by finite differences."""
    assert typical.evidence is not None
    nudges = np.vstack([np.zeros(LATENT), _NUDGE * np.eye(LATENT)])
    nudged = typical[np.arange(len(typical)).repeat(len(nudges))]
    evidence = np.array(nudged.evidence)
    precision = evidence[..., :LATENT] + np.eye(LATENT)
    evidence[..., LATENT] += np.einsum("nmzy,ny->nmz", precision, np.tile(nudges, (len(typical), 1)))

    by_view = model.dynamics.roll_out(replace(nudged, evidence=evidence)).member_poses(_LAST_FRAME)
    body = Body.of(nudged.shapes)
    motions = np.array([body.motion(nudged.pose[:, :1], pose, push_axes(nudged)[:, :1]) for pose in by_view])
    by_member = motions.reshape(evidence.shape[1], -1, len(typical), len(nudges), 6).mean(axis=1)
    return (by_member[:, :, 1:] - by_member[:, :, :1]) / _NUDGE
