"""The `normalisation` in a model's `config.json`: all that is measured on the training data before training."""

from typing import NotRequired, TypedDict

StoredNormaliser = dict[str, list[float]]  # what `Normaliser.to_json` writes


class TrainingRange(TypedDict):
    """The span of the training data, for telling what is out of distribution."""

    lowest: list[float]  # of each trait in `familiarity.py`
    highest: list[float]
    farthest: NotRequired[list[float]]  # (F,), in metres, that a logged object had moved by each frame


class InputNormalisation(TypedDict):
    """Of a `SequenceNetwork`'s inputs."""

    inputs: StoredNormaliser
    input_names: list[str]  # by which fine-tuning matches inputs of data of another kind


class NextFrameNormalisation(InputNormalisation):
    change_scale: list[float]  # an output of 1: in metres for the motion, and then in each joint feature's unit


class DirectNormalisation(InputNormalisation):
    motion_scale: float  # metres, for an output of 1
    carried: bool  # whether motions count from an object that moves with the pusher, and not from one at rest
    ensemble: list[int]  # the number of members, and the cells of each
    mirrored: NotRequired[bool]  # whether it also learns and predicts mirror images, as all of format version 1 do


class Normalisation(TypedDict):
    """What every model has."""

    frames: StoredNormaliser  # of `frame_features`
    familiar: TrainingRange


class PaperNormalisation(Normalisation):
    controls: StoredNormaliser  # of `control_features`


class DefaultNormalisation(Normalisation):
    next: NextFrameNormalisation | None  # None for data of endpoints
    rollout: DirectNormalisation | None  # None for rollouts with feedback, which need none
    paced: bool  # see `FeedbackPredictor`
