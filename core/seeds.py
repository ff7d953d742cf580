"""Random streams that do not depend on one another, or on the order in which they are used."""

import numpy as np


def make_rng(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """The random stream for one `purpose`, such as "noise", and one `number`, such as an episode's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number, *purpose.encode())))
