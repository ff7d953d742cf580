"""The two sets of pushes that a command is drawn from."""

import numpy as np

from ...core.command import Command
from .scene import Scene

START_DISTANCE = 0.09
LENGTH = 0.2
HEADING_SPREAD = np.radians(30)


def draw_command(scene: Scene, rng: np.random.Generator) -> Command:
    if scene.config.actions == "continuous":
        inward, aside = rng.uniform(-np.pi, np.pi), 0.0
        height, duration = rng.uniform(0.015, 0.1), rng.uniform(1.0, 1.8)
    else:
        inward, aside = rng.choice([0.0, np.pi]), rng.choice([-0.06, 0.0, 0.06])
        height, duration = rng.choice([0.01, 0.06, 0.09]), rng.choice([1.0, 1.4, 1.8])
    x, y = scene.centre[:2] - START_DISTANCE * np.array([np.cos(inward), np.sin(inward)])
    heading = inward + rng.uniform(-HEADING_SPREAD, HEADING_SPREAD)
    heading = (heading + np.pi) % (2 * np.pi) - np.pi
    return Command(*map(float, (x, y + aside, height, heading, LENGTH, duration)))
