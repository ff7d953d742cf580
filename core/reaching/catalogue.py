"""Sticks, hooks and claws. Their sizes are continuous, so no tool is drawn twice."""

import numpy as np

KINDS = ("stick", "hook", "claw")


def kinds_in(scenario: str) -> tuple[str, ...]:
    """The kinds of tool in a scenario's toolkits. Claws appear only in H."""
    return KINDS if scenario == "H" else KINDS[:2]


def draw_tool(kind: str, random: np.random.Generator) -> np.ndarray:
    """An outline (corners, 2) in metres, with its handle along y and its arm to either side."""
    # Sizes are drawn in centimetres.
    length = random.uniform(12, 40)
    width = random.uniform(2, 6)
    inner = length - width
    if kind == "stick":
        head = [(width, length)]
    elif kind == "hook":
        arm = random.uniform(width + 3, 20)
        head = [(width, inner), (arm, inner), (arm, length)]
    else:
        arm = random.uniform(2 * width + 3, 20)
        tip = length - min(random.uniform(width + 3, 16), length)
        head = [(width, inner), (arm - width, inner), (arm - width, tip), (arm, tip), (arm, length)]
    return np.array([(0, 0), (width, 0), *head, (0, length)]) * [random.choice([-0.01, 0.01]), 0.01]


def dimensions(outline: np.ndarray) -> tuple[float, float, float]:
    """The length, width and hook of a stick or hook in any pose. The hook is how far the shorter leg stands out."""
    width, *_, arm, handle = np.linalg.norm(np.roll(outline, -1, axis=0) - outline, axis=1).tolist()
    return max(handle, arm), width, max(min(handle, arm) - width, 0.0)
