from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from affordlab import AffordlabError, inspect, load_tool_model, practise_tools
from affordlab.analysis.tools.examination import Examination
from affordlab.core.reaching import applicability
from affordlab.core.reaching.catalogue import draw_tool
from affordlab.core.reaching.families import find_family
from affordlab.learners.imagination.practice import rounds, workshop
from affordlab.learners.imagination.practice.archive import RatedTool, Tool, ToolArchive
from affordlab.learners.imagination.storage import practised_families
from affordlab.learners.weights import read_tensors
from affordlab.sim.reaching import instances
from affordlab.sim.reaching.photographs import photograph_tasks


@pytest.fixture
def small(monkeypatch):
    ones = ("TABLES", "REHEARSED_TABLES", "_IMAGINED_TASKS", "_IMAGINED_REHEARSED_TASKS")
    for name, size in (dict.fromkeys(ones, 1) | {"TASKS": 8, "TOOLS": 48, "STEPS": 2, "_VAE_TOOLS": 8}).items():
        monkeypatch.setattr(rounds, name, size)
    monkeypatch.setattr("affordlab.learners.imagination.practice.knowledge.SCENARIOS", "GH")
    monkeypatch.setattr("affordlab.learners.imagination.careful.STEPS", 12)


def spy(monkeypatch, owner, name, notes):
    original = getattr(owner, name)

    def noting(*arguments):
        notes.append(arguments)
        return original(*arguments)

    monkeypatch.setattr(owner, name, noting)


@cache
def examination_on(scenario):
    return Examination.of(*instances.tasks_to_test_on(find_family(scenario), 8))


@pytest.mark.parametrize("scenario", ["H", Path(__file__).parents[2] / "examples/crank.toml"], ids=["H", "crank"])
def test_practice_meets_no_claw_and_no_test_task(scenario, small, monkeypatch, tmp_path):
    tested = examination_on(scenario).tasks + examination_on("G").tasks
    drawn = []
    tried = []
    for module in (workshop, instances):
        spy(monkeypatch, module, "draw_tool", drawn)
    spy(monkeypatch, applicability.Probe, "reaches", tried)
    seed = 0  # the test tasks' own
    practice = rounds.Practice(load_tool_model(), find_family(scenario), 1, seed, tmp_path, photograph_tasks)
    hook = Tool(draw_tool("hook", np.random.default_rng(0)), "hook")
    practice.archive.rounds = [[RatedTool(hook, 1.0)]]  # so that it rehearses
    practice.next_round()
    assert {kind for kind, _ in drawn} == {"stick", "hook"}
    practised = {task.target[1] for _, task in tried}
    assert len(practised) == 16 and not practised & {task.target[1] for task in tested}


def test_the_shipped_models_from_sticks_and_hooks_in_one_shot_without_the_check(shipped, monkeypatch):
    examination = examination_on("H")
    assert examination.tasks[0].target.tolist() == instances.random_instances(0, "test", "H", range(1))[0]["target"]
    assert {start.how for start in examination.starts} <= {"stick", "hook"} and examination.count_trivial() == 0
    with monkeypatch.context() as patch:
        patch.setattr(applicability, "search_poses", None)
        imagined = [examination.imagine(model) for model in (shipped, load_tool_model("practised"))]
    before, after = map(examination.scores, imagined)
    assert before["reaches"] == 0 and after["reaches"] >= 75


def test_a_stopped_practice_resumes_to_the_same_model(small, monkeypatch, tmp_path, shipped):
    def practise(name):
        return practise_tools("default", "d", tmp_path / name, rounds=2, tasks=2, workers=1)

    whole = practise("whole")
    original = rounds.Practice.next_round

    def stopping(self):
        original(self)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rounds.Practice, "next_round", stopping)
        practise("stopped")
    tried = tmp_path / "stopped/tried/0.safetensors"
    tried.rename(aside := tried.with_suffix(".aside"))
    with pytest.raises(AffordlabError, match=r"Delete .*checkpoint"):
        practise("stopped")
    aside.rename(tried)
    assert practise("stopped") == whole
    one, other, start = (model.state_dict() for model in (*map(load_tool_model, tmp_path.iterdir()), shipped))
    assert all(torch.equal(one[name], other[name]) for name in one)
    changed = {name.split(".")[1] for name in one if not torch.equal(one[name], start[name])}
    assert changed == {"shapes", "grids", "polars"}
    assert "line of descent" in (tmp_path / "whole/report.html").read_text() and inspect(tmp_path / "whole")


def test_a_second_practice_rehearses_the_first(small, monkeypatch, tmp_path):
    rehearsed = []
    spy(monkeypatch, rounds.Practice, "_rehearse", rehearsed)
    practise_tools("practised", "A", tmp_path, rounds=1, tasks=1, workers=1)
    cups = [
        all(len(task.obstacles) == 3 and np.abs(task.obstacles).max() < 1 for task in own) for _, own, _ in rehearsed
    ]
    assert cups == [False, True]
    assert [each["family"] for each in read_tensors(tmp_path / "model.safetensors")[1]["practised"]] == ["H", "A"]
    assert practised_families(tmp_path) == ["H", "A"] and practised_families("default") == []


def test_a_family_in_which_nothing_works_ends_and_says_so(small, tmp_path):
    walled = tmp_path / "<script>.toml"
    walled.write_text("target = [0, [0.2, 0.3]]\nobstacles = [[-0.32, 0.1, 0.32, 0.12]]")
    summary = practise_tools("default", walled, tmp_path / "model", 2, 2, workers=1)["summary"]
    assert "No tool of up to 46 cm ever worked" in summary
    assert "<script>" not in (tmp_path / "model/report.html").read_text()


def test_each_tasks_point_goes_mostly_to_the_smallest_tool_that_solves_it():
    short, long, useless = (Tool(np.array([(0, 0), (0.02, 0), (0.02, n), (0, n)]), "stick") for n in (0.2, 0.3, 0.1))
    archive = ToolArchive([[]])
    archive.add([short, long, useless], np.array([[1, 1, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0]], dtype=bool))
    assert dict(archive.rounds[0]) == pytest.approx({short: 2, long: 1}, abs=0.02)
