"""`import --objects` and `--finger-radius`."""

import numpy as np
import pandas as pd
import pytest

import affordlab
from affordlab import AffordlabError, LogFormat
from affordlab.cli.main import main
from affordlab.core.objects.solids import Box

SIDES = {"small": 0.06, "Large": 0.1, "007": 0.08}  # metres
NAMES = list(SIDES) * 4
RADIUS = 0.005


def write_square(path, side, shift=0.0):
    outline = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * side / 2 + shift
    path.write_text(f'kind = "prism"\nheight = 0.013\noutline = {outline.tolist()}\n')


def log_of(names=NAMES, rows=2):
    """Straight pushes at a face of each square, which start 10 mm clear of it and move it by 40 mm."""
    random = np.random.default_rng(0)
    travel = np.linspace(0, 0.05, rows)[:, None]
    parts = []
    for episode, name in enumerate(names):
        yaw = random.uniform(-3, 3)
        heading = np.array([np.cos(yaw), np.sin(yaw)])
        start = random.uniform(0.2, 0.5, 2)
        x, y = (start + np.maximum(travel - 0.01, 0) * heading).T
        tip_x, tip_y = (start + (travel - SIDES[name] / 2 - RADIUS - 0.01) * heading).T
        motion = {"object_x": x, "object_y": y, "object_yaw": yaw, "tip_x": tip_x, "tip_y": tip_y}
        parts.append(pd.DataFrame({"episode": episode, "object": name, "time": 40 * travel[:, 0], **motion}))
    return pd.concat(parts, ignore_index=True)


def named_once(log):
    return log.assign(object=log["object"].where(log["time"] == 0, ""))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "objects"
    folder.mkdir()
    for name, side in SIDES.items():
        write_square(folder / f"{name}.toml", side)
    (folder / "unused.toml").write_text("no TOML")
    return folder


@pytest.fixture
def imported(tmp_path, folder):
    def run(log, objects=folder, out="out", **flags):
        log.to_csv(tmp_path / "log.csv", index=False)
        flags.setdefault("endpoints", len(log) < 30)
        return affordlab.import_logs(tmp_path / out, [tmp_path / "log.csv"], LogFormat(**flags), objects=objects)

    return run


@pytest.fixture
def refused(imported, tmp_path):
    def run(match, *positional, **named):
        with pytest.raises(AffordlabError, match=match) as refusal:
            imported(*positional, **named)
        assert "\n" not in str(refusal.value)
        assert not (tmp_path / "out").exists()

    return run


def assert_objects(dataset, names=NAMES):
    episodes = dataset.load()
    assert episodes.object.tolist() == names
    assert np.allclose([np.ptp(shape.vertices[:, 0]) for shape in episodes.shapes.each], [SIDES[n] for n in names])


@pytest.mark.parametrize("rows", [2, 40])
def test_shapes_names_and_radius_survive_export_and_merge(imported, tmp_path, rows):
    dataset = imported(log_of(rows=rows), finger_radius=RADIUS)
    assert dataset.manifest["doubts"] == []
    datasets = [dataset]
    for ending in ("csv", "npz"):
        export = affordlab.export(dataset, tmp_path / f"export.{ending}")
        datasets.append(affordlab.import_logs(tmp_path / ending, [export]))
    datasets.append(affordlab.merge(tmp_path / "merged", datasets))
    for each in datasets:
        assert_objects(each)
        assert (each.load().finger_radius == RADIUS).all()


@pytest.mark.parametrize("rows", [2, 40])
def test_a_name_may_stand_on_the_first_row_alone(imported, rows):
    log = named_once(log_of(rows=rows))
    if rows > 2:
        log.loc[0, "object_x"] = np.nan  # so the row with the name is dropped
    assert_objects(imported(log))


def test_names_may_be_spelt_loosely(imported):
    log = log_of()
    log["object"] = log["object"].replace({"small": " SMALL ", "Large": "large.TOML", "007": "7.0"})
    log.loc[0, "object"] = "small.toml"
    assert_objects(imported(log))


def test_an_ambiguous_name_is_refused(refused, folder):
    write_square(folder / "07.toml", 0.08)
    refused("may be any of 007, 07", log_of().replace({"007": "7"}))


@pytest.mark.parametrize(
    "flags",
    [
        {"map": {"object": "name"}},
        {"map": {"object_name": "name"}},
        {"columns": ("episode", "object", "time", "object_x", "object_y", "object_yaw", "tip_x", "tip_y")},
    ],
)
def test_another_column_may_hold_the_names(imported, flags):
    assert_objects(imported(named_once(log_of()).rename(columns={"object": "name"}), **flags))


def test_rows_of_alternating_bodies_stay_apart(imported, folder):
    log = log_of(["small"], rows=40)
    block = pd.DataFrame({"time": log.time, "object": "small", "x": log.object_x, "y": log.object_y})
    finger = pd.DataFrame({"time": log.time, "object": "finger", "x": log.tip_x, "y": log.tip_y})
    both = pd.concat([block, finger]).assign(yaw=log.object_yaw[0]).sort_values("time")
    assert_objects(imported(both), ["small"])


def test_one_object_needs_no_column(imported, refused, folder, tmp_path):
    log = log_of(["small"] * 3).drop(columns="object")
    refused("no column 'object'", log)
    assert_objects(imported(log, folder / "small.toml"), ["small"] * 3)
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "cube.toml").write_text('kind = "box"\nunit = "mm"\nsize = [60, 60, 60]')
    assert imported(log, tmp_path / "one", "cubes").load().shapes.common == Box((0.06, 0.06, 0.06))


def test_a_mesh_that_a_toml_file_names_is_no_object_of_its_own(imported, folder):
    corners = [f"v {x} {y} {z}" for x in (-30, 30) for y in (-30, 30) for z in (0, 20)]
    faces = [f"f {face}" for face in ("1 2 4 3", "5 7 8 6", "1 5 6 2", "3 4 8 7", "1 3 7 5", "2 6 8 4")]
    (folder / "small.obj").write_text("\n".join([*corners, *faces]))
    (folder / "small.toml").write_text('kind = "mesh"\nfile = "small.obj"\nunit = "mm"')
    assert_objects(imported(log_of()))


def test_bad_names_are_refused(refused, tmp_path):
    write_square(tmp_path / "outside.toml", 0.06)
    log = log_of()
    refused("'smal'.* lacks. Is it small", log.replace({"small": "smal"}))
    refused("lacks", log.replace({"small": "../outside"}))
    refused("unused.toml", log.replace({"small": "unused"}))
    refused("line 4, starts a push without an object's name", log.replace({"Large": ""}))
    refused("two objects, 'small' and 'Large'", log.assign(object=["small", "Large", *log["object"][2:]]))
    refused("does not exist", log, tmp_path / "absent")


def test_a_name_does_not_pass_to_another_groups_episode_of_that_number(refused):
    log = log_of(["small"] * 2).assign(episode=0, group=list("aabb"), object=["small", "", "", ""])
    refused("without an object's name", log)


@pytest.mark.parametrize("rows", [2, 40])
@pytest.mark.parametrize(
    ("side", "shift", "cause"),
    [(0.15, 0, "starts deep inside"), (0.06, -0.025, "starts deep inside"), (0.06, 0.1, "never comes near")],
)
def test_an_outline_that_does_not_fit_is_refused(refused, folder, rows, side, shift, cause):
    write_square(folder / "small.toml", side, shift)
    refused(f"{cause} the object small in 4 of .*small.toml", log_of(rows=rows))


def test_an_outline_that_is_too_small_is_refused(refused, folder):
    write_square(folder / "Large.toml", 0.04)
    refused("never comes near the object Large.*too small", log_of(rows=40))


def test_a_tip_height_of_another_frame_is_refused_with_its_cure(imported, refused):
    log = log_of().assign(tip_z=0.2)
    refused("passes above.*skip=tip_z", log)
    assert_objects(imported(log, map={"skip": "tip_z"}))


def test_one_glitch_is_kept_and_pointed_out(imported):
    log = log_of()
    log.loc[0, ["tip_x", "tip_y"]] = log.loc[0, ["object_x", "object_y"]].to_numpy()
    dataset = imported(log)
    assert_objects(dataset)
    assert "In 1 push(es) the pusher starts inside" in dataset.manifest["doubts"][0]


def test_the_same_push_of_another_shape_is_no_repeat(imported, folder):
    (folder / "tall.toml").write_text('kind = "box"\nsize = [0.06, 0.06, 0.08]')
    log = log_of(["small"] * 3)
    dataset = imported(pd.concat([log, log.assign(episode=log.episode + 3, object="tall")]))
    assert len(set(dataset.load().group)) == 6


def test_changed_objects_do_not_resume_a_folder(imported, folder):
    imported(log_of())
    imported(log_of(), folder.rename(folder.with_name("moved")))
    folder.with_name("moved").rename(folder)
    write_square(folder / "small.toml", 0.061)
    with pytest.raises(AffordlabError, match=r"other settings \(objects is"):
        imported(log_of())


def test_the_finger_radius_is_checked(refused):
    refused("--finger-radius is 4.75", log_of(), finger_radius=4.75)
    stated = log_of().assign(r=0.008)
    refused("finger_radius is 0.008 m", stated, finger_radius=RADIUS, map={"finger_radius": "r"})


def test_the_command_line_and_its_config(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    log_of().to_csv("log.csv", index=False)
    main(["import", "first", "log.csv", "--endpoints", "--objects", "objects", "--finger-radius", "0.005"])
    assert "individual objects" in capsys.readouterr().out
    main(["import", "second", "--config", "first"])
    second = affordlab.PushDataset("second")
    assert second.manifest["arguments"]["objects"] == "../objects"
    assert second.manifest["config"] == affordlab.PushDataset("first").manifest["config"]


def test_real_pushes_fit_their_outlines(shared, tmp_path):
    data = shared / "data" / "mit-push"
    log_format = LogFormat(endpoints=True, finger_radius=0.00475)
    dataset = affordlab.import_logs(tmp_path / "out", [data / "train.csv"], log_format, objects=data / "objects")
    assert len(dataset) == 1180
    assert dataset.manifest["doubts"] == []
