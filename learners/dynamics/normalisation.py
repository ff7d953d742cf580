"""The `normalisation` in a model's `config.json`: all that is measured on the training data before training."""

from typing import NotRequired, TypedDict

StoredNormaliser = dict[str, list[float]]  # what `Normaliser.to_json` writes


class TrainingRange(TypedDict):
    """The span of the training data, for telling what is out of distribution."""

    lowest: list[float]  # of each trait in `familiarity.py`
    highest: list[float]
    is_timed: bool  # false for endpoints, whose times say nothing
    longest_push: float  # metres
    farthest: float  # metres that a logged object has moved


class NextFrameNormalisation(TypedDict):
    inputs: StoredNormaliser
    input_names: list[str]  # by which fine-tuning matches inputs of data of another kind
    change_scale: list[float]  # an output of 1: in metres for the motion, and then in each joint feature's unit
    hidden: int  # cells
    layers: int


class Scales(TypedDict):
    """How the default network takes a push. `geometric/steps.py` explains its steps."""

    rollout_steps: int  # of a long push, from which the next few follow
    near: float  # metres, the gap within which the finger may move the object
    metres_per_step: float
    steps_per_second: float  # zero for endpoints
    motion: float  # metres in a step, for an output of 1
    carried: bool  # whether it corrects an object that moves with the pusher, and not one at rest
    delay: float  # seconds by which a carried object's log lags the pusher's
    turning: bool  # whether it reads the pusher's yaw
    bends: bool  # whether its pushers may have changed their heading, as only a logged one can
    tip_height: float | None  # metres above the object's origin, for logs in which that never varies
    place: list[float] | None  # on a real table: the x and y of the pushes' middle, and their deviation, in metres
    objects: list[list[str]]  # those with a code of their own: a digest of the shape, and a name or ""


class Ensemble(TypedDict):
    """A network's size, as flags or the amount of data have decided it."""

    hidden: int
    layers: int
    members: int


def cells_in_words(size: Ensemble | NextFrameNormalisation) -> str:
    return f"{size['layers']} layers of " * (size["layers"] > 1) + f"{size['hidden']} cells"


class Normalisation(TypedDict):
    frames: StoredNormaliser  # of `frame_features`
    familiar: TrainingRange
    controls: NotRequired[StoredNormaliser]  # of `control_features`, for the paper's network
    # For the default network:
    next: NotRequired[NextFrameNormalisation | None]  # None for data of endpoints
    scales: NotRequired[Scales]
    ensemble: NotRequired[Ensemble]
