"""One new object: pushes that are chosen to learn about it, as many random ones, and those that test both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ...analysis.metrics import error_mm
from ...analysis.probing import METHODS, TEST, ProbeResult
from ...core.command import Command
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.pose import wrapped
from ...core.pushing.state import SceneState
from ...core.seeds import make_rng
from ...learners.config import Device
from ...learners.dynamics.baselines import no_motion
from ...learners.dynamics.contact import first_contact
from ...learners.dynamics.model import Model
from ...learners.dynamics.readout import Readout
from ...learners.dynamics.storage import load_model
from ...learners.planning.probes import most_informative
from ...sim.backends.backend import Backend, Request
from ...sim.backends.real_arm import RealArm
from ...sim.pushing.scene import Scene

_CANDIDATES = 150  # of which those that touch are chosen among
_STRAYED = 0.05  # metres from where a real object first lay
_HOMEWARD = np.radians(70)  # to either side of the way back there

Ranking = Callable[[SceneState, np.ndarray], np.ndarray]  # of commands (N, 6), best first


@dataclass(frozen=True, eq=False)
class Trials:
    model: Path
    name: str  # of the run, after which a robot's objects are called
    scene: Scene
    probes: int
    tests: int
    readout: Readout | None
    seed: int
    device: Device

    def carry_out(self, trial: int, backend: Backend) -> tuple[int, list[ProbeResult], Episodes]:
        """A result for each method and each number of probes, and all that was pushed."""
        model = load_model(self.model, self.device)
        table = _Table(self, trial, backend)
        informed = model
        with backend:
            for number in range(self.probes):
                informed = informed.remembering(table.push("chosen", number, partial(most_informative, informed)))
            for purpose, count in (("random", self.probes), (TEST, self.tests)):
                for number in range(count):
                    table.push(purpose, number, lambda _, commands: commands)
        pushes = Episodes.concatenate(table.pushes)
        counts = range(self.probes + 1)
        results = [self._result(model, pushes, trial, method, count) for method in METHODS for count in counts]
        return trial, results, pushes

    def _result(self, model: Model, pushes: Episodes, trial: int, method: str, probes: int) -> ProbeResult:
        test = pushes[pushes.group == TEST]
        informed = model.remembering(pushes[pushes.group == method][:probes]) if probes else model
        predicted = informed.rollouts_of(test)
        result = ProbeResult(
            trial=trial,
            method=method,
            probes=probes,
            error_mm=float(error_mm(test, predicted)[:, -1].mean()),
            no_motion_mm=float(error_mm(test, no_motion(test))[:, -1].mean()),
            familiar=bool(np.all(predicted.familiar)),
        )
        if predicted.radius is not None:
            result["radius_mm"] = 1000 * float(predicted.radius[:, -1].mean())
        if self.readout is not None:
            assert test.shapes is not None
            belief = self.readout.read(informed.evidence_for(test[0]), test.shapes[:1])
            result["centre_x"], result["centre_y"], result["centre_z"] = belief.centre[0].tolist()
            result["friction"] = belief.friction.item()
            if test.centre is not None and test.friction is not None:
                result["true_centre_x"], result["true_centre_y"], result["true_centre_z"] = test.centre[0].tolist()
                result["true_friction"] = test.friction[0].item()
        return result


class _Table:
    """One trial's object. The simulator lays it out afresh for each push, and alike for both methods.

    A robot's reset() may bring another object, so it is called only once. Pushes then keep the object near its place.
    """

    def __init__(self, trials: Trials, trial: int, backend: Backend) -> None:
        self.pushes: list[Episodes] = []
        self._trials = trials
        self._trial = trial
        self._backend = backend
        self._lying = trials.scene.draw_lying(make_rng(trials.seed, "probed object", trial), trial)
        self._name = f"{trials.name}-{trial}" if isinstance(backend, RealArm) else self._lying.object.name

    def push(self, purpose: str, number: int, rank: Ranking) -> Episodes:
        """The first that the arm can make of some random pushes that touch, in the order of `rank`."""
        scene = self._trials.scene
        rng = make_rng(self._trials.seed, f"{TEST if purpose == TEST else 'probe'} {number}", self._trial)

        def choose(state: SceneState, rng: np.random.Generator) -> chain[Command]:
            state = replace(state, object=replace(state.object, name=self._name))
            candidates = self._candidates(state, rng)
            ranked = rank(state, candidates) if len(candidates) else candidates
            return chain(map(Command._make, ranked), scene.draw_commands(state, rng))

        name = f"{self._trial}-{purpose}-{number}"
        start = scene.placed(self._lying, rng)
        request = Request(name, 0, start, choose, rng, noise=rng.spawn(1)[0], continues=bool(self.pushes))
        episode = self._backend.push([request]).episodes
        self.pushes.append(replace(episode, group=np.array([purpose]), object=np.array([self._name])))
        return self.pushes[-1]

    def _candidates(self, state: SceneState, rng: np.random.Generator) -> np.ndarray:
        commands = np.array([self._trials.scene.draw_command(state.ring, rng) for _ in range(_CANDIDATES)])
        planned = Episodes.planned(commands, state.pose, state.shape, finger_radius=state.finger_radius)
        is_kept = first_contact(planned).least_clearance <= 0
        if self.pushes and isinstance(self._backend, RealArm):
            first = self.pushes[0]
            assert first.shapes is not None
            if first.shapes.each[0] != state.shape:
                raise AffordlabError("The robot's look() gave another shape within one trial, which is for one object.")
            x, y = state.at(first.pose[0, 0]).ring.centre - state.ring.centre
            if np.hypot(x, y) > _STRAYED:
                is_kept &= np.abs(wrapped(commands[:, 3] - np.arctan2(y, x))) < _HOMEWARD
        return commands[is_kept]
