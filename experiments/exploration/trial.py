"""One drive and one seed: choose, push, learn, and be tested, over and over."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...analysis.exploration.records import RECORD, trial_folder
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.robot import Robot
from ...core.seeds import make_rng
from ...core.shapes import Shapes, pose_error
from ...datasets.folder import write_json
from ...datasets.push_dataset import PushDataset
from ...learners.config import Device
from ...learners.devices import one_thread
from ...learners.drives.catalogue import CONTROL, NamedDrive
from ...learners.drives.drive import History
from ...learners.drives.user_code import Teacher, ask_drive, ask_teacher, blaming
from ...learners.drives.versions import version_of_function
from ...learners.dynamics.contact import first_contact, touched_spots
from ...learners.dynamics.model import Model
from ...learners.dynamics.online import OnlineLearner
from ...learners.dynamics.storage import save_model
from ...sim.backends.real_arm import backend_for
from ...sim.playground import Playground
from ..configs.pushing import ExploreConfig
from .journal import Journal

BATCH = 25


@dataclass(frozen=True, eq=False)
class Trial:
    run: Path
    run_config: dict[str, Any]
    config: ExploreConfig
    playground: Playground
    drive: NamedDrive
    seed: int
    init: Model | None
    teacher: Teacher | None  # where the drive asks for rewards
    device: Device
    robot: Robot | None = None

    @property
    def folder(self) -> Path:
        return trial_folder(self.run, self.drive.name, self.seed)

    @property
    def teacher_version(self) -> str | None:
        return None if self.teacher is None else version_of_function(self.teacher)

    def carry_out(self) -> None:
        identity = self.run_config | {"drive": self.drive.name, "seed": self.seed}
        journal = Journal(self.folder, identity, self.playground.scene, self.drive.version)
        scene, drive, test = self.playground.scene, self.drive.fresh(), PushDataset(self.run / "test").load()
        with one_thread():
            offered = Episodes.planned(self.playground.candidates(self.seed, 0), scene.fixed.pose, scene.fixed.polyflap)
            learner, history = OnlineLearner(offered, self.init, self.seed, self.device), History.empty()
            curve, recalled = {0: _error_mm(learner, test)}, len(journal)
            for batch, first in enumerate(range(0, self.config.pushes, BATCH)):
                candidates, end = self._candidates(batch), min(first + BATCH, self.config.pushes)
                while len(history) < end:
                    rng, count = make_rng(self.seed, "drive", len(history)), end - len(history)
                    commands = ask_drive(self.drive.name, drive, candidates, count, history, learner.forecast, rng)
                    history += learner.experience(*self._pushed(commands, len(history), journal))
                error = journal.restore_learner(end, learner.networks) if end <= recalled else None
                if error is None:
                    learner.practise(self.config.steps, make_rng(self.seed, "training", batch))
                    journal.save_learner(end, learner.networks, error := _error_mm(learner, test))
                curve[end] = error
            assert journal.episodes is not None
            save_model(learner.finished(journal.episodes), self.folder / "model", identity, source=identity)
            with blaming(f"The drive {self.drive.name}", len(history)):
                state = json.loads(json.dumps(drive.describe(history), allow_nan=False))
        write_json(self.folder / RECORD, self._record(curve, journal.episodes, state))
        journal.drop_checkpoints()

    def _candidates(self, batch: int) -> np.ndarray:
        candidates, scene = self.playground.candidates(self.seed, batch), self.playground.scene
        if self.drive.name != CONTROL:
            return candidates
        shapes, poses = (
            Shapes.of(scene.fixed.polyflap, len(candidates)),
            np.tile(scene.fixed.pose, (len(candidates), 1)),
        )
        return candidates[first_contact(shapes, poses, candidates).least_clearance <= 0]

    def _pushed(self, commands: np.ndarray, first: int, journal: Journal) -> tuple[Episodes, np.ndarray]:
        """The episodes and rewards of these commands: from the journal as far as it goes, and then anew."""
        stored = min(len(journal) - first, len(commands))
        if journal.episodes is not None and journal.drive_has_changed:
            before = np.asarray(journal.episodes.command)[first : first + stored]
            if not np.array_equal(before, commands[:stored]):
                raise AffordlabError(
                    f"The drive {self.drive.name} was changed, and no longer chooses the pushes in {self.folder}. "
                    "Delete that folder, rename the drive, or choose another --out."
                )
        if stored < len(commands):
            backend = backend_for(self.playground.scene, self.robot, self.folder)
            new = self.playground.push(commands[stored:], self.seed, first + stored, backend)
            journal.add(
                new, [0.0 if self.teacher is None else ask_teacher(self.teacher, push) for push in new.chunks(1)]
            )
        assert journal.episodes is not None
        rows = slice(first, first + len(commands))
        return journal.episodes[rows], np.array(journal.rewards[rows])

    def _record(self, curve: dict[int, float], episodes: Episodes, state: dict[str, Any]) -> dict[str, Any]:
        polyflap, commands = self.playground.scene.fixed.polyflap, np.asarray(episodes.command)
        return {
            "drive": self.drive.name,
            "drive_version": self.drive.version,
            "teacher_version": self.teacher_version,
            "seed": self.seed,
            "pushes": list(curve),
            "error_mm": list(curve.values()),
            "state": state,
            "polyflap": polyflap.to_json(),
            "outcome": np.asarray(episodes.outcome).tolist(),
            "in_noise": self.playground.in_noise(commands).tolist(),
            "touched": touched_spots(polyflap, episodes.pose[:, 0], commands),
        }


def _error_mm(learner: OnlineLearner, test: Episodes) -> float:
    return 1000 * float(pose_error(test.shapes, learner.final_poses(test)[:, None], test.pose[:, -1:]).mean())
