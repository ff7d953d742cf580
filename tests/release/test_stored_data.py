"""What a release wrote opens whole, and predicts the same."""

import json
import runpy
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import affordlab

HERE = Path(__file__).parent
HUNDREDTH_OF_A_MILLIMETRE = 1e-5
FOLDERS = [
    *("collected", "varied", "imported", "reaching"),
    *("direct", "feedback", "paper", "logged", "tools-default", "tools-paper"),
    *("crossval", "explore", "imagined"),
]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(HERE / "version-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def in_the_releases_folder(unpacked, tmp_path, monkeypatch):
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def stored_metrics(run):
    return json.loads(Path(run, "metrics.json").read_text())


def test_everything_holds_and_predicts_what_it_did():
    now = runpy.run_path(str(HERE / "write_examples.py"))["predictions"]()
    with np.load("predictions.npz") as then:
        assert set(now) == set(then)
        for name, values in then.items():
            if values.dtype.kind != "f" or name.split()[0] in ("collected", "varied", "imported"):
                np.testing.assert_array_equal(now[name], values, err_msg=name)
            elif name.endswith(("rollout", "next", "radius")):
                np.testing.assert_allclose(now[name], values, rtol=0, atol=HUNDREDTH_OF_A_MILLIMETRE, err_msg=name)
            else:
                np.testing.assert_allclose(now[name], values, rtol=1e-4, atol=1e-4, err_msg=name)


def test_every_folder_can_be_inspected_and_every_run_reported():
    for folder in FOLDERS:
        assert "format version 1" in affordlab.inspect(folder)[0].title
    together = affordlab.report(["crossval", "explore", "imagined"], "report")
    assert together["runs"]["crossval"] == {"command": "crossval", **stored_metrics("crossval")}
    assert together["drives"]["curiosity"]["final_error_mm"]["by_seed"] == [
        stored_metrics("explore")["drives"]["curiosity"]["final_error_mm"]["mean"]
    ]


def test_the_commands_that_wrote_them_find_them_finished(blank_reports):
    weights = {path: path.read_bytes() for path in Path().rglob("*.safetensors")}
    before = stored_metrics("crossval")["rollout"]["model"]["final_error_mm"]["by_fold"]
    brief = affordlab.LearnerConfig(epochs=20)
    affordlab.train("collected", "direct", brief, workers=1)
    again = affordlab.crossval("collected", "crossval", 2, brief, workers=1)
    affordlab.explore("explore", ["curiosity"], affordlab.ExploreConfig(pushes=25, steps=20, test_pushes=5), workers=1)
    assert again["rollout"]["model"]["final_error_mm"]["by_fold"] == pytest.approx(before, abs=0.01)
    kept = {path for path in Path().rglob("*.safetensors") if path.stem != "scores"}
    assert {path: path.read_bytes() for path in kept} == weights


def test_its_models_start_new_ones_and_its_unfinished_runs_mix_with_none(blank_reports, refused):
    for old in ("direct", "paper"):
        learner = affordlab.LearnerConfig("paper" if old == "paper" else "default", epochs=1)
        new = affordlab.train("collected", f"from-{old}", learner, old, workers=1)
        assert np.isfinite(new.roll_out(affordlab.PushDataset("collected").load()).radius).all()
    loop = affordlab.ExploreConfig(pushes=5, steps=2, test_pushes=3)
    assert affordlab.explore("explored", ["random"], loop, init="direct", workers=1)["drives"]["random"]["pushes"] == 5
    Path("crossval/folds/1/model.safetensors").unlink()
    assert "Version 0.1" in refused("crossval", "collected", "--out", "crossval", "--folds", 2, "--epochs", 20)


def test_its_model_of_polyflaps_refuses_a_box_before_anything_is_written(refused):
    for command in (
        ["map", "feedback", "--object", "box"],
        ["plan", "feedback", "--goal", "flip", "--object", "random"],
    ):
        assert "only polyflaps" in refused(*command, "--out", "run")
        assert not Path("run").exists()


def test_a_dataset_is_found_finished_but_is_not_extended(refused):
    shards = {path: path.read_bytes() for path in Path("collected/frames").iterdir()}
    assert len(affordlab.collect("collected", 24, workers=1).load()) == 24
    assert "cannot be extended" in refused("collect", "collected", "--episodes", 26)
    assert len(affordlab.PushDataset("collected").load()) == 24
    assert {path: path.read_bytes() for path in Path("collected/frames").iterdir()} == shards


@pytest.mark.parametrize(
    ("name", "settings"), [("collected", {}), ("varied", {"polyflap": "random", "start": "random"})]
)
def test_a_seed_draws_the_same_shapes_starts_and_commands(name, settings):
    then = affordlab.PushDataset(name).load()
    now = affordlab.collect("now", len(then), affordlab.SceneConfig(**settings), workers=1).load()
    assert now.shapes == then.shapes
    # A ring about a random start is rounded to a nanometre.
    np.testing.assert_allclose(now.command, then.command, rtol=0, atol=2e-9 if settings else 0)
    np.testing.assert_allclose(now.pose[:, 0], then.pose[:, 0], atol=1e-6)
    assert np.mean(now.outcome == then.outcome) > 0.9


def test_a_dataset_merges_with_a_new_one():
    old = affordlab.PushDataset("collected").load()
    new = affordlab.collect("new", 4, affordlab.SceneConfig(object="box", mass=(0.3,)), seed=5, workers=1).load()
    merged = affordlab.merge("merged", ["collected", "new"]).load()
    np.testing.assert_array_equal(merged.pose, np.concatenate([old.pose, new.pose]))
    np.testing.assert_array_equal(merged.mass, np.concatenate([np.full(24, np.nan), new.mass]))
    assert merged.shapes.each == old.shapes.each + new.shapes.each


def test_an_export_imports():
    np.testing.assert_array_equal(
        affordlab.import_logs("again", ["few.csv"]).load().pose, affordlab.PushDataset("few").load().pose
    )
