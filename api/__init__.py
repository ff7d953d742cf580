"""A simulated robot learns what objects afford."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0.dev0"

# Each is imported on first use, so that training needs no pybullet and collecting no torch.
_HOMES = {
    "AffordlabError": "core.errors",
    "Command": "core.command",
    "Drive": "learners.drives.drive",
    "Episodes": "core.episodes",
    "ExploreConfig": "experiments.exploration.config",
    "LearnerConfig": "learners.dynamics.config",
    "LogFormat": "datasets.logs.config",
    "Model": "learners.dynamics.model",
    "Polyflap": "core.polyflap",
    "Predictor": "experiments.own_predictors",
    "PushDataset": "datasets.push_dataset",
    "PushSequences": "datasets.sequences",
    "Recording": "core.robot",
    "Robot": "core.robot",
    "SceneConfig": "sim.pushing.config",
    "ReachingDataset": "datasets.reaching_dataset",
    "SimulatedRobot": "sim.pushing.rigs",
    "Task": "core.reaching",
    "ToolLearnerConfig": "learners.imagination.config",
    "UnreachableError": "core.errors",
    "categorise": "experiments.categorising",
    "check_tool": "experiments.tools.checking",
    "collect": "experiments.collection",
    "crossval": "experiments.cross_validation",
    "demo": "experiments.demonstration",
    "evaluate": "experiments.evaluation",
    "evaluate_tools": "experiments.tools.evaluation",
    "explore": "experiments.exploration.run",
    "export": "experiments.exporting",
    "extract_machine": "learners.machines.extraction",
    "generate_tools": "experiments.tools.generation",
    "imagine_tools": "experiments.tools.imagining",
    "import_logs": "experiments.importing",
    "inspect": "experiments.inspection",
    "load_model": "learners.dynamics.storage",
    "load_tool_model": "learners.imagination.storage",
    "map_outcomes": "experiments.mapping",
    "merge": "experiments.merging",
    "plan": "experiments.planning.run",
    "practise_tools": "experiments.tools.practice.run",
    "push": "sim.pushing.rigs",
    "reach_with_tools": "experiments.tools.reaching",
    "read_polyflap": "sim.pushing.polyflap_file",
    "read_task": "sim.reaching.task_file",
    "replay": "experiments.replaying",
    "report": "experiments.reporting",
    "train": "experiments.training",
    "train_tools": "experiments.tools.training",
    "working_pose": "sim.reaching.applicability",
}
__all__ = list(_HOMES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'affordlab' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
