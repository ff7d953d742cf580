"""Which pushes are the context of which: those of the same object, and never the push itself or a repeat of it."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.pose import without_sign_flips
from ...datasets.repeats import first_of_each
from ...datasets.sources import Source, chunks_with_rows, pushes_of
from .examples import Examples, read_batch

ObjectKey = tuple[str, str]  # a digest of its shape, and its name; each is empty where it is unknown

_NOISY_FRICTION = 0.2  # its deviation over its mean, above that of any --noise
_SAME_PUSH = 0.006  # metres
_WITHOUT_CONTEXT = 0.2  # of the training examples
_USUAL_CONTEXT = 3  # pushes


def object_keys(episodes: Episodes) -> list[ObjectKey]:
    names = np.full(len(episodes), "") if episodes.object is None else episodes.object
    digests = np.full(len(episodes), "")
    if episodes.shapes is not None:
        each = [hashlib.sha256(shape.to_json().encode()).hexdigest()[:16] for shape in episodes.shapes.rows_of_each]
        digests = np.array(each)[episodes.shapes.shape_of]
    return list(zip(digests.tolist(), names.tolist(), strict=True))


def objects_of(source: Source) -> np.ndarray:
    """(N,), a number for each episode's object. Data that can give no context is refused."""
    keys = []
    physics = []
    for chunk in source.chunks():
        keys += object_keys(chunk)
        logged = (chunk.friction, chunk.finger_friction, chunk.mass, chunk.centre)
        physics.append(np.column_stack([np.zeros(len(chunk)) if values is None else values for values in logged]))
    if not all(name for _, name in keys):
        raise AffordlabError(
            "--context reads earlier pushes of the same object, and this data does not name its objects. "
            "Simulate it with --pushes-per-object, or give it a column `object`."
        )
    numbers: dict[ObjectKey, int] = {}
    objects = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    distinct_pushes = np.unique(np.column_stack([objects, first_of_each(pushes_of(source))]), axis=0)
    if len(distinct_pushes) == len(numbers):
        raise AffordlabError(
            "--context reads earlier pushes of the same object, and this data has only one push for each object. "
            "Collect it with --pushes-per-object, or leave --context out."
        )
    _require_one_physics(keys, objects, source.group, np.concatenate(physics))
    return objects


def _require_one_physics(keys: list[ObjectKey], objects: np.ndarray, groups: np.ndarray, physics: np.ndarray) -> None:
    """Merged datasets may give one name to several objects. The first column of `physics` is the table's friction."""
    by_object = pd.DataFrame(physics).groupby(objects)
    variation = (by_object.std() / by_object.mean().abs().clip(lower=1e-3)).to_numpy()
    differs = (variation[:, 0] > _NOISY_FRICTION) | (variation[:, 1:] > 1e-3).any(axis=1)
    differs &= pd.Series(groups).groupby(objects).nunique().to_numpy() > 1  # merging keeps their groups apart
    if differs.any():
        _, name = keys[np.flatnonzero(differs[objects])[0]]
        raise AffordlabError(
            f"The pushes of '{name}' differ in their physics, so they are of several objects, which --context would "
            "mix. Collect each part with --pushes-per-object, which names its objects apart."
        )


def shown_and_scored(source: Source, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Which episodes (N,) are among the first `count` of their object, and which are left without their repeats."""
    objects = objects_of(source)
    order = objects.argsort(kind="stable")
    is_shown = order.argsort() - np.searchsorted(objects[order], objects) < count
    pushes = objects * len(objects) + first_of_each(pushes_of(source))
    is_scored = ~np.isin(pushes, pushes[is_shown])
    if not is_scored.any():
        raise AffordlabError(
            f"--context is {count}, but no object has more than {count} distinct push{'es' * (count > 1)}, so none "
            "would be left to score. Ask for fewer."
        )
    return is_shown, is_scored


class Context:
    """The evidence of each object's latest pushes. A push is known by numbers that are close for its repeats."""

    def __init__(self, most: int) -> None:
        self._most = most
        # One more than is read, which stands in where a push may not read itself.
        self._by_object: dict[ObjectKey, deque[tuple[np.ndarray, np.ndarray]]] = defaultdict(
            partial(deque, maxlen=most + 1)
        )

    def add(self, key: ObjectKey, push: np.ndarray, evidence: np.ndarray) -> None:
        """A plain miss has no evidence, and takes no place. Nor does a repeat of a push that is held."""
        held = self._by_object[key]
        if evidence.any() and not any(_are_alike(earlier, push) for earlier, _ in held):
            held.append((push, evidence))

    def evidence_for(self, key: ObjectKey, push: np.ndarray) -> np.ndarray | int:
        """The sum over the other pushes of this object; 0 if there are none."""
        others = [evidence for earlier, evidence in self._by_object.get(key, ()) if not _are_alike(earlier, push)]
        return sum(others[-self._most :])

    def remember(self, episodes: Episodes, evidence: np.ndarray) -> None:
        for entry in zip(object_keys(episodes), _push_keys(episodes), evidence, strict=True):
            self.add(*entry)

    def recall(self, episodes: Episodes) -> list[np.ndarray | int]:
        """`evidence_for` each episode, from those that it was given to `remember`."""
        keys = object_keys(episodes)
        named = {key: self._named(key) for key in set(keys)}
        return [self.evidence_for(named[key], push) for key, push in zip(keys, _push_keys(episodes), strict=True)]

    def _named(self, key: ObjectKey) -> ObjectKey:
        """An object without a name, on either side, is taken for the one of its shape, if there is only one."""
        if key[1]:
            return key if key in self._by_object else (key[0], "")
        alike = [known for known in self._by_object if known[0] == key[0]]
        return alike[0] if len(alike) == 1 else key


def with_earlier_evidence(
    source: Source, most: int, evidence_of: Callable[[Episodes], np.ndarray]
) -> Iterator[Episodes]:
    """Its chunks, in which each episode has the evidence of up to `most` of its object's before it."""
    context = Context(most)
    for chunk, pushes in chunks_with_rows(source, first_of_each(pushes_of(source))):
        own_evidence = evidence_of(chunk)
        evidence = np.zeros_like(own_evidence)
        for row, (key, push) in enumerate(zip(object_keys(chunk), pushes[:, None], strict=True)):
            evidence[row] = context.evidence_for(key, push)
            context.add(key, push, own_evidence[row])
        yield replace(chunk, evidence=evidence)


def _push_keys(episodes: Episodes) -> np.ndarray:
    """(N, 13): where the object lies, and where the pusher starts and ends."""
    path = episodes.pusher_path()
    return np.hstack([without_sign_flips(episodes.pose[:, :1])[:, 0], path[:, 0], path[:, -1]])


def _are_alike(push: np.ndarray, other: np.ndarray) -> bool:
    return np.abs(push - other).max() < _SAME_PUSH


class TrainingContext:
    """For M training examples, the other pushes of their objects. Each step draws a few of those afresh."""

    def __init__(self, glimpses: Examples, objects: np.ndarray, pushes: np.ndarray, most: int) -> None:
        """
        Args:
            glimpses: Of each example, in both hands.
            objects: (M,), numbers. Only examples with the same one are each other's context.
            pushes: (M,), numbers, which repeats share.
            most: Pushes in a context.
        """
        self.glimpses = glimpses
        self.most = most
        self._pushes = pushes
        shuffled = np.random.default_rng(0).permutation(len(objects))
        self._order = shuffled[objects[shuffled].argsort(kind="stable")]  # an object's examples lie together
        self._first = np.searchsorted(objects[self._order], objects)
        self._size = np.bincount(objects)[objects]
        self._place = self._order.argsort() - self._first

    def draw(self, rows: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """`counts` (B,) other examples for each of the `rows` (B,), in a row; and whether each may be read."""
        spare = np.maximum(self._size[rows] - 1 - counts, 0)
        within = np.concatenate([np.arange(count) for count in counts])
        ahead = 1 + rng.integers(spare + 1).repeat(counts) + within
        rows = rows.repeat(counts)
        others = self._order[self._first[rows] + (self._place[rows] + ahead) % self._size[rows]]
        return others, (ahead < self._size[rows]) & (self._pushes[others] != self._pushes[rows])


def read_context(contexts: Sequence[TrainingContext], rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """For the `rows` (G, B) of G networks, P pushes of context in all, as many for each network.

    Returns their glimpses in one hand (P, glimpses, columns), whether each may be read (P,), and whose each is (P,).
    """
    counts = np.minimum(rng.geometric(1 / _USUAL_CONTEXT, rows.shape[1]), contexts[0].most)
    counts[1:] *= rng.random(len(counts) - 1) >= _WITHOUT_CONTEXT  # the first has some, so that the reader is in use
    drawn = [own.draw(each, counts, rng) for own, each in zip(contexts, rows, strict=True)]
    others, may_be_read = zip(*drawn, strict=True)
    (glimpses,) = read_batch([own.glimpses for own in contexts], np.array(others))
    hands = rng.integers(glimpses.shape[1], size=len(glimpses))
    owners = np.arange(rows.size).repeat(np.tile(counts, len(rows)))
    return [glimpses[np.arange(len(glimpses)), hands], np.concatenate(may_be_read), owners]
