"""Writes tiny examples of all that users store, and what they predict, into one archive.

Run it once for each release, with that release installed:  python write_examples.py version-1.tar.xz
"""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import affordlab
from affordlab.learners.weights import read_tensors, write_tensors

PUSH_MODELS = {
    "direct": "collected",
    "feedback": "varied",
    "paper": "collected",
    "logged": "imported",
    "crossval/folds/0": "collected",
    "explore/drives/curiosity/seed-0/model": "collected",
}
PREDICTED_EPISODES = 6
DISTINCT_WEIGHTS = 1009


def write_log(path):
    """Eight made-up planar pushes, in which the object lags behind the pusher."""
    rng = np.random.default_rng(0)
    time = np.arange(40) / 20
    pushes = []
    for episode in range(8):
        start = rng.uniform(0.3, 0.5, 2)
        way = rng.normal(0, 0.03, 2) * time[:, None]
        tip, position = start + way, start + 0.02 + 0.7 * way
        columns = {"episode": episode, "time": time, "object_x": position[:, 0], "object_y": position[:, 1]}
        pushes.append(pd.DataFrame(columns | {"object_yaw": 3 * way[:, 0], "tip_x": tip[:, 0], "tip_y": tip[:, 1]}))
    pd.concat(pushes).to_csv(path, index=False, float_format="%.5f")


def write_pushing():
    affordlab.collect("collected", 24, workers=1)
    affordlab.collect("varied", 12, affordlab.SceneConfig(polyflap="random", start="random"), workers=1)
    write_log("log.csv")
    affordlab.import_logs("imported", ["log.csv"])
    affordlab.export(affordlab.collect("few", 3, seed=1, workers=1), "few.csv")
    brief = affordlab.LearnerConfig(epochs=20)
    affordlab.train("collected", "direct", brief, workers=1)
    affordlab.train("varied", "feedback", brief, workers=1)
    affordlab.train("collected", "paper", affordlab.LearnerConfig("paper", epochs=20), workers=1)
    affordlab.train("imported", "logged", brief, workers=1)
    affordlab.crossval("collected", "crossval", 2, brief, workers=1)
    affordlab.explore("explore", ["curiosity"], affordlab.ExploreConfig(pushes=25, steps=20, test_pushes=5), workers=1)


def make_compressible(path):
    """Repeat each tensor's first values throughout, so that megabytes of weights pack into a few kB."""
    tensors, notes = read_tensors(path)
    for name, tensor in tensors.items():
        tensors[name] = tensor.flatten()[np.arange(tensor.numel()) % DISTINCT_WEIGHTS].reshape(tensor.shape)
    write_tensors(path, tensors, **notes)


def write_tools():
    affordlab.generate_tools("reaching", 104, workers=1)
    for network in ("default", "paper"):
        learner = affordlab.ToolLearnerConfig(network, pretraining_steps=2, steps=2)
        affordlab.train_tools("reaching", f"tools-{network}", learner, workers=1)
        for path in Path(f"tools-{network}").glob("*.safetensors"):
            make_compressible(path)
    Path("wall.toml").write_text("target = [0.07, 0.2]\nobstacles = [[0, 0.1, 0.32, 0.16]]\n")
    toolkit = Image.new("RGB", (64, 64))
    toolkit.paste("orange", (30, 20, 33, 35))
    toolkit.save("stick.png")
    affordlab.imagine_tools(["wall.toml"], ["stick.png"], "imagined", films=False)


def predictions():
    """What each stored thing holds or predicts, by name. The tests call this too."""
    arrays = {}
    for name in ("collected", "varied", "imported"):
        episodes = affordlab.PushDataset(name).load()
        arrays |= {f"{name} {field}": own for field, own in vars(episodes).items() if isinstance(own, np.ndarray)}
    for name, data in PUSH_MODELS.items():
        model, episodes = affordlab.load_model(name), affordlab.PushDataset(data).load()[:PREDICTED_EPISODES]
        rollout = model.roll_out(episodes)
        arrays[f"{name} rollout"] = rollout.pose
        arrays[f"{name} next"] = model.predict_next(episodes).pose
        arrays[f"{name} radius"] = rollout.radius
        if rollout.probability is not None:
            arrays[f"{name} probability"] = rollout.probability
    instances = affordlab.ReachingDataset("reaching").instances("validation")
    arrays |= {f"reaching {field}": getattr(instances, field) for field in ("tasks", "toolkits", "masks", "feasible")}
    for name in ("tools-default", "tools-paper"):
        model = affordlab.load_tool_model(name)
        tools = model.encode_toolkits(model.as_input(instances.toolkits))
        arrays[f"{name} latents"] = tools.latents.numpy()
        arrays[f"{name} belief"] = model.belief(model.encode_tasks(model.as_input(instances.tasks)), tools.latents)
    return arrays


def without_owner(member):
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_pushing()
        write_tools()
        np.savez("predictions.npz", **predictions())
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(".", filter=without_owner)
