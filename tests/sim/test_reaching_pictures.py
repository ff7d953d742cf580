import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from affordlab import AffordlabError, Task, read_task
from affordlab.core.reaching.catalogue import KINDS, draw_tool
from affordlab.core.reaching.regions import polygons_in, region_of
from affordlab.core.reaching.scenarios import draw_task
from affordlab.core.reaching.task import SCENARIOS, VIEW, from_pixels, obstacle_outlines, to_pixels
from affordlab.core.reaching.task_file import write_task
from affordlab.core.reaching.task_picture import task_in
from affordlab.core.reaching.toolkits import draw_colour, scatter
from affordlab.datasets.pictures import read_picture
from affordlab.datasets.task_input import read_task_or_picture
from affordlab.sim.reaching.photographs import photograph_task, photograph_toolkit, with_thin_walls_widened

seeds = st.integers(0, 2**32).map(np.random.default_rng)
CENTRES = from_pixels(np.dstack(np.meshgrid(np.arange(64), np.arange(64))) + 0.5)
PIXELS = shapely.box(*(CENTRES - 0.005).T, *(CENTRES + 0.005).T).T
GAP = 'unit = "cm"\ntarget = [5, 20]\nobstacles = [[-32, 10, 3, 15], [7, 10, 32, 15]]\n'
SHAPES = """unit = "cm"
target = [5, 30]
obstacles = [[-32, 10, -6, 13]]
polygons = [[[-7, 10], [32, 20], [32, 23], [-7, 13]], [[10, 26], [16, 30], [10, 38], [12, 31], [10, 26]]]
circles = [[-3, 24, 3.5], [-30, 35, 6]]
"""
BARE = Task([0, 0.4])


def coverage(shape):
    return shapely.area(shapely.intersection(PIXELS, shape)) / 1e-4


def seen(task):
    return region_of(obstacle_outlines(task)) & shapely.box(*VIEW)


def is_walled_off(task):
    """No way at all, however narrow, leads from the target to the line; not even outside the picture."""
    free = shapely.box(-0.5, -0.1, 0.5, 0.7) - region_of(obstacle_outlines(task))
    (own,) = (part for part in polygons_in(free) if part.contains(shapely.Point(task.target)))
    return own.bounds[1] > 0


def with_stroke(image, ends, colour, width=1):
    ImageDraw.Draw(image).line((to_pixels(ends) * image.width / 64).ravel().tolist(), fill=colour, width=width)
    return image


def across(task, y, colour, width=3):
    """A picture of the task, with a wall from edge to edge."""
    return with_stroke(drawn_elsewhere(task, 256), [(-1, y), (1, y)], colour, width)


def read_back(image, path):
    image.save(path, compress_level=1)
    return read_task_or_picture(path)


def drawn_elsewhere(task, side, mode="RGB", targets=None):
    image = Image.new(mode, (side, side), (0, 0, 0) if mode == "P" else 0)
    pen = ImageDraw.Draw(image)
    around = [(*(np.array(each) - 0.015), *(np.array(each) + 0.015)) for each in targets or [task.target]]
    shapes = [(pen.rectangle, (-1, -0.01, 1, 0), "red"), *((pen.rectangle, box, "blue") for box in task.obstacles)]
    for draw, (x0, y0, x1, y1), colour in shapes + [(pen.ellipse, box, "green") for box in around]:
        draw((to_pixels([[x0, y1], [x1, y0]]) * side / 64 - [[0], [1]]).round().ravel().tolist(), fill=colour)
    return image


@settings(max_examples=16)
@given(seeds, st.sampled_from(SCENARIOS))
def test_a_task_is_drawn_within_a_quarter_pixel_in_its_colours(world, random, scenario):
    picture = photograph_task(world, task := draw_task(scenario, random))
    shapes = shapely.box(-1, -0.01, 1, 0), shapely.Point(task.target).buffer(0.015), seen(task)
    for channel, (shape, full) in enumerate(zip(shapes, (255, 128, 255), strict=True)):
        assert np.abs(picture[..., channel] / full - coverage(shape)).max() <= 0.25
        assert picture[..., channel].max() == (0 if shape.is_empty else full)


@settings(max_examples=8)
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
        (600, "RGB", "jpg", 0.002),
    ],
)
def test_a_picture_gives_back_its_task(world, scenario, side, mode, kind, within, tmp_path):
    task = draw_task(scenario, np.random.default_rng(side))
    image = Image.fromarray(photograph_task(world, task)) if side == 64 else drawn_elsewhere(task, side, mode)
    image.save(path := tmp_path / f"task.{kind}")
    found = task_in(read_picture(path), "task")
    assert np.linalg.norm(found.target - task.target) < 1.5 * within
    assert (seen(found) ^ seen(task)).area / seen(task).length < within
    assert (np.abs(np.vstack(obstacle_outlines(found))).max() > 1) == (np.abs(task.obstacles).max() > 1)
    assert len(polygons_in(seen(found))) == len(polygons_in(seen(task)))
    assert side == 64 or not found.polygons


@pytest.mark.parametrize("rise", [0, 0.17])
@pytest.mark.parametrize(
    ("side", "kind", "colour", "width"),
    [
        (64, "png", "blue", 1),
        (64, "png", (0, 0, 30), 3),
        (64, "jpg", (0, 32, 96), 3),
        (64, "jpg", (68, 114, 196), 3),
        (320, "png", "blue", 2),
        (320, "png", "lightblue", 1),
        (320, "jpg", "blue", 1),
        (320, "jpg", (0, 32, 96), 1),
        (320, "jpg", "lightblue", 10),
        (1100, "png", "navy", 1),
    ],
)
def test_no_wall_vanishes(side, kind, colour, width, rise, tmp_path):
    ends = [(-0.33, 0.1), (0.33, 0.1 + rise)]
    found = read_back(with_stroke(drawn_elsewhere(BARE, side), ends, colour, width), tmp_path / f"task.{kind}")
    assert is_walled_off(found)
    halo = 8 if kind == "jpg" else 3  # pixels
    assert shapely.LineString(ends).buffer((width / 2 + halo) * 0.64 / side).covers(seen(found))
    assert np.linalg.norm(found.target - BARE.target) < 0.64 / side


@pytest.mark.parametrize(("colour", "width"), [("blue", 4), ("navy", 4), ((0, 0, 60), 30), ("lightblue", 4)])
@pytest.mark.parametrize("side", [64, 200])
def test_a_faint_antialiased_wall_meets_bright_ones(side, colour, width, tmp_path):
    posts = [[-1, 0.04, -0.03, 0.3], [0.03, 0.04, 1, 0.3]]
    image = drawn_elsewhere(Task(BARE.target, posts), 4 * side)
    assert not is_walled_off(read_back(image.reduce(4), tmp_path / "open.png"))
    door = with_stroke(Image.new("RGB", image.size), [(-0.05, 0.1), (0.05, 0.13)], colour, width)
    image = Image.fromarray(np.maximum(np.array(image), np.array(door)))
    assert is_walled_off(read_back(image.reduce(4), tmp_path / "shut.png"))


def test_a_dark_hairline_among_jpegs_ripples_is_read_or_refused(tmp_path):
    refusals = []
    for y in np.arange(0.135, 0.22, 0.01):
        image = with_stroke(drawn_elsewhere(BARE, 128), [(-0.33, 0.1), (0.29, 0.2)], "lightblue", 3)
        with_stroke(image, [(-0.33, y), (0.33, y + 0.1)], (0, 32, 96))
        try:
            found = read_back(image, tmp_path / "task.jpg")
            drawn = shapely.LineString([(-0.33, y), (0.33, y + 0.1)]) & shapely.box(*VIEW)
            assert seen(found).buffer(5 * 0.64 / 128).covers(drawn)  # no stretch of 10 pixels is lost
        except AffordlabError as error:
            refusals.append(str(error))
    assert refusals and all("too faint" in refusal for refusal in refusals)


@pytest.mark.parametrize(("side", "colour", "rise"), [(64, (0, 0, 60), 0.17), (400, (0, 0, 30), 0)])
def test_a_wall_that_jpeg_breaks_up_is_refused(side, colour, rise, tmp_path):
    image = with_stroke(drawn_elsewhere(BARE, side), [(-0.33, 0.1), (0.33, 0.1 + rise)], colour)
    with pytest.raises(AffordlabError, match="too faint"):
        read_back(image, tmp_path / "task.jpg")


def test_a_small_webp_is_read_only_if_it_is_lossless(tmp_path):
    image = with_stroke(drawn_elsewhere(BARE, 100), [(-0.33, 0.1), (0.33, 0.2)], "navy", 2)
    image.save(tmp_path / "lossless.webp", lossless=True)
    assert is_walled_off(read_task_or_picture(tmp_path / "lossless.webp"))
    with pytest.raises(AffordlabError, match="lossy WebP"):
        read_back(image, tmp_path / "lossy.webp")


@pytest.mark.parametrize("rise", [0, 0.1])
@pytest.mark.parametrize(("gap", "is_shut"), [(0.002, True), (0.012, True), (0.025, False)])
def test_a_gap_at_the_edge_that_no_tool_fits_is_shut(gap, is_shut, rise, tmp_path):
    end = 0.32 - gap
    wall = [[-end, 0.1], [end, 0.1 + rise], [end, 0.12 + rise], [-end, 0.12]]
    image = drawn_elsewhere(BARE, 320)
    ImageDraw.Draw(image).polygon((5 * to_pixels(wall) - 0.5).round().ravel().tolist(), fill="blue")
    assert is_walled_off(read_back(image, tmp_path / "task.png")) == is_shut
    path = tmp_path / "task.toml"
    path.write_text(write_task(Task(BARE.target, polygons=[wall])))
    task = read_task(path)
    assert is_walled_off(task) == is_shut
    path.write_text(write_task(task))
    assert write_task(read_task(path)) == write_task(task)


@pytest.mark.parametrize("colour", ["blue", "cyan", "teal", (0, 162, 232)])
def test_a_thin_wall_close_round_the_target_is_whole(colour, tmp_path):
    image = drawn_elsewhere(BARE, 320)
    ImageDraw.Draw(image).ellipse((146, 66, 173, 93), outline=colour, width=2)
    found = read_back(image, tmp_path / "task.png")
    assert is_walled_off(found) and np.linalg.norm(found.target - BARE.target) < 0.002


@pytest.mark.parametrize("background", [(40, 42, 54), (0, 43, 54), (1, 36, 86)])
def test_a_dark_theme_is_a_background(background, tmp_path):
    task = Task(BARE.target, [[-0.1, 0.1, 0.1, 0.15]])
    picture = np.array(drawn_elsewhere(task, 128))
    picture[~picture.any(axis=2)] = background
    found = read_back(Image.fromarray(picture), tmp_path / "task.png")
    np.testing.assert_allclose(found.obstacles, task.obstacles, atol=0.002)
    with pytest.raises(AffordlabError, match="darker than its background"):
        wall = with_stroke(Image.fromarray(picture), [(-1, 0.2), (1, 0.2)], (0, 0, background[2]))
        read_back(wall, tmp_path / "task.png")


def test_a_target_may_overlap_the_line(tmp_path):
    found = read_back(drawn_elsewhere(Task([0, 0.01]), 768).reduce(3), tmp_path / "task.png")
    assert np.linalg.norm(found.target - [0, 0.01]) < 0.002


def test_the_ripples_of_resampling_are_no_colour(tmp_path):
    image = with_stroke(drawn_elsewhere(BARE, 800), [(-0.33, 0.08), (-0.08, 0.12)], (68, 114, 196), 37)
    with_stroke(image, [(-0.08, 0.12), (0.33, 0.14)], "blue", 12)
    assert is_walled_off(read_back(image.resize((200, 200), Image.Resampling.BICUBIC), tmp_path / "task.png"))


def test_a_ring_is_hollow_and_round(tmp_path):
    image = drawn_elsewhere(BARE, 640)
    ImageDraw.Draw(image).ellipse((260, 100, 379, 219), outline="blue", width=10)
    found = read_back(image, tmp_path / "ring.png")
    ring = shapely.Point(BARE.target).buffer(0.06) - shapely.Point(BARE.target).buffer(0.05)
    assert is_walled_off(found) and (seen(found) ^ ring).area < 0.0005 * ring.length


def test_polygons_and_circles_are_read_carried_on_written_back_and_drawn(world, tmp_path):
    (path := tmp_path / "task.toml").write_text(SHAPES)
    task = read_task(path)
    np.testing.assert_allclose(task.circles, [[-0.03, 0.24, 0.035], [-0.3, 0.35, 0.06]])
    np.testing.assert_allclose(task.polygons[0], [[-0.07, 0.1], [0.32, 0.2], [0.32, 0.23], [-0.07, 0.13]])
    assert is_walled_off(task) and region_of(obstacle_outlines(task)).covers(shapely.Point(-1, 0.35))
    path.write_text(write_task(task))
    assert write_task(read_task(path)) == write_task(task)
    discs = [shapely.Point(x, y).buffer(radius) for x, y, radius in task.circles]
    truth = shapely.union_all([*shapely.box(*task.obstacles.T), *map(shapely.Polygon, task.polygons), *discs])
    assert np.abs(photograph_task(world, task)[..., 2] / 255 - coverage(truth)).max() <= 0.25


def test_the_model_sees_a_wall_thinner_than_the_cameras_samples(world):
    task = Task(BARE.target, [[-2, 0.1015, 2, 0.1025]])
    assert not photograph_task(world, task)[..., 2].any()
    assert (photograph_task(world, with_thin_walls_widened(task))[..., 2].max(axis=0) > 127).all()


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
        (lambda task: drawn_elsewhere(Task(task.target, [-1, 0.299, 1, 0.302]), 512), "hides part of one"),
        (lambda task: with_stroke(drawn_elsewhere(task, 256), [(-1, 0.2), (1, 0.2)], "white"), "255, 255, 255 at"),
        (lambda task: with_stroke(drawn_elsewhere(task, 256), [(-1, 0.2), (1, 0.2)], "gold"), "255, 215, 0 at"),
        (lambda task: with_stroke(drawn_elsewhere(task, 256), [(0, 0.2), (1, 0.2)], "red"), "255, 0, 0 at"),
        (lambda task: with_stroke(drawn_elsewhere(task, 256), [(0, 0.3), (1, 0.3)], "green"), "0, 128, 0 at"),
        (lambda task: with_stroke(drawn_elsewhere(task, 256, "RGBA"), [(0, 0.2), (1, 0.2)], "black"), "has black"),
        (lambda task: across(task, 0.01, (150, 75, 0)), "150, 75, 0 at"),
        (lambda task: across(task, 0.004, (255, 127, 39)), "255, 127, 39 at"),
        (lambda task: across(task, 0.01, (200, 0, 0)), "200, 0, 0 at"),
        (lambda task: across(task, 0.2, (0, 128, 0), width=8), "0, 128, 0 at"),
        (lambda task: across(task, 0.27, (0, 255, 230)), "0, 255, 230 at"),
        (lambda task: with_stroke(drawn_elsewhere(task, 256), [(-0.02, 0.275), (0.02, 0.275)], "green"), "128, 0 at"),
        (lambda task: ImageOps.expand(across(task, 0.2, "blue"), 7), "has a margin"),
    ],
)
def test_bad_task_pictures(change, cause, tmp_path):
    change(Task([0, 0.3], [[-0.1, 0.1, 0.1, 0.15]])).save(path := tmp_path / "task.png")
    with pytest.raises(AffordlabError, match=cause):
        read_task_or_picture(path)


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
        (SHAPES.replace("[5, 30]", "[-2, 25]"), "inside circle 1"),
        (SHAPES.replace("[5, 30]", "[14, 30]"), "inside polygon 2"),
        (SHAPES.replace("[32, 20], [32, 23]", "[32, 23], [32, 20]"), "task.toml: polygon 1 crosses"),
        (SHAPES.replace("[-3, 24, 3.5]", "[-3, 24, 0]"), "circle 1 has the radius 0"),
        (SHAPES.replace("[-3, 24, 3.5]", "[-300, 240, 35]"), "circle 1 covers nothing"),
        (GAP + "polygons = [[0, 1], [5, 1], [5, 5]]", "One triangle is"),
        ("target = [5, 20]", "unit"),
        ("target: 5", "not TOML"),
    ],
)
def test_bad_task_files(text, cause, tmp_path):
    (path := tmp_path / "task.toml").write_text(text)
    with pytest.raises(AffordlabError, match=cause):
        read_task(path)
