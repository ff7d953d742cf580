"""One drive and one seed: choose, push, learn, and be tested, over and over."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...analysis.exploration.records import RECORD, trial_folder
from ...analysis.schema import TrialRecord
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.objects.batches import pose_error
from ...core.predictor import Predictor
from ...core.pushing.candidates import COMMAND, SIZE
from ...core.robot import Robot
from ...core.seeds import make_rng
from ...datasets.folder import Identity, write_json
from ...datasets.push_dataset import PushDataset
from ...learners.config import Device
from ...learners.devices import one_thread
from ...learners.drives.catalogue import CONTROL, NamedDrive
from ...learners.drives.drive import Drive, History
from ...learners.drives.user_code import Teacher, ask_drive, ask_teacher, blaming
from ...learners.dynamics.config import LearnerConfig
from ...learners.dynamics.contact import first_contact, touched_spots
from ...learners.dynamics.model import Model
from ...learners.dynamics.online import OnlineLearner
from ...learners.dynamics.storage import save_model
from ...sim.backends.real_arm import backend_for
from ...sim.playground import Playground
from .journal import Journal
from .offers import BATCH, Offers


@dataclass(frozen=True, eq=False)
class Trial:
    run: Path
    run_config: Identity
    pushes: int
    steps: int  # of training, after each batch
    playground: Playground
    drive: NamedDrive
    seed: int
    learner: LearnerConfig | Predictor
    init: Model | None
    teacher: Teacher | None  # where the drive asks for rewards
    teacher_version: str | None
    device: Device
    robot: Robot | None = None

    @property
    def folder(self) -> Path:
        return trial_folder(self.run, self.drive.name, self.seed)

    def carry_out(self) -> None:
        identity = self.run_config | {"drive": self.drive.name, "seed": self.seed}
        journal = Journal(self.folder, identity, self.playground.scene, self.drive.version)
        drive = self.drive.fresh()
        with one_thread():
            offers = Offers(self.playground, self.seed, backend_for(self.playground.scene, self.robot, self.folder))
            learner = OnlineLearner(
                offers.planned, offers.candidates(0), self.learner, self.init, self.seed, self.device
            )
            curve, history = self._explore(drive, learner, offers, journal)
            assert journal.episodes is not None
            save_model(learner.finished(journal.episodes), self.folder / "model", identity, source=identity)
            with blaming(f"The drive {self.drive.name}", len(history)):
                state = json.loads(json.dumps(drive.describe(history), allow_nan=False))
        write_json(self.folder / RECORD, self._record(curve, journal.episodes, history, state))
        journal.drop_checkpoints()

    def _explore(
        self, drive: Drive, learner: OnlineLearner, offers: Offers, journal: Journal
    ) -> tuple[dict[int, float], History]:
        """Returns the test error in mm after each number of pushes, and all that the drive was told."""
        test = PushDataset(self.run / "test").load()
        history = History.empty(test.frames, SIZE.stop if self.playground.is_varied else COMMAND.stop)
        curve = {0: _error_mm(learner, test)}
        stored = len(journal)
        budget = max(self.pushes, stored)  # asking for fewer drops none
        for batch, first in enumerate(range(0, budget, BATCH)):
            end = min(first + BATCH, budget)
            for start in range(first, end, offers.per_offer):
                candidates = self._candidates(offers, start // offers.per_offer)
                while count := min(start + offers.per_offer, end) - len(history):
                    rng = make_rng(self.seed, "drive", len(history))
                    chosen = ask_drive(self.drive.name, drive, candidates, count, history, learner.forecast, rng)
                    history += learner.experience(*self._pushed(chosen, len(history), offers, journal))
            offers.forget_all_but(history.commands)
            is_restored = end <= stored and journal.has_learner(end)
            learner.practise(0 if is_restored else self.steps, make_rng(self.seed, "training", batch))
            if is_restored:
                curve[end] = journal.restore_learner(end, learner.networks)
            else:
                curve[end] = _error_mm(learner, test)
                journal.save_learner(end, learner.networks, curve[end])
        return curve, history

    def _candidates(self, offers: Offers, offer: int) -> np.ndarray:
        """The control is offered only those that touch."""
        candidates = offers.candidates(offer)
        if self.drive.name != CONTROL:
            return candidates
        return candidates[first_contact(offers.planned(candidates)).least_clearance <= 0]

    def _pushed(
        self, chosen: np.ndarray, first: int, offers: Offers, journal: Journal
    ) -> tuple[Episodes, np.ndarray, np.ndarray]:
        """The episodes, candidates and rewards of these pushes: from the journal as far as it goes, and then anew."""
        stored = min(len(journal) - first, len(chosen))
        if journal.episodes is not None and journal.drive_has_changed:
            before = np.asarray(journal.episodes.command)[first : first + stored]
            if not np.array_equal(before, chosen[:stored, COMMAND]):
                raise AffordlabError(
                    f"The drive {self.drive.name} was changed, and no longer chooses the pushes in {self.folder}. "
                    "Delete that folder, rename the drive, or choose another --out."
                )
        if stored < len(chosen):
            new, setups = offers.push(chosen[stored:], first + stored)
            rewards = [0.0 if self.teacher is None else ask_teacher(self.teacher, push) for push in new.chunks(1)]
            journal.add(new, rewards, setups)
        assert journal.episodes is not None
        rows = slice(first, first + len(chosen))
        episodes = journal.episodes[rows]
        return episodes, offers.as_candidates(episodes, journal.setups[rows]), np.array(journal.rewards[rows])

    def _record(
        self, curve: dict[int, float], episodes: Episodes, history: History, state: dict[str, Any]
    ) -> TrialRecord:
        shape = None if episodes.shapes is None else episodes.shapes.common
        return {
            "drive": self.drive.name,
            "drive_version": self.drive.version,
            "teacher_version": self.teacher_version,
            "seed": self.seed,
            "pushes": list(curve),
            "error_mm": list(curve.values()),
            "state": state,
            "polyflap": None if shape is None else shape.to_json(),
            "outcome": np.asarray(episodes.outcome).tolist(),
            "in_noise": self.playground.in_noise(history.commands).tolist(),
            "touched": [] if shape is None else touched_spots(episodes),
        }


def _error_mm(learner: OnlineLearner, test: Episodes) -> float:
    return 1000 * float(pose_error(test.shapes, learner.final_poses(test)[:, None], test.pose[:, -1:]).mean())
