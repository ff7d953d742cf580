"""A job's config gives its flags, its function and its identity, and --config repeats it."""

import inspect
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest

import affordlab
from affordlab.cli.commands import COMMANDS, Command
from affordlab.cli.main import main
from affordlab.cli.parsing import parse
from affordlab.datasets.folder import RUN
from affordlab.experiments.configs.options import Option
from affordlab.experiments.configs.pushing import EvaluateJob
from affordlab.experiments.runtime.jobs import takes_fields_of
from affordlab.experiments.runtime.run_folder import RunFolder


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    assert main(line.split()) == 0


def test_a_new_field_is_a_flag_an_argument_and_part_of_the_identity(monkeypatch, tmp_path, refused):
    @dataclass(frozen=True)
    class WithContext(EvaluateJob):
        context: Annotated[int, Option("Earlier pushes to read.", within=(0, 8))] = 0

    @takes_fields_of(WithContext)
    def evaluate(job):
        with RunFolder.of(job, RUN) as folder:
            folder.describe()

    monkeypatch.setitem(COMMANDS, "evaluate", Command(WithContext, lambda **fields: evaluate(**fields)))
    assert inspect.signature(evaluate).parameters["context"].default == 0
    run("evaluate model data --out run --context 3")
    assert "context is 3 there and 0 now" in refused("evaluate", "model", "data", "--out", "run")
    assert "--context is 9" in refused("evaluate", "model", "data", "--out", "other", "--context", 9)
    assert parse(["evaluate", "--config", "run", "--out", "again"])[1]["context"] == 3


def test_a_dataset_repeats_from_its_manifest_and_flags_win(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples/kite.toml", "kite.toml")
    run("collect a --episodes 2 --polyflap kite.toml --noise 0.5 --seed 4 --workers 1")
    run("collect b --config a/manifest.json --workers 1")
    run("collect c --config a --seed 5 --workers 1")
    for name in ("manifest.json", "frames/000000.parquet"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    first, changed = (affordlab.PushDataset(name).manifest["config"] for name in "ac")
    assert changed == first | {"seed": 5}


def test_a_run_repeats_from_another_folder_after_its_project_has_moved(dataset, tmp_path, monkeypatch):
    shutil.copytree(dataset.path, "project/data")
    affordlab.train("project/data", "project/runs/model", affordlab.LearnerConfig("paper", epochs=1), seed=3, workers=1)
    shutil.move("project", "moved")
    monkeypatch.chdir("moved/runs")
    run("train --config model/config.json --out again --workers 1")
    for name in ("config.json", "model.safetensors"):
        assert (tmp_path / "moved/runs/model" / name).read_bytes() == (
            tmp_path / "moved/runs/again" / name
        ).read_bytes()


def test_toml_as_users_type_it(tmp_path):
    (tmp_path / "study").mkdir()
    text = '\ufeffOut = "runs/a"\r\ndrive = "random"\r\n--test-pushes = 7.0\r\nnoise = 0\r\ninit = "../model"\r\n'
    (tmp_path / "study/explore.TOML").write_text(text, encoding="utf-8")
    _, fields = parse(["explore", "--config=study/explore.TOML", "--pushes", "9"])
    assert (fields["out"].as_posix(), fields["init"].as_posix(), fields["drives"]) == (
        "study/runs/a",
        "model",
        ("random",),
    )
    assert fields["config"] == affordlab.ExploreConfig(pushes=9, test_pushes=7)
    assert (fields["scene"]["noise"], fields["scene"]["arm"]) == (0, None)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_a_config(name, tmp_path, refused):
    (tmp_path / "a.toml").write_text("colour = 1")
    assert f"colour is no flag of {name}" in refused(*name.split(), "--config", "a.toml")


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("a.toml", "episods = 3", "Is it episodes?"),
        ("a.toml", 'episodes = "many"', "must be a whole number"),
        ("a.toml", 'start = "anywhere"', "one of fixed, random"),
        ("a.toml", "noise = 7", "--noise is 7"),
        ("a.toml", "arm = panda", "not TOML"),
        ("a.yaml", "seed: 1", "must be a .toml file"),
        ("a.json", '{"seed": 1}', "no description"),
        ("a.json", json.dumps({"config": {"command": "train"}}), "a run of train"),
        ("a.json", json.dumps({"config": {"command": "collect"}}), "does not record its arguments"),
    ],
)
def test_a_bad_config_is_named(file, text, cause, tmp_path, refused):
    (tmp_path / file).write_text(text)
    assert cause in refused("collect", "data", "--config", file)
    assert not (tmp_path / "data").exists()


def test_what_only_python_could_give_is_not_repeated_without_it(refused):
    affordlab.collect("real", 1, robot=affordlab.SimulatedRobot())
    assert "with its own robot" in refused("collect", "again", "--config", "real")


def test_a_practice_is_reported_and_inspected_like_any_run():
    metrics = affordlab.report(["practised"], "report")
    assert metrics["runs"]["practised"]["command"] == "tools practise"
    own, reported = (affordlab.inspect(folder)[-1] for folder in ("practised", "report"))
    assert own.rows == reported.rows and "after practice" in str(own.rows)
