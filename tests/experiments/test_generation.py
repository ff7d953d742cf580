import io
import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import affordlab
from affordlab.cli.main import main
from affordlab.core.reaching.outlines import from_wkt
from affordlab.core.reaching.task import longest_chord
from affordlab.experiments.tools import generation


@pytest.fixture(scope="module")
def rows(reaching):
    return pd.read_parquet(reaching.path / "instances")


def files(folder):
    return {path.name: path.read_bytes() for path in (folder / "instances").iterdir()}


def test_table_3_in_proportion_and_balanced(rows):
    cells = rows.groupby(["split", "scenario"]).feasible.agg(["size", "mean"])
    expected = {("train", s): 80 for s in "ABCD"} | {("validation", s): 8 for s in "ABCD"}
    assert cells["size"].to_dict() == expected | {("test", s): 8 for s in "ABCDEFGH"}
    assert (cells["mean"] == 0.5).all()
    assert (rows.applicable.map(sum) == rows.feasible).all() and set(rows.tools.map(len)) == {1, 2, 3}
    assert rows.applicable_of_50.between(5, 40).all()
    assert set(rows.scenario[rows.kinds.map(lambda kinds: "claw" in kinds)]) == {"H"}
    assert Image.open(io.BytesIO(rows.toolkit[0])).size == (64, 64)


def test_nothing_is_in_two_splits(rows):
    assert rows.groupby("task").split.nunique().max() == 1
    areas = shapely.area(shapely.from_wkt(rows.tools.explode().to_numpy()))
    assert len(set(areas.round(10))) == len(areas)


def test_the_stored_geometry_gives_the_stored_labels(rows):
    for row in rows[rows.split != "train"].itertuples():
        task = affordlab.Task(row.target, list(row.boxes))
        assert shapely.from_wkt(row.obstacles).area == pytest.approx(
            shapely.union_all(shapely.box(*task.obstacles.T)).area
        )
        outlines = [from_wkt(text) for text in (*row.tools, row.shortest)]
        assert [affordlab.working_pose(task, outline) is not None for outline in outlines] == [*row.applicable, True]
        assert all(
            longest_chord(outlines[i]) > longest_chord(outlines[-1]) - 1e-8 for i in np.flatnonzero(row.applicable)
        )


def test_workers_resuming_and_extending_change_no_byte(reaching, tmp_path, refused, monkeypatch):
    out = tmp_path / "data"
    assert len(affordlab.generate_tools(out, 50, seed=1, workers=1)) == 104
    (out / "instances/train-B-000000.parquet").unlink()
    assert "unfinished" in refused("tools", "train", out, "--out", tmp_path / "model")
    monkeypatch.setattr(generation, "_SHARDS_PER_WORKER", 7)  # so that the workers are replaced once
    affordlab.generate_tools(out, 416, seed=1, workers=2)
    assert "would drop some" in refused("tools", "generate", out, "--instances", 104, "--seed", 1)
    assert "seed is 1 there" in refused("tools", "generate", out, "--instances", 416)
    assert files(out) == files(reaching.path)


def test_inspect_draws_a_contact_sheet(reaching, tmp_path, capsys):
    assert main(["inspect", str(reaching.path), "--out", str(tmp_path / "sheet.png")]) == 0
    assert "416 instances" in capsys.readouterr().out
    assert (np.asarray(Image.open(tmp_path / "sheet.png")) == (0, 128, 0)).all(axis=2).any()


@pytest.mark.parametrize("damage", [lambda shard: shard[:-99], lambda shard: shard[:999] + b"rot" + shard[1002:]])
def test_a_damaged_shard_is_named(damage, reaching, tmp_path, refused):
    shard = shutil.copytree(reaching.path, tmp_path / "data") / "instances/train-C-000000.parquet"
    shard.write_bytes(damage(shard.read_bytes()))
    for command in (["inspect"], ["tools", "train", "--out", tmp_path / "model"]):
        assert f"{shard} is damaged" in refused(*command, tmp_path / "data")


def test_the_two_kinds_of_dataset_are_told_apart(reaching, dataset, tmp_path, refused):
    assert "is a push dataset, but a reaching" in refused("tools", "train", dataset.path, "--out", tmp_path / "out")
    assert "is a reaching dataset, but a push" in refused("train", reaching.path, "--out", tmp_path / "out")
    assert not list(tmp_path.iterdir())
