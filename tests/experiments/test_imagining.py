"""The shipped model, from a user's files to the arm's hand."""

import json

import numpy as np
import pytest
import shapely
import torch
import trimesh
from PIL import Image, ImageDraw

import affordlab
from affordlab.analysis.tools.metrics import judging_scores
from affordlab.analysis.tools.scoring import Trial
from affordlab.cli.main import main
from affordlab.core.reaching.applicability import Probe
from affordlab.core.reaching.outlines import read_outline
from affordlab.core.reaching.task import Placement
from affordlab.datasets.pictures import read_picture
from affordlab.experiments.tools.demonstration import demonstrate_tools
from affordlab.learners.imagination import proposals
from affordlab.learners.imagination.judging import judge
from affordlab.learners.imagination.repainting import repaint
from affordlab.learners.imagination.toolkit_file import read_toolkit
from affordlab.learners.shipped import SHIPPED
from affordlab.sim.reaching.photographs import photograph_task

TASKS = {
    "far": "target = [0.05, 0.3]",
    "near": "target = [0, 0.06]",
    "aside": 'unit = "cm"\ntarget = [6, 17]\nobstacles = [[-32, 8, -4, 13], [1, 8, 32, 13]]',
    "sealed": "target = [0, 0.5]\nobstacles = [[-1, 0.1, 1, 0.45]]",
}


def draw_kit(path, sticks, side=256):
    image = Image.new("RGB", (side, side))
    for number in range(sticks):
        box = np.array([6 + 12 * number, 20, 10 + 12 * number, 35]) * side / 64
        ImageDraw.Draw(image).rectangle(box.tolist(), fill=["orange", "violet"][number % 2])
    image.save(path)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    for stem, text in TASKS.items():
        (folder / f"{stem}.toml").write_text(text)
    draw_kit(folder / "kit.png", 2)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    affordlab.imagine_tools(sorted(folder.glob("*.toml")), folder / "kit.png", folder / "run")
    return folder / "run"


def test_the_shipped_model_is_small_and_judges_unseen_instances(shipped, reaching):
    assert all(sum(path.stat().st_size for path in own.iterdir()) < 10e6 for own in SHIPPED.values())
    truth = reaching.instances("train")  # of another seed than the model's
    seen = judge(shipped, truth.tasks, truth.toolkits)
    scores = judging_scores(truth, seen.slots, seen.utility)
    assert min(scores[metric].value for metric in ("TU", "TD", "TS")) > 95


def test_imagined_tools_are_snug_and_fit_their_own_task(shipped, reaching):
    trial = Trial(shipped, reaching.instances("train", "C")[:40], tasks=20, seed=0)
    trial.imagine(candidates=1)
    own, swapped = trial.scores[""], trial.scores["swapped"]
    assert own["TI-Infeasible"].value >= 90 and own["snug"].value >= swapped["snug"].value + 30


def test_one_shot_imagination_never_calls_the_check(shipped, reaching, monkeypatch):
    truth = reaching.instances("train", "D")[1:2]
    with monkeypatch.context() as patch:
        patch.setattr(Probe, "__init__", None)
        seen = judge(shipped, truth.tasks, truth.toolkits)
        start = seen.tools.select(slice(1), 0)
        paths = proposals.propose(shipped, seen.tasks, start.latents, seed=0, candidates=1)
        (outline,) = proposals.traced(shipped, paths[-1, :, 0], start)
    assert torch.equal(paths[0, :, 0], start.latents) and not truth.feasible[0]
    assert affordlab.working_pose(truth.geometry[0], outline)


def test_each_task_gets_its_files_and_an_honest_verdict(folder, run):
    tools = json.loads((run / "metrics.json").read_text())["tools"]
    found_by = {"far": "imagination", "near": "toolkit", "aside": "imagination", "sealed": None}
    assert {stem: own["found_by"] for stem, own in tools.items()} == found_by
    assert not tools["sealed"]["works"] and not list((run / "sealed").glob("tool*"))
    for stem in TASKS.keys() - {"sealed"}:
        outline = read_outline(run / stem / "tool.wkt")
        assert affordlab.check_tool(folder / f"{stem}.toml", run / stem / "tool.wkt") is not None
        assert tools[stem]["works"] and tools[stem]["passes_check"] and tools[stem]["belief_in_proposal"] > 0.5
        assert (tools[stem]["belief_in_kit"] > 0.5) == (stem == "near")
        solid = trimesh.load_mesh(run / stem / "tool.stl")
        assert solid.is_volume and solid.volume == pytest.approx(8e6 * shapely.Polygon(outline).area, rel=1e-3)
    assert Image.open(run / "aside/imagination.gif").n_frames > 10


def test_the_kits_tool_is_the_one_that_was_drawn(run):
    traced = shapely.Polygon(read_outline(run / "near/tool.wkt"))
    left, front, right, back = traced.bounds
    assert (right - left, back - front) == pytest.approx((0.0425, 0.1525), abs=0.003)


@pytest.mark.parametrize("side", [64, 512])
@pytest.mark.parametrize(
    "shapes",
    [
        [shapely.box(19, 10, 22, 45) | shapely.box(10, 27, 30, 28.25)],
        [shapely.box(19.75, 10, 21.25, 45)],
        [shapely.box(19.625, 10, 21.375, 45)],
        [shapely.box(10, 10, 30, 30) - shapely.box(13, 13, 27, 27)],
        [shapely.box(19, 30, 22, 45), shapely.box(19, 10, 22, 30)],
    ],
    ids=["thin crossbar", "1.5 cm", "1.75 cm", "ring", "touching"],
)
def test_a_kit_is_traced_as_drawn(shipped, shapes, side, tmp_path):
    centres = (np.arange(512) + 0.5) / 8
    picture = np.zeros((512, 512, 3), np.uint8)
    for shape, colour in zip(shapes, [(255, 165, 0), (255, 0, 255)], strict=False):
        picture[shapely.contains_xy(shape, centres, centres[:, None])] = colour
    Image.fromarray(picture).reduce(512 // side).save(tmp_path / "kit.png")
    _, outlines = read_toolkit(tmp_path / "kit.png", shipped)
    error = 0.5 if side == 64 else 0.1  # centimetres
    for shape, outline in zip(shapes, outlines, strict=True):
        traced = shapely.Polygon(100 * outline)
        assert np.ptp(100 * outline, axis=0) == pytest.approx(
            np.subtract(shape.bounds[2:], shape.bounds[:2]), abs=error
        )
        assert traced.is_valid and abs(traced.area - shape.area) < error * shape.length / 2


def test_a_kit_that_is_too_thin_is_called_so(shipped, tmp_path):
    image = Image.new("RGB", (256, 256))
    image.paste("orange", (80, 40, 84, 180))
    image.save(tmp_path / "kit.png")
    with pytest.raises(affordlab.AffordlabError, match="too thin"):
        read_toolkit(tmp_path / "kit.png", shipped)


@pytest.mark.parametrize(("candidates", "is_redone"), [(4, True), (1, False)])
def test_a_failure_in_format_version_1_is_tried_again(folder, candidates, is_redone, tmp_path):
    def imagine():
        run = affordlab.imagine_tools(
            folder / "near.toml", folder / "kit.png", tmp_path, candidates=candidates, films=False
        )
        return run["tools"]["near"]

    result = imagine() | {"passes_check": False}
    del result["works"], result["found_by"]
    (tmp_path / "near/result.json").write_text(json.dumps(result))
    (tmp_path / "near/tool.wkt").write_text("POLYGON ((0 0, 0.02 0, 0.02 0.02, 0 0))")
    (tmp_path / "near/reach.json").write_text(json.dumps({"tried": False, "outcome": "not tried: no pose works"}))
    result = imagine()
    assert result["passes_check"] == is_redone and ("reach" not in result) == is_redone


def test_the_verdict_is_the_checks_whatever_the_model_believes(folder, tmp_path, capsys):
    tasks = {
        "wall": 'unit = "cm"\ntarget = [0, 22]\nobstacles = [[-32, 10, 32, 12]]',
        "cup": 'unit = "cm"\ntarget = [0, 15]\npolygons = [[[-6, 22], [-6, 9], [6, 9], [6, 22], [4, 22], [4, 11], '
        "[-4, 11], [-4, 22]]]\ncircles = [[9, 12, 3]]",
    }
    for stem, text in tasks.items():
        (tmp_path / f"{stem}.toml").write_text(text)
    files = sorted(tmp_path.glob("*.toml"))
    checked = affordlab.imagine_tools(files, folder / "kit.png", tmp_path / "checked", films=False)
    assert [(own["works"], own["found_by"]) for own in checked["tools"].values()] == [(True, "search"), (False, None)]
    assert "1 of 2 (1 from a search). No tool was found for 1." in checked["summary"]
    assert trimesh.load_mesh(tmp_path / "checked/cup/tool.stl").is_volume
    reached = affordlab.reach_with_tools(tmp_path / "checked", films=False, workers=1)["tools"]
    assert [own["reach"]["outcome"] for own in reached.values()] == ["touches the target", "not tried: no tool"]

    one_shot = affordlab.imagine_tools(files, folder / "kit.png", tmp_path / "one", candidates=1, films=False)["tools"]
    assert [(own["works"], own["found_by"]) for own in one_shot.values()] == [(False, "imagination")] * 2
    assert one_shot["wall"]["belief_in_proposal"] > 0.9 and (tmp_path / "one/wall/tool.wkt").exists()
    assert main(["report", str(tmp_path / "checked"), str(tmp_path / "one"), "--out", str(tmp_path / "both")]) == 0
    shown = capsys.readouterr().out
    assert "none found" in shown and shown.count("fails") == 2 and " works" not in shown


def test_the_reference_cases(shared, tmp_path):
    cases = shared / "cases/tasks"
    tasks = [*cases.glob("*.toml"), *cases.glob("*wall.png")]
    tools = affordlab.imagine_tools(tasks, cases / "toolkit.png", tmp_path, films=False)["tools"]
    assert len(tools) == 7 and {stem for stem, own in tools.items() if own["works"]} == {"chevron", "ring"}


def test_check_takes_a_picture_and_answers_in_json(folder, run, world, tmp_path, capsys):
    answers = {}
    for stem in ("aside", "sealed"):
        picture = tmp_path / f"{stem}.png"
        Image.fromarray(photograph_task(world, affordlab.read_task(folder / f"{stem}.toml"))).save(picture)
        assert main(["tools", "check", str(picture), str(run / "aside/tool.wkt"), "--json"]) == 0
        answers[stem] = json.loads(capsys.readouterr().out)
    assert answers["sealed"] == {"works": False, "pose": None}
    placed = Placement(**answers["aside"]["pose"]).apply(read_outline(run / "aside/tool.wkt"))
    assert answers["aside"]["works"] and shapely.Polygon(placed).distance(shapely.Point(0.06, 0.17)) < 0.001


def test_the_arm_uses_them(run, capsys, monkeypatch):
    monkeypatch.setattr("affordlab.experiments.tools.reaching._SIZE", (112, 84))
    assert main(["tools", "reach", str(run), "--workers", "1"]) == 0
    assert "3 of 3 succeed" in capsys.readouterr().out
    assert Image.open(run / "aside/reach.gif").n_frames > 10 and not (run / "sealed/reach.gif").exists()


def test_the_demos_second_act(tmp_path, monkeypatch):
    monkeypatch.setattr("affordlab.experiments.tools.reaching._SIZE", (112, 84))
    (own,) = demonstrate_tools(tmp_path, seed=0, device="cpu")["tools"].values()
    assert own["belief_in_kit"] < 0.5 and own["found_by"] == "imagination" and own["reach"]["succeeded"]


def test_pictures_of_any_kind_give_the_same_tool(folder, run, world, tmp_path):
    picture = Image.fromarray(photograph_task(world, affordlab.read_task(folder / "aside.toml")))
    large = picture.resize((700, 700), Image.Resampling.NEAREST)
    clear = Image.merge("RGBA", [*large.split(), large.convert("L").point(lambda value: 255 * (value > 0))])
    kinds = {"ours.png": picture, "clear.PNG": clear, "palette.gif": large.quantize(), "lossy.jpg": large}
    for name, image in kinds.items():
        image.save(tmp_path / name)
    kits = [draw_kit(tmp_path / f"kit{side}.jpg", 2, side) for side in (64, 128, 999, 4096)]
    tools = affordlab.imagine_tools([tmp_path / name for name in kinds], kits, tmp_path / "run", films=False)["tools"]
    length = json.loads((run / "aside/result.json").read_text())["longest_chord"]
    for stem, own in tools.items():
        assert affordlab.check_tool(folder / "aside.toml", tmp_path / "run" / stem / "tool.wkt")
        assert own["longest_chord"] == pytest.approx(length, abs=0.02)


def test_the_fringes_of_a_small_jpeg_are_no_tools(shipped, reaching, tmp_path):
    truth, counts = reaching.instances("train")[:60], []
    for toolkit in truth.toolkits:
        Image.fromarray(toolkit).save(tmp_path / "kit.jpg")
        counts.append(repaint(shipped, read_picture(tmp_path / "kit.jpg"))[1])
        assert (repaint(shipped, toolkit)[0] == toolkit).all()
    assert np.mean(counts == (truth.kinds != "").sum(axis=1)) >= 0.95


def test_bad_tasks_are_named_and_cost_the_others_nothing(folder, run, tmp_path, capsys):
    for name in ("twin.toml", "Twin.png", "text.png", "empty.toml", "crowded.toml", "...toml"):
        (tmp_path / name).write_text(TASKS["far"])
    kit = folder / "kit.png"
    cases = [
        (folder / "far.toml", kit, None),
        (tmp_path / "twin.toml", kit, "twin.toml shares the stem"),
        (tmp_path / "Twin.png", kit, "Twin.png shares the stem"),
        (tmp_path / "text.png", kit, "text.png is not a picture"),
        (tmp_path / "absent.png", kit, "absent.png: No such file"),
        (tmp_path / "...toml", kit, "cannot name its folder"),
        (tmp_path / "empty.toml", draw_kit(tmp_path / "0.png", 0), "0.png shows no tool"),
        (tmp_path / "crowded.toml", draw_kit(tmp_path / "4.png", 4), "4.png shows more than 3"),
    ]
    tasks, kits, causes = zip(*cases, strict=True)
    assert (
        main(list(map(str, ["tools", "imagine", "--task", *tasks, "--toolkit", *kits, "--out", tmp_path / "run"]))) == 2
    )
    for cause, line in zip(causes[1:], capsys.readouterr().err.splitlines(), strict=True):
        assert cause in line
    assert [path.parent.name for path in tmp_path.glob("run/*/tool.wkt")] == ["far"]
    alone, together = (shapely.Polygon(read_outline(each / "far/tool.wkt")) for each in (tmp_path / "run", run))
    assert alone.hausdorff_distance(together) < 0.002


def test_a_tool_is_never_replaced_by_that_of_another_task(folder, run, tmp_path, refused):
    (tmp_path / "far.toml").write_text(TASKS["near"])
    before, command = (
        (run / "far/tool.wkt").read_text(),
        ["tools", "imagine", "--toolkit", folder / "kit.png", "--out", run],
    )
    assert "another task or toolkit" in refused(*command, "--task", tmp_path / "far.toml")
    assert "candidates is 6 there" in refused(*command, "--task", folder / "far.toml", "--candidates", 8)
    assert (run / "far/tool.wkt").read_text() == before


def test_check_names_a_crossing_outline_and_a_buried_target(folder, tmp_path, refused):
    (tool := tmp_path / "tool.wkt").write_text("POLYGON ((0 0, 0.1 0.3, 0.1 0, 0 0.3, 0 0))")
    assert "crosses or touches itself at (0.05 0.15)" in refused("tools", "check", folder / "far.toml", tool)
    (task := tmp_path / "task.toml").write_text("target = [0, 0.2]\nobstacles = [[-0.1, 0.1, 0.1, 0.3]]")
    assert "inside obstacle 1" in refused("tools", "check", task, tool)
