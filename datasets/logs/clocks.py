"""The streams' times: whether they can be seconds, in what order they run, and how they line up."""

import numpy as np

from ...core.errors import AffordlabError
from ..formats.units import FACTORS
from .streams import Recording, Stream

_SLOWEST_ASSUMED = 1.0  # seconds between rows, where no unit was given
_SLOWEST = 1000.0  # in any unit
_FASTEST = 2e-6
_MOST_REPEATS = 0.7  # of the times; a logger that outruns its tracker repeats fewer
_FEWEST_TO_JUDGE = 20
_LATEST = 0.1  # seconds by which a message may arrive late
_LATEST_ROWS = 5  # or rows, if that is longer


def align(recording: Recording) -> None:
    """Bring every stream to the object's clock, or refuse."""
    streams = {name: stream for name, stream in recording.streams.items() if len(stream)}
    for stream in streams.values():
        _require_seconds(stream, recording)
    for name, _, amount in (pair.partition("=") for pair in recording.format.offset):
        if name not in recording.streams:
            raise AffordlabError(f"--offset names the {name}, which {recording.layouts[0].table.path} lacks.")
        if {name, "object"} <= streams.keys():
            lead = streams["object"].began - streams[name].began
            streams[name].offset = lead if amount == "start" else float(amount)
            streams[name].time += streams[name].offset
    for name, stream in streams.items() if "object" in streams else ():
        spans = [(own.time.min(), own.time.max()) for own in (streams["object"], stream)]
        if max(start for start, _ in spans) > min(end for _, end in spans):
            (start, end), (own_start, own_end) = spans
            raise AffordlabError(
                f"The clocks do not overlap: the object's in {streams['object'].table.where} runs from {start:.3f} to "
                f"{end:.3f} s, and that of the {name} in {stream.table.where} from {own_start:.3f} to {own_end:.3f} s. "
                f"Give the seconds to add, as in --offset {name}={start - own_start + stream.offset:.3f}, or "
                f"--offset {name}=start if both began together."
            )


def in_order(stream: Stream, episode: np.ndarray) -> np.ndarray:
    """An episode's row numbers by rising time. Messages may be a little late, but a clock must not restart."""
    time = stream.time if len(episode) == len(stream) else stream.time[episode]
    if (time[1:] > time[:-1]).all():
        return episode
    steps = np.diff(time)
    if (steps < 0).any():
        lateness = np.maximum.accumulate(time) - time
        allowed = min(max(_LATEST, _LATEST_ROWS * float(np.median(np.abs(steps)))), np.ptp(time) / 4)
        if lateness.max() > allowed:
            row = (lateness > allowed).argmax()
            raise AffordlabError(
                f"Time runs backwards in {stream.table.where}, line {stream.read(episode[[row]]).lines[0]}, by "
                f"{lateness[row]:.6g} s. Sort the rows or, if a new push starts there, add an episode column."
            )
        order = np.argsort(time, kind="stable")
        episode = episode[order]
        steps = np.diff(time[order])
    if len(episode) >= _FEWEST_TO_JUDGE and (steps == 0).mean() > _MOST_REPEATS:
        raise AffordlabError(
            f"From {stream.table.where}, line {stream.read(episode[:1]).lines[0]}, {(steps == 0).mean():.0%} of the "
            "rows have the time of the row before. Save the times with more decimals."
        )
    repeated = episode[1:][steps == 0]
    for some in np.array_split(repeated, len(repeated) // 100_000 + 1):
        stream.drop(stream.read(some).lines, "same time as the row before")
    return episode[np.r_[True, steps > 0]]


def _require_seconds(stream: Stream, recording: Recording) -> None:
    steps = np.diff(np.unique(stream.time[:10_000]))
    # Whole seconds with many rows each lack decimals, which is another fault.
    if recording.format.endpoints or len(steps) < max(4, 0.3 * min(len(stream), 10_000) * (not stream.keys)):
        return
    interval = float(np.median(steps))
    rate = recording.format.rate
    if (
        rate
        and stream.name == "object"
        and all(own.has_times for own in recording.layouts)
        and not 0.5 < rate * interval < 2
    ):
        raise AffordlabError(
            f"{stream.table.where} has times {interval:g} s apart, but --rate is {rate:g}. Leave it out or, if that "
            "column is no time, name it with --map."
        )
    slowest = _SLOWEST_ASSUMED if "time" in recording.units.assumed and stream.name == "object" else _SLOWEST
    if interval >= slowest:
        likely = next((unit for unit in ("ms", "us") if interval * FACTORS["time"][unit] < 0.25), "ns")
        raise AffordlabError(
            f"{stream.table.where} has {interval:g} s between its rows, which no push has. Its times are likely in "
            f"{likely}: pass --time-unit {likely}. If they are frame numbers, pass --map frame=NAME and --rate; if "
            "they are seconds, --time-unit s."
        )
    if interval < _FASTEST and len(stream) > _FEWEST_TO_JUDGE and not stream.keys:
        raise AffordlabError(f"{stream.table.where} has {interval:g} s between its rows. Check --time-unit.")
