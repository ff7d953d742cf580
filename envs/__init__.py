"""The Gymnasium environments. Importing this registers them."""

try:
    import gymnasium
except ImportError as error:
    raise ImportError("affordlab.envs needs Gymnasium. Install it: pip install gymnasium") from error

gymnasium.register("affordlab/Push-v0", "affordlab.envs.push:PushEnv")
gymnasium.register("affordlab/ImaginedPush-v0", vector_entry_point="affordlab.envs.imagined:ImaginedPushEnv")
