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
    class WithWarmUp(EvaluateJob):
        warm_up: Annotated[int, Option("Pushes to skip.", within=(0, 8))] = 0
        oracle: bool = False

    @takes_fields_of(WithWarmUp)
    def evaluate(job):
        with RunFolder.of(job, RUN) as folder:
            folder.describe()

    monkeypatch.setitem(COMMANDS, "evaluate", Command(WithWarmUp, lambda **fields: evaluate(**fields)))
    assert inspect.signature(evaluate).parameters["warm_up"].default == 0
    run("evaluate model data --out run --warm-up 3")
    assert "warm_up is 3 there and 0 now" in refused("evaluate", "model", "data", "--out", "run")
    assert "--warm-up is 9" in refused("evaluate", "model", "data", "--out", "other", "--warm-up", 9)
    assert parse(["evaluate", "--config", "run", "--out", "again"])[1]["warm_up"] == 3
    with RunFolder.of(EvaluateJob("model", "data", "older"), RUN) as older:
        older.describe()
    run("evaluate model data --out older")
    assert "oracle is None there and True now" in refused("evaluate", "model", "data", "--out", "older", "--oracle")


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
        ("a.toml", "seed = 1\nSeed = 2", "given twice"),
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


def test_an_input_that_has_changed_must_be_named_again(tmp_path, refused):
    run("collect data --episodes 1 --workers 1")
    run("merge first data")
    run("collect data --episodes 2 --workers 1")
    assert "data has changed" in refused("merge", "second", "--config", "first")
    run("merge second data --config first")
    assert len(affordlab.PushDataset("second")) == 2


def test_groups_do_not_change_with_the_working_folder(tmp_path, monkeypatch, refused):
    for day in (1, 2):
        (tmp_path / f"lab7/day{day}").mkdir(parents=True)
        rows = "".join(f"{row / 30},{day / 10 + row / 1000},0.1\n" for row in range(30))
        (tmp_path / f"lab7/log{day}").write_text("time,object_x,object_y\n" + rows)
        (tmp_path / f"lab7/day{day}/push.csv").symlink_to(f"../log{day}")
    monkeypatch.chdir("lab7")
    run(r"import a day1/push.csv day2/push.csv --group \w+\d")
    run("import b --config a")
    assert list(affordlab.PushDataset("b").load().group) == ["day1", "day2"]
    monkeypatch.chdir("..")
    assert "--group matches another part" in refused("import", "c", "--config", "lab7/a")


def recorded(line):
    """What the command would note in its folder, read back from the present working folder."""
    command, fields = parse(line.split())
    as_text = {name: str(value) if isinstance(value, Path) else value for name, value in fields.items()}
    job = command.job(**as_text)
    folder = RunFolder.of(job, RUN, model="weights", init=None, scenario="", scene={})
    with folder:
        folder.describe()
    return folder.path


def test_names_and_paths_are_never_taken_for_one_another(tmp_path, monkeypatch):
    for name in ("panda", "H", "project/arm"):
        (tmp_path / name).mkdir(parents=True)
    again = parse(["explore", "--config", str(recorded("explore --arm panda --out panda/run")), "--out", "x"])[1]
    assert again["scene"]["arm"] == "panda"
    practice = recorded("tools practise default --scenario H --out claws")
    (tmp_path / "default").mkdir()
    again = parse(["tools", "practise", "--config", str(practice), "--out", "x"])[1]
    assert (str(again["scenario"]), again["model"].parent.name) == ("H", "shipped")

    (tmp_path / "project/arm/model.urdf").write_text("<robot/>")
    recorded("collect project/data --arm project/arm/model.urdf --tip hand")
    shutil.copytree("project", "copy")
    scene = parse(["collect", "x", "--config", "copy/data"])[1]["scene"]
    assert (Path(scene.arm), scene.tip) == (tmp_path / "copy/arm/model.urdf", "hand")
    assert parse(["collect", "x", "--config", "copy/data", "--arm", "panda"])[1]["scene"].tip is None


def test_typed_paths_fill_what_the_file_lacks_or_replace_all(tmp_path, refused):
    (tmp_path / "study").mkdir()
    (tmp_path / "model").mkdir()  # not the one that the file means
    (tmp_path / "study/a.toml").write_text('model = "model"\nout = "run"')
    for typed, expected in ((["data"], ["study/model", "data"]), (["other", "data"], ["other", "data"])):
        fields = parse(["evaluate", "--config", "study/a.toml", *typed])[1]
        assert [fields["model"].as_posix(), fields["data"].as_posix()] == expected
    assert "give DATA, or all of MODEL DATA" in refused("evaluate", "--config", "study/a.toml")
    (tmp_path / "b.toml").write_text("noise = 9")
    assert parse(["collect", "x", "--config", "b.toml", "--noise", "1"])[1]["scene"].noise == 1
    assert "takes one file" in refused("collect", "x", "--config", "b.toml", "--config", "b.toml")
