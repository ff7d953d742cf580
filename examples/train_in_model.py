"""Teach Stable-Baselines3's PPO inside the world model `general`, and test it in the simulator.

pip install gymnasium stable-baselines3
python examples/train_in_model.py
"""

from typing import Any

import gymnasium as gym
import numpy as np
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv
from train_sb3 import successes

IMAGINED = "affordlab.envs:affordlab/ImaginedPush-v0"
ENVIRONMENTS = 256


class ForStableBaselines(VecEnv):
    """Stable-Baselines3 has its own interface for vector environments."""

    def __init__(self, envs: gym.vector.VectorEnv, seed: int) -> None:
        self._envs = envs
        self._seed = seed
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        return self._envs.reset(seed=self._seed)[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        observations, rewards, terminated, _, _ = self._envs.step(self._actions)
        return observations, rewards, terminated, [{} for _ in range(self.num_envs)]

    def close(self) -> None:
        self._envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._envs, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._envs, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any) -> list[Any]:
        return [getattr(self._envs, method_name)(*arguments, **keywords)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs


def imagined_successes(envs: gym.vector.VectorEnv, agent: PPO) -> int:
    """In the first episode of each environment."""
    observations, _ = envs.reset(seed=10**6)
    is_playing = np.ones(envs.num_envs, dtype=bool)
    count = 0
    while is_playing.any():
        observations, _, terminated, _, infos = envs.step(agent.predict(observations, deterministic=True)[0])
        if terminated.any():
            count += infos["final_info"]["is_success"][is_playing & terminated].sum()
        is_playing &= ~terminated
    return int(count)


def main(goal: str = "flip", object: str = "random", pushes: int = 30_000, trials: int = 200, seed: int = 0) -> None:
    scene = {"object": object, "start": "fixed"}
    envs = ForStableBaselines(gym.make_vec(IMAGINED, ENVIRONMENTS, goal=goal, **scene), seed)
    agent = PPO("MlpPolicy", envs, learning_rate=1e-3, n_steps=4, batch_size=256, seed=seed, device="cpu").learn(pushes)
    in_model = imagined_successes(gym.make_vec(IMAGINED, trials, goal=goal, **scene), agent)
    in_simulator = successes(goal, agent, trials, **scene)
    by_chance = successes(goal, None, trials, **scene)
    print(f"Of {trials} trials, PPO wins {in_model} in the model and {in_simulator} in the simulator.")
    print(f"Chance wins {by_chance} there.")


if __name__ == "__main__":
    tyro.cli(main)
