"""Push-T, from play alone: explore the unchanged gym-pusht as a robot, and then plan with what was learned.

pip install gym-pusht
python examples/push_t.py [--pushes 40] [--episodes 200] [--seed 0]
"""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import shapely
import tyro
from scipy.spatial.transform import Rotation

import affordlab

# What we are told of the world, in its pixels.
OUTLINE = [(-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30)]
FINGER_RADIUS = 15
SIDE = 512
GOAL = (256, 256, np.pi / 4)
STIFFNESS = 100  # of the finger's controller, which runs 10 times in a step of 0.1 s
DAMPING = 20

UNIT = 0.001  # metres in a pixel
TOLERANCE = 1.5  # pixels; about what covers 95% of the goal
FINE_STRIDE = 3  # pixels, in play
FAST_STRIDE = 60
PLAY_START = [256, 60, 256, 200, 0]
FIRST_TEST_SEED = 100_000


class EpisodeOverError(Exception):
    pass


class PushT(affordlab.PlanarRobot):
    def __init__(self) -> None:
        super().__init__(OUTLINE, FINGER_RADIUS, UNIT, bounds=(0, 0, SIDE, SIDE))
        self.env = gym.make("gym_pusht:gym_pusht/PushT-v0", obs_type="state")

    def reset(self, seed: int | None = None) -> None:
        """For play, in the middle. With a seed, for an episode by gym-pusht's own rules."""
        self.is_playing = seed is None
        self.stride = FINE_STRIDE if self.is_playing else FAST_STRIDE
        self.state, _ = self.env.reset(seed=seed, options={"reset_to_state": PLAY_START} if self.is_playing else None)
        self.steps = 0
        self.has_won = False

    def observe(self) -> np.ndarray:
        return self.state

    def move(self, x: float, y: float) -> None:
        """In the fewest steps whose actions all lie within the action space."""
        start = self.state[:2]
        for steps in range(2, 20):
            actions = start + np.outer(actions_for(steps), [x, y] - start)
            if actions.min() >= 0 and actions.max() <= SIDE:
                break
        for action in actions.clip(0, SIDE):
            self.state, _, self.has_won, is_out_of_time, _ = self.env.step(action)
            self.steps += 1
            if not self.is_playing and (self.has_won or is_out_of_time):
                raise EpisodeOverError


@cache
def actions_for(steps: int) -> np.ndarray:
    """The actions, nearest to an even ramp, that take the finger from rest at 0 to rest at 1 in so many steps."""
    position = np.zeros(steps)  # each as a linear function of the actions
    speed = np.zeros(steps)
    for action in np.eye(steps).repeat(10, axis=0):
        speed += 0.01 * (STIFFNESS * (action - position) - DAMPING * speed)
        position += 0.01 * speed
    ramp = np.minimum(np.arange(1, steps + 1) / max(steps - 3, 1), 1)
    ending = np.array([position, speed])
    return ramp + np.linalg.pinv(ending) @ ([1, 0] - ending @ ramp)


class Formula:
    """Nothing learned: a frictionless finger, and a body of even density that gives way along the contact's normal."""

    def fit(self, episodes: affordlab.Episodes) -> None:
        pass

    def roll_out(self, opening: affordlab.Episodes) -> np.ndarray:
        shape = opening.shapes.common
        own_centre = shape.centre_of_mass * [1, 1, 0]
        outline = shapely.Polygon(UNIT * np.array(OUTLINE) - own_centre[:2])
        gyration_squared = shape.moments.covariance.diagonal()[:2].sum()
        turn = Rotation.from_quat(opening.pose[:, 0, 3:])
        centre = opening.pose[:, 0, :3] + turn.apply(own_centre)
        poses = []
        for tip in opening.pusher_path().swapaxes(0, 1):
            finger = turn.inv().apply(tip - centre) * [1, 1, 0]
            lines = shapely.shortest_line(outline.exterior, shapely.points(finger[:, :2]))
            lever = np.pad(shapely.get_coordinates(lines)[::2], ((0, 0), (0, 1)))
            distance = np.linalg.norm(lever - finger, axis=1, keepdims=True)
            normal = (lever - finger) / distance
            moment = np.cross(lever, normal)
            depth = np.maximum(UNIT * FINGER_RADIUS - distance, 0)
            shift = depth / (1 + moment[:, 2:] ** 2 / gyration_squared)
            centre = centre + turn.apply(shift * normal)
            turn = Rotation.from_rotvec(shift * moment / gyration_squared) * turn
            poses.append(np.hstack([centre - turn.apply(own_centre), turn.as_quat()]))
        return np.stack(poses, axis=1)


Policy = Callable[[np.ndarray], list[affordlab.Command]]  # from the T's pose to pushes, the best first


def planning_with(model: affordlab.Model, robot: PushT, seed: int) -> Policy:
    planner = affordlab.PlanarPlanner(model, robot.shape, seed=seed)
    return lambda pose: planner.ranked(pose, robot.pose_of(*GOAL), UNIT * TOLERANCE)


def at_random(robot: PushT, seed: int) -> Policy:
    """From any side towards the T's middle, give or take 30°, and of any length."""
    rng = np.random.default_rng(seed)

    def policy(pose: np.ndarray) -> list[affordlab.Command]:
        middle = pose[:3] + Rotation.from_quat(pose[3:]).apply(robot.shape.centre_of_mass)
        commands = []
        for side, aim, length in rng.uniform([-np.pi, -np.pi / 6, 0.02], [np.pi, np.pi / 6, 0.2], (50, 3)):
            x, y = middle[:2] - 0.11 * np.array([np.cos(side), np.sin(side)])
            commands.append(affordlab.Command(x, y, middle[2], side + aim, length, duration=1.4))
        return commands

    return policy


def episodes_of(policy: Policy, robot: PushT, count: int, seed: int) -> Iterator[tuple[bool, int]]:
    """Whether each was won, and its steps. One that is lost counts all that it had."""
    for episode in range(count):
        robot.reset(FIRST_TEST_SEED * (seed + 1) + episode)
        with contextlib.suppress(EpisodeOverError):
            while push_best(policy(robot.look()[1]), robot):
                pass
        yield robot.has_won, robot.steps if robot.has_won else robot.env.spec.max_episode_steps


def push_best(commands: list[affordlab.Command], robot: PushT) -> bool:
    """Whether the finger could make any."""
    for command in commands:
        with contextlib.suppress(affordlab.UnreachableError):
            robot.execute(command)
            return True
    return False


def report(name: str, results: Iterator[tuple[bool, int]]) -> None:
    has_won, steps = np.array(list(results)).T
    spread = steps.std() / len(steps) ** 0.5
    in_steps = f"median {np.median(steps):.0f} steps, mean {steps.mean():.1f} ± {spread:.1f}"
    print(f"{name}: {in_steps}; success rate {has_won.mean():.1%}")


def main(pushes: int = 40, episodes: int = 200, seed: int = 0) -> None:
    robot = PushT()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "play")
        # One more push is made, which is only scored.
        loop = affordlab.ExploreConfig(pushes, steps=500, test_pushes=1)
        learner = affordlab.LearnerConfig(members=3, rollout_steps=12)
        affordlab.explore(run, ["curiosity"], loop, scene=robot.scene, seed=seed, robot=robot, learner=learner)
        trial = run / f"drives/curiosity/seed-{seed}"
        learned = affordlab.load_model(trial / "model")
        formula = affordlab.train(trial / "pushes", Path(scratch, "formula"), Formula(), workers=1)

    report("Random pushes", episodes_of(at_random(robot, seed), robot, episodes, seed))
    report("The formula", episodes_of(planning_with(formula, robot, seed), robot, episodes, seed))
    report(f"Learned from {pushes} pushes", episodes_of(planning_with(learned, robot, seed), robot, episodes, seed))


if __name__ == "__main__":
    tyro.cli(main)
