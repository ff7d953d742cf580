"""The records that runs of pushing store as JSON: the parts of `metrics.json`, and an exploration's `trial.json`."""

from typing import Any, NotRequired, TypedDict


class Summary(TypedDict):
    """One metric of one predictor, over the test episodes."""

    mean: float
    standard_error: float | None  # None with a single group
    by_fold: list[float]
    by_seed: NotRequired[list[float]]  # where there are several, of which the rest is the mean
    seed_deviation: NotRequired[float]  # the standard deviation of those


PredictorScores = dict[str, dict[str, Summary]]  # by predictor, and then by metric


class Difference(TypedDict):
    """Between two errors, in mm. For a setting, its final error less the first setting's."""

    mean: float
    interval: list[float]  # at 95%, for all the comparisons together
    p_value: float  # likewise
    p_uncorrected: float  # for this comparison alone


class ComparedSetting(TypedDict):
    """A row of a "comparison"."""

    name: str
    flags: dict[str, Any]  # those that vary
    seeds: int
    diverged: bool
    scores: dict[str, dict[str, Summary]]  # by mode, and then by metric
    difference: Difference | None


class Confusion(TypedDict):
    outcomes: list[str]
    counts: list[list[int]]  # a row for each true outcome


class Epochs(TypedDict):
    """Of one network, in each fold."""

    trained: list[int]
    kept: list[int]


class ReliabilityMetrics(TypedDict):
    """The "certainty" of a cross-validation or an evaluation. Coverage is the share of errors inside the radius."""

    pushes: int  # on which the radius is judged
    unfamiliar: int  # pushes out of distribution
    coverage: float  # at the last frame
    mean_radius_mm: float
    constant_radius_mm: float  # that would cover as many
    coverage_by_frame: list[float]
    coverage_by_radius: list[list[float]]  # for each bin: the mean radius in mm, the coverage, and the pushes
    brier: NotRequired[dict[str, float]]  # of the "model", and of the best "constant"
    # By outcome, for each bin: the mean probability, the frequency, and the pushes.
    frequency_by_probability: NotRequired[dict[str, list[list[float]]]]


class MapMetrics(TypedDict):
    pushes: int
    agreement: float  # the share of them on which the model and the simulator agree
    commonest_share: float  # of the simulator's commonest outcome
    counts: list[list[int]]  # a row for each of the simulator's outcomes


class MethodMetrics(TypedDict):
    """Of one way to choose pushes, in a plan."""

    trials: int
    successes: int
    interval: list[float]  # Wilson's, at 95%, of the success rate
    mean_pushes: float
    longest_seconds: float  # to choose a push


class PlanningMetrics(TypedDict):
    methods: dict[str, MethodMetrics]


class CategoryMetrics(TypedDict):
    pushes: dict[str, int]  # by category
    outcomes: NotRequired[dict[str, dict[str, int]]]  # by category, and then by outcome
    adjusted_mutual_information: NotRequired[dict[str, float]]  # with the outcomes, of the "machine" and "k-means"


class OverSeeds(TypedDict):
    mean: float
    deviation: float | None  # None with a single seed
    interval: NotRequired[list[float] | None]  # of the mean, at 95%; version 0.1 gave none
    by_seed: list[float]


class MatchToRandom(TypedDict):
    """After how many pushes a drive reaches random's final error. A count of None means never."""

    error_mm: float
    pushes: int | None  # of the mean curve
    interval: list[int | None] | None  # at 95%; None with a single seed
    by_seed: list[int | None]


class DriveMetrics(TypedDict):
    seeds: list[int]
    pushes: int
    first_error_mm: OverSeeds
    final_error_mm: OverSeeds
    area_mm: NotRequired[OverSeeds]  # under the curve, over the pushes: its mean height. Version 0.1 gave none.
    area_pushes: NotRequired[int]  # up to which that is taken, which all the drives of its test set have made
    outcome_shares: dict[str, float]
    to_match_random: NotRequired[MatchToRandom]
    share_in_noise: NotRequired[OverSeeds]


class DrivePair(TypedDict):
    """The area under one drive's curve less that under another's, paired by seed."""

    drive: str
    against: str
    seeds: int
    difference: Difference


class ProbingPoint(TypedDict):
    """Means over the objects, after some number of probing pushes."""

    error_mm: float
    standard_error: float | None  # None for a single object
    radius_mm: NotRequired[float]
    centre_error_mm: NotRequired[float]  # of what is read from the belief
    friction_error: NotRequired[float]


class ProbingMetrics(TypedDict):
    curves: dict[str, list[ProbingPoint]]  # by method, from 0 probes on
    chosen_less_random: list[Difference | None]  # from 1 probe on
    no_motion_mm: float


# Where a push meets the object's Unfolding: x and y in metres, and the sheet's number. None is a miss.
Spot = list[float] | None


class TrialRecord(TypedDict):
    """One drive's finished exploration with one seed."""

    drive: str
    drive_version: str | None  # None for a built-in drive
    teacher_version: str | None
    seed: int
    pushes: list[int]  # after which the learner was tested
    error_mm: list[float]  # on the test set, at each of those
    state: dict[str, Any]  # whatever Drive.describe gave
    polyflap: str | None  # the JSON of the shape, of whatever kind, if there was only one
    # For each push:
    outcome: list[str]
    in_noise: list[bool]
    touched: list[Spot]  # empty without one shape
