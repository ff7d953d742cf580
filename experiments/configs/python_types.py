"""What only Python can pass to a job. Configs name these types in quotes, since they are slow to import."""

from ...core.predictor import Predictor
from ...core.robot import Robot
from ...datasets.push_dataset import PushDataset
from ...datasets.reaching_dataset import ReachingDataset
from ...datasets.sources import Data
from ...learners.drives.drive import Drive
from ...learners.drives.user_code import Teacher

__all__ = ["Data", "Drive", "Predictor", "PushDataset", "ReachingDataset", "Robot", "Teacher"]
