"""What `inspect` says of objects, and of their physics."""

from collections import Counter

import numpy as np

from ...core.episodes import Episodes
from ...core.objects.descriptions import shape_from_json
from ...core.objects.rigid import RigidObject
from ...core.objects.shape import Shape
from ..tables import Table

_MM = 1000  # to a metre
_LONGEST_SHOWN = 300  # characters of JSON


class ObjectSummary:
    """Gathers a dataset's objects and their physics, a shard at a time."""

    def __init__(self) -> None:
        self._episodes_of_kind: Counter[str] = Counter()
        self._names: set[str] = set()
        self._spans: dict[str, tuple[float, float]] = {}  # the least and the most of each measure

    def add(self, shard: Episodes) -> None:
        if shard.shapes is not None:
            self._episodes_of_kind.update(shape.kind for shape in shard.shapes.each)
            self._measure("longest side, mm", _MM * shard.shapes.gather(lambda shape: _size_of(shape).max()))
        if shard.object is not None:
            self._names.update(name for name in shard.object.tolist() if name)
        self._measure("mass, kg", shard.mass)
        self._measure("friction", shard.friction)
        self._measure("finger friction", shard.finger_friction)
        if shard.finger_radius is not None:
            self._measure("finger radius, mm", _MM * shard.finger_radius)

    def tables(self) -> list[Table]:
        """One, or none for logs that say nothing of their objects."""
        rows = []
        if self._episodes_of_kind:
            counts = [f"{kind} {count:,}" for kind, count in self._episodes_of_kind.most_common()]
            rows.append(["episodes of each kind", ", ".join(counts)])
        if self._names:
            rows.append(["individual objects", f"{len(self._names):,}"])
        for name, span in self._spans.items():
            rows.append([name, " to ".join(dict.fromkeys(f"{end:.3g}" for end in span))])
        return [Table("Objects and physics", [], rows)] if rows else []

    def _measure(self, name: str, values: np.ndarray | None) -> None:
        """Widen the span to take in values (N,), of which the unknown ones are NaN."""
        if values is not None and not np.isnan(values).all():
            ends = np.append(values, self._spans.get(name, ()))
            self._spans[name] = np.nanmin(ends), np.nanmax(ends)


def setting_in_words(setting: str) -> str:
    """The setting as it is, unless it is the long JSON of a shape or an object. A mesh's runs to pages."""
    if len(setting) <= _LONGEST_SHOWN or not setting.startswith("{"):
        return setting
    try:
        shape = RigidObject.from_json(setting).shape if setting.startswith('{"shape"') else shape_from_json(setting)
    except (ValueError, LookupError, TypeError):
        return setting
    return f"a {shape.kind} of {' × '.join(f'{side:.0f}' for side in _MM * _size_of(shape))} mm"


def _size_of(shape: Shape) -> np.ndarray:
    """(3,), along its own axes, in metres."""
    return np.ptp(shape.vertices, axis=0)
