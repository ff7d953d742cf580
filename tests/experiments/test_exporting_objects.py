"""Objects and their physics go out and come back, and a lab's own columns are not taken for them."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from affordlab import AffordlabError, Episodes, LogFormat, PushDataset, SceneConfig, collect, export, import_logs, merge
from affordlab.core.objects.batches import Shapes
from affordlab.core.objects.solids import Mesh

NAMES = ["=1+1", "007", "", 'a,"b"', "NA", "-2"]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    scene = SceneConfig(object="random", pushes_per_object=3, mass=(0.05, 0.2), off_centre=0.3)
    return collect(tmp_path_factory.mktemp("drawn"), 12, scene, workers=1)


@pytest.fixture(scope="module")
def odd(drawn, tmp_path_factory):
    """With users' names, physics that is partly or wholly unknown, and a mesh of over 200,000 characters."""
    dataset = merge(tmp_path_factory.mktemp("odd"), [drawn])
    (shard,) = dataset.shards()
    rng = np.random.default_rng(0)
    mesh = Mesh.of([0.01 * rng.normal(size=(400, 3)) for _ in range(8)])
    shard.mass[:5] = shard.centre[:5] = shard.friction[:] = np.nan
    dataset.write(replace(shard, object=np.array(NAMES * 2), shapes=Shapes((mesh, *shard.shapes.each[1:]))))
    return dataset


def assert_same(one: PushDataset, other: PushDataset):
    episodes = one.load(), other.load()
    for field in fields(Episodes):
        np.testing.assert_equal(*(getattr(each, field.name) for each in episodes), err_msg=field.name)


@pytest.mark.parametrize("kind", ["csv", "npz", "lerobot"])
def test_objects_and_their_physics_come_back_to_the_bit(drawn, odd, dataset, tmp_path, kind):
    mixed = merge(tmp_path / "mixed", [drawn, dataset])
    for number, own in enumerate([drawn, odd, mixed]):
        again = import_logs(tmp_path / str(number), [export(own, tmp_path / f"{number}.{kind}", kind)])
        assert_same(again, own)
        assert again.manifest["doubts"] == again.manifest["dropped"] == []


def test_an_objects_name_stays_text_in_a_spreadsheet(odd, tmp_path):
    table = pd.read_csv(export(odd, tmp_path / "all.csv"), dtype=str, keep_default_na=False)
    assert set(table["object"]) == {"'=1+1", "007", "", 'a,"b"', "NA", "'-2"}


def test_a_list_of_columns_need_not_name_the_newer_ones(dataset, tmp_path):
    file = export(dataset, tmp_path / "all.csv")
    newer = "^(shape|object|mass|friction|finger_.*|centre_.)$"
    header = pd.read_csv(file, nrows=0)
    columns = tuple(header.columns.drop(header.filter(regex=newer).columns))
    assert_same(import_logs(tmp_path / "again", [file], LogFormat(columns=columns)), dataset)


def test_resampling_an_older_export_leaves_its_scene_as_it_was(dataset, tmp_path):
    table = pd.read_csv(export(dataset, tmp_path / "all.csv")).query("episode < 2")
    table.assign(collected_with='{"arm": "iiwa"}').to_csv(tmp_path / "older.csv", index=False)
    short = import_logs(tmp_path / "short", [tmp_path / "older.csv"], LogFormat(frames=9))
    assert short.load().frames == 9 and SceneConfig.within(short.manifest["config"]) == SceneConfig()


def log(**others):
    time = np.arange(40) / 20
    return {"time": time, "object_x": 0.4 + time / 20, "object_y": np.full(40, 0.1), **others}


@pytest.mark.parametrize("kind", ["csv", "npz"])
@pytest.mark.parametrize(
    "others",
    [
        {"object": np.full(40, "mug"), "shape": np.full(40, "{round}"), "mass": np.full(40, "heavy")},
        {"mass (g)": np.full(40, 250.0), "friction": np.linspace(-3, 3, 40), "finger_radius": np.full(40, 5.0)},
        {"mass": np.full(40, np.nan), "centre_x": np.arange(40.0), "shape": np.full(40, "")},
    ],
)
def test_a_labs_own_columns_are_listed_and_passed_over(tmp_path, others, kind):
    file = tmp_path / f"log.{kind}"
    if kind == "csv":
        pd.DataFrame(log(**others)).to_csv(file, index=False)
    else:
        np.savez(file, **log(**others), finger_friction=np.ones(3))
    dataset = import_logs(tmp_path / "data", [file])
    episodes = dataset.load()
    np.testing.assert_allclose(episodes.pose[0, [0, -1], 0], [0.4, 0.4975])
    assert episodes.object is episodes.shapes is episodes.mass is episodes.friction is episodes.finger_radius is None
    assert all(name in dataset.manifest["doubts"][0] for name in others)


@pytest.mark.parametrize(("body", "pairs"), [("centre", ()), ("centre", "object=centre"), ("block", "object=block")])
def test_a_body_may_be_called_centre_or_stand_beside_a_column_called_object(tmp_path, body, pairs):
    table = pd.DataFrame(log(object="mug")).rename(columns={"object_x": f"{body}_x", "object_y": f"{body}_y"})
    table.to_csv(tmp_path / "log.csv", index=False)
    episodes = import_logs(tmp_path / "data", [tmp_path / "log.csv"], LogFormat(map=pairs)).load()
    np.testing.assert_allclose(episodes.pose[0, -1, :2], [0.4975, 0.1])
    assert episodes.centre is None


def test_a_lab_names_its_physics_with_map(tmp_path):
    others = {"what": "mug", "m (kg)": 0.25, "r (mm)": 5, "w (g)": 250, "minus": -1}
    pd.DataFrame(log(**others)).to_csv(tmp_path / "log.csv", index=False)

    def read(**pairs):
        return import_logs(tmp_path / "data", [tmp_path / "log.csv"], LogFormat(map=pairs)).load()

    for source, cause in (("w", "gives mass in 'g'"), ("minus", "negative mass")):
        with pytest.raises(AffordlabError, match=cause):
            read(mass=source)
    episodes = read(object_name="what", mass="m", finger_radius="r")
    assert (episodes.object[0], episodes.mass[0], episodes.finger_radius[0]) == ("mug", 0.25, 0.005)
