import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from affordlab import AffordlabError, Task, read_task
from affordlab.core.reaching import SCENARIOS, VIEW, from_pixels, to_pixels
from affordlab.datasets.pictures import read_picture
from affordlab.sim.reaching.catalogue import KINDS, draw_tool
from affordlab.sim.reaching.photographs import photograph_task, photograph_toolkit
from affordlab.sim.reaching.scenarios import draw_task
from affordlab.sim.reaching.task_file import write_task
from affordlab.sim.reaching.task_picture import task_in
from affordlab.sim.reaching.toolkits import draw_colour, scatter

seeds = st.integers(0, 2**32).map(np.random.default_rng)
CENTRES = from_pixels(np.dstack(np.meshgrid(np.arange(64), np.arange(64))) + 0.5)
PIXELS = shapely.box(*(CENTRES - 0.005).T, *(CENTRES + 0.005).T).T
GAP = 'unit = "cm"\ntarget = [5, 20]\nobstacles = [[-32, 10, 3, 15], [7, 10, 32, 15]]\n'


def coverage(shape):
    return shapely.area(shapely.intersection(PIXELS, shape)) / 1e-4


def seen(task):
    return shapely.union_all(shapely.box(*task.obstacles.T)) & shapely.box(*VIEW)


def drawn_elsewhere(task, side, mode="RGB", targets=None):
    image = Image.new(mode, (side, side), (0, 0, 0) if mode == "P" else 0)
    pen = ImageDraw.Draw(image)
    around = [(*(np.array(each) - 0.015), *(np.array(each) + 0.015)) for each in targets or [task.target]]
    shapes = [(pen.rectangle, (-1, -0.01, 1, 0), "red"), *((pen.rectangle, box, "blue") for box in task.obstacles)]
    for draw, (x0, y0, x1, y1), colour in shapes + [(pen.ellipse, box, "green") for box in around]:
        draw((to_pixels([[x0, y1], [x1, y0]]) * side / 64 - [[0], [1]]).round().ravel().tolist(), fill=colour)
    return image


@given(seeds, st.sampled_from(SCENARIOS))
def test_a_task_is_drawn_within_a_quarter_pixel_in_its_colours(world, random, scenario):
    picture = photograph_task(world, task := draw_task(scenario, random))
    shapes = shapely.box(-1, -0.01, 1, 0), shapely.Point(task.target).buffer(0.015), seen(task)
    for channel, (shape, full) in enumerate(zip(shapes, (255, 128, 255), strict=True)):
        assert np.abs(picture[..., channel] / full - coverage(shape)).max() <= 0.25
        assert picture[..., channel].max() == (0 if shape.is_empty else full)


@given(seeds)
def test_toolkits_and_their_masks_match_the_polygons(world, random):
    outlines, colours = (
        scatter([draw_tool(kind, random) for kind in KINDS], random),
        [draw_colour(random) for _ in KINDS],
    )
    picture, masks = photograph_toolkit(world, outlines, colours)
    polygons = [shapely.Polygon(outline) for outline in outlines]
    assert shapely.union_all(polygons).intersection(shapely.box(*VIEW)).area == pytest.approx(
        sum(shapely.area(polygons))
    )
    assert np.abs(picture - np.dstack([coverage(each) for each in polygons]) @ colours).max() <= 0.25 * 255
    for number, polygon in enumerate(polygons, start=1):
        inside, mask = shapely.contains_xy(polygon, *CENTRES.T).T, masks == number
        assert (inside & mask).sum() / (inside | mask).sum() >= 0.9


@pytest.mark.parametrize("scenario", "BDFGH")
@pytest.mark.parametrize(
    ("side", "mode", "kind", "within"),
    [
        (64, "RGB", "png", 0.001),
        (64, "RGB", "jpg", 0.005),
        (500, "RGBA", "png", 0.002),
        (300, "P", "gif", 0.002),
        (1000, "RGB", "jpg", 0.002),
    ],
)
def test_a_picture_gives_back_its_task(world, scenario, side, mode, kind, within, tmp_path):
    task = draw_task(scenario, np.random.default_rng(side))
    image = Image.fromarray(photograph_task(world, task)) if side == 64 else drawn_elsewhere(task, side, mode)
    image.save(path := tmp_path / f"task.{kind}")
    found = task_in(read_picture(path), "task")
    assert np.linalg.norm(found.target - task.target) < 1.5 * within
    assert (seen(found) ^ seen(task)).area / seen(task).length < within
    assert (np.abs(found.obstacles).max() > 1) == (np.abs(task.obstacles).max() > 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda task: drawn_elsewhere(task, 256, targets=[(9, 9)]), "no targets"),
        (lambda task: drawn_elsewhere(task, 256, targets=[(0, 0.3), (0.1, 0.3)]), "2 targets"),
        (lambda task: drawn_elsewhere(task, 256, targets=[(0, 0.3), (0.028, 0.3)]), "two targets that touch"),
        (lambda task: drawn_elsewhere(task, 256, targets=[(0, 0.125)]), "inside an obstacle"),
        (lambda task: drawn_elsewhere(task, 256).rotate(180), "red line"),
        (lambda task: drawn_elsewhere(task, 256).crop((0, 0, 256, 200)), "must be square"),
        (lambda task: Image.new("1", (4097, 4097)), "4,097 pixels a side"),
        (lambda task: Image.new("RGB", (64, 64), "white"), "light background"),
    ],
)
def test_bad_task_pictures(change, cause, tmp_path):
    change(Task([0, 0.3], [[-0.1, 0.1, 0.1, 0.15]])).save(path := tmp_path / "task.png")
    with pytest.raises(AffordlabError, match=cause):
        task_in(read_picture(path), "task")


@pytest.mark.parametrize(
    "text",
    [
        GAP,
        "\ufeff" + GAP.replace("\n", "\r\n\r\n"),
        GAP.upper(),
        "target = [0.05, 0.2]\nobstacles = [[0.03, 0.15, -0.5, 0.1], [0.07, 0.1, 9, 0.15]]",
    ],
)
def test_a_task_file_however_it_is_typed(text, tmp_path):
    (path := tmp_path / "task.toml").write_bytes(text.encode())
    for _ in range(2):
        task = read_task(path)
        np.testing.assert_allclose(task.target, [0.05, 0.2])
        np.testing.assert_allclose(task.obstacles, [[-1.95, 0.1, 0.03, 0.15], [0.07, 0.1, 2.05, 0.15]])
        path.write_text(write_task(task))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GAP.replace("[5, 20]", "[0, 12]"), "inside obstacle 1"),
        (GAP.replace("obstacles", "obstacle"), "has the keys"),
        (GAP.replace('"cm"', '"inch"'), "must be m, cm or mm"),
        (GAP.replace("[5, 20]", "[5, nan]"), "must be the numbers"),
        (GAP.replace("[7, 10, 32, 15]", "[7, 10, 32]"), "obstacle 2"),
        (GAP.replace("[7, 10, 32, 15]", "[7, 10, 7, 15]"), "covers nothing"),
        ("target = [5, 20]", "unit"),
        ("target: 5", "not TOML"),
    ],
)
def test_bad_task_files(text, cause, tmp_path):
    (path := tmp_path / "task.toml").write_text(text)
    with pytest.raises(AffordlabError, match=cause):
        read_task(path)
