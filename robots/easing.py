"""Finding the link or the joint that keeps an arm from a task, by trying the task on easier arms."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .arm import Arm


def less_and_less_eased(arm: Arm) -> Iterator[tuple[Arm, str]]:
    """The arm without shapes or limits, which it then gets back one by one, each with the words that blame it.

    The narrowest limits come last, as the likeliest to be wrong.
    """
    middle = (arm.lower + arm.upper) / 2
    free = replace(arm, lower=middle - 2 * np.pi, upper=middle + 2 * np.pi, max_speed=np.full_like(middle, np.inf))
    has_box = np.zeros(len(arm.box_links), dtype=bool)
    yield (
        replace(free, boxes=arm.boxes.where(has_box)),
        f"Its joints {arm.joint_names[0]} to {arm.joint_names[-1]} could not, whatever their limits. They reach "
        f"{arm.reach:.2f} m, and the first is {arm.origins[0, 2, 3]:.2f} m above the table. Check --tip, their axes, "
        "and that the URDF is in metres with z up.",
    )
    for link in dict.fromkeys(arm.box_links):
        has_box |= np.array(arm.box_links) == link
        yield (
            replace(free, boxes=arm.boxes.where(has_box)),
            f"Its link {link} is in the way: it would hit the table or what is pushed. Shrink or remove its shapes.",
        )
    for joint in np.argsort(-arm.max_speed):
        free = replace(free, max_speed=_restored(free.max_speed, arm.max_speed, joint))
        yield (
            free,
            f"Its joint {arm.joint_names[joint]} is too slow, at {arm.max_speed[joint]:g} rad/s. Check that limit.",
        )
    for joint in np.argsort(arm.lower - arm.upper):
        lower = _restored(free.lower, arm.lower, joint)
        upper = _restored(free.upper, arm.upper, joint)
        free = replace(free, lower=lower, upper=upper)
        yield (
            free,
            f"Its joint {arm.joint_names[joint]} is stopped by its limits, {lower[joint]:g} to {upper[joint]:g} rad. "
            "Check them, and --tip.",
        )


def _restored(eased: np.ndarray, limits: np.ndarray, joint: int) -> np.ndarray:
    return np.where(np.arange(len(limits)) == joint, limits, eased)
