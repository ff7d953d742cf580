"""Teach Stable-Baselines3's PPO to flip a polyflap, and compare it with random pushes.

pip install gymnasium stable-baselines3
python examples/train_sb3.py
"""

import gymnasium as gym
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

PUSH = "affordlab.envs:affordlab/Push-v0"


def successes(goal: str, agent: PPO | None, trials: int, **scene: str) -> int:
    """On seeds that the training never used. Without an agent, the pushes are random."""
    count = 0
    with gym.make(PUSH, goal=goal, **scene) as env:
        env.action_space.seed(0)
        for trial in range(trials):
            (observation, info) = env.reset(seed=10**6 + trial)
            done = False
            while not done:
                action = (
                    env.action_space.sample() if agent is None else agent.predict(observation, deterministic=True)[0]
                )
                observation, _, done, _, info = env.step(action)
            count += info["is_success"]
    return count


def main(goal: str = "flip", pushes: int = 3000, workers: int = 2, trials: int = 100, seed: int = 0) -> None:
    envs = make_vec_env(lambda: gym.make(PUSH, goal=goal), workers, seed, vec_env_cls=SubprocVecEnv)
    agent = PPO("MlpPolicy", envs, learning_rate=1e-3, n_steps=128, seed=seed, device="cpu").learn(pushes)
    envs.close()
    print(f"Of {trials} trials, PPO wins {successes(goal, agent, trials)} and chance {successes(goal, None, trials)}.")


if __name__ == "__main__":
    tyro.cli(main)
