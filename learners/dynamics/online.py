"""The learner of an exploration: any world model, trained a little after each batch of pushes."""

import copy
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.episodes import Episodes
from ...core.predictor import Predictor
from ...core.pushing.candidates import have_setups
from ..config import Device
from ..drives.drive import Forecast, History
from .baselines import rigid_with_pusher
from .config import LearnerConfig
from .dynamics import Rollouts
from .model import Model
from .motion import Body, push_axes
from .released.model import ReleasedModel
from .transfer import warm_start

_MOST_REHEARSED = 5000  # of the pushes that a model has learned offline
_REHEARSED_OFFERS = 250  # in their place, where it has learned other objects
_LAST_FRAME = np.array([-1])


class OnlineLearner:
    """M counts its ensemble's predictions, mirror images included."""

    def __init__(
        self,
        planned: Callable[[np.ndarray], Episodes],
        offers: np.ndarray,
        learner: LearnerConfig | Predictor,
        init: Model | None,
        seed: int,
        device: Device,
    ) -> None:
        """Start from nothing, or from a copy of a trained model.

        Args:
            planned: Gives the openings of candidates.
            offers: The first candidates. They set the normalisation, so that it is the same for every drive.
            learner: What learns, unless there is an `init`.
            init: A trained model, or None.
            seed: Of the first weights, and of the training in `finished`.
            device: Where the networks compute.
        """
        self._planned = planned
        self._seed = seed
        self._device: Device = device
        self._unlearned: list[Episodes] = []

        carried = rigid_with_pusher(planned(offers))
        if init is None:
            model = Model.untrained(carried, learner, seed)
        elif isinstance(init, ReleasedModel):  # which can only be read, and so teaches a new one
            model = warm_start(init, carried, init.learner, seed)
        else:
            model = copy.deepcopy(init)
        self._model = model.to(device)
        self.networks = self._model.networks
        if init is not None and init.networks:
            self._rehearse(init, offers)
        final_motions, embedding = self.forecast(offers[:1])
        self._no_forecast = Forecast(final_motions[:, :0], embedding[:, :0])

    def _rehearse(self, init: Model, offers: np.ndarray) -> None:
        """It practises what it learned offline, as it now predicts it, lest a few new pushes overwrite that."""
        commands = init.memory.commands[:_MOST_REHEARSED]
        if not init.only_shape or have_setups(offers):
            commands = offers[:: max(len(offers) // _REHEARSED_OFFERS, 1)]
        for planned in self._planned(commands).chunks():
            imagined = replace(planned, pose=init.dynamics.roll_out(planned).pose)
            self._model.dynamics.partial_fit(imagined, 0, np.random.default_rng(self._seed))

    def forecast(self, commands: np.ndarray) -> Forecast:
        """The members' final motions and states, for N `commands`, which are rows like the candidates."""
        commands = np.asarray(commands, dtype=float)
        if commands.size == 0:
            return self._no_forecast

        final_motions = []
        embeddings = []
        for planned in self._planned(commands).chunks(512):
            rollouts = self._roll_out(planned)
            final_motions.append(self._member_motions(rollouts, _LAST_FRAME)[:, :, 0])
            embeddings.append(rollouts.states(_LAST_FRAME)[:, :, 0])
        return Forecast(np.concatenate(final_motions, axis=1), np.concatenate(embeddings, axis=1))

    def final_poses(self, episodes: Episodes) -> np.ndarray:
        """(N, 7), as a rollout predicts them."""
        return np.concatenate([self._roll_out(chunk.opening()).pose[:, -1] for chunk in episodes.chunks(512)])

    def experience(self, episodes: Episodes, commands: np.ndarray, reward: np.ndarray) -> History:
        """Remember N new pushes, and say how well they were foreseen. The other arguments are only passed on."""
        self._unlearned.append(episodes)
        rollouts = self._roll_out(episodes.opening())
        true_motion = Body.of(episodes.shapes).motion(episodes.pose[:, :1], episodes.pose, push_axes(episodes))
        motions = self._member_motions(rollouts, np.arange(episodes.frames))
        forecast = Forecast(motions[:, :, -1], np.empty(0))
        member_errors = np.linalg.norm(motions - true_motion, axis=-1).mean(axis=-1)  # (M, N)
        return History(
            commands=commands,
            motion=true_motion,
            error=np.linalg.norm(forecast.motion - true_motion[:, -1], axis=-1),
            unexplained=member_errors.min(axis=0),
            disagreement=forecast.disagreement,
            reward=reward,
        )

    def practise(self, steps: int, rng: np.random.Generator) -> None:
        """Train for so many steps on all that it has experienced."""
        self._model.partial_fit(Episodes.concatenate(self._unlearned), steps, int(rng.integers(2**32)))
        self._unlearned = []

    def finished(self, episodes: Episodes) -> Model:
        """A whole model. Ours gets a network of the next frame, trained now on all the `episodes`."""
        online = self._model
        if "scales" not in online.normalisation:
            return online
        fresh = Model.untrained(episodes, online.learner)
        fresh.signature["polyflap"] = online.signature["polyflap"]
        normalisation = online.normalisation.copy()
        normalisation["frames"] = fresh.normalisation["frames"]
        normalisation["next"] = fresh.normalisation.get("next")
        model = Model(online.learner, fresh.signature, normalisation, self._seed)
        for name in online.networks.keys() - {"next"}:
            model.networks[name].load_state_dict(online.networks[name].state_dict())
        model.calibration = online.calibration
        model.memory = online.memory
        model.origin = online.origin
        model.inheritance = online.inheritance
        return model.to(self._device).fit_part("next", episodes, self._seed)

    def _roll_out(self, opening: Episodes) -> Rollouts:
        """A user's predictor cannot be asked before it has learned, so until then nothing is expected to move."""
        if self._model.network is None and not len(self._model.memory.trained_on):
            return Rollouts(opening, opening.pose)
        return self._model.dynamics.roll_out(opening)

    def _member_motions(self, rollouts: Rollouts, frames: np.ndarray) -> np.ndarray:
        """(M, N, K, 6), at some `frames` (K,)."""
        start = rollouts.opening.pose[:, :1]
        axes = push_axes(rollouts.opening)[:, :1]
        body = Body.of(rollouts.opening.shapes)
        return np.array([body.motion(start, pose, axes) for pose in rollouts.member_poses(frames)])
