import ast
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from affordlab import AffordlabError
from affordlab.core.reaching import edits
from affordlab.core.reaching.applicability import Probe
from affordlab.core.reaching.catalogue import KINDS, draw_tool
from affordlab.core.reaching.families import find_family
from affordlab.core.reaching.task import BEYOND

CRANK = Path(__file__).parents[2] / "examples/crank.toml"


@given(st.integers(0, 10**6))
def test_any_chain_of_edits_leaves_one_simple_tool(seed):
    random = np.random.default_rng(seed)
    outline = other = draw_tool("hook", random)
    for _ in range(12):
        (_, outline), other = edits.edit(outline, other, random), outline
        assert shapely.Polygon(outline).is_valid and shapely.Polygon(outline).area > 0.0002


def test_edits_know_neither_the_catalogue_nor_a_task():
    tree = ast.parse(Path(edits.__file__).read_text())
    ours = [
        name.name for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level for name in node.names
    ]
    assert ours == ["longest_chord"]


def test_a_bar_grows_anywhere_and_any_way_and_seldom_makes_a_claw():
    random, hook = np.random.default_rng(0), shapely.Polygon([(0, 0), (3, 0), (3, 27), (14, 27), (14, 30), (0, 30)])
    hook, cup = shapely.transform(hook, lambda points: points / 100), find_family("H").draw(random)
    grown = [edits.EDITS["grow"](hook, None, random) for _ in range(400)]
    added = shapely.get_coordinates(shapely.centroid([each - hook for each in grown]))
    assert np.histogram(added[:, 1], 4, (0, 0.3))[0].min() > 25 and 0.25 < (added[:, 0] < 0).mean() < 0.5
    assert np.mean([Probe(shapely.get_coordinates(each.exterior)[:-1]).reaches(cup) for each in grown]) < 0.05


def test_the_ninth_scenario_needs_a_shape_that_the_catalogue_lacks():
    random, family = np.random.default_rng(0), find_family(CRANK)
    tasks = [family.draw(random) for _ in range(10)]
    crank = Probe(np.array([(0, 0), (3, 0), (3, 18), (-9.5, 18), (-9.5, 30), (-12.5, 30), (-12.5, 15), (0, 15)]) / 100)
    assert sum(map(crank.reaches, tasks)) >= 5
    assert not any(probe.reaches(task) for probe in (Probe(draw_tool(k, random)) for k in KINDS * 30) for task in tasks)


def test_ranges_are_drawn_shifted_and_mirrored_and_walls_run_on(tmp_path):
    (tmp_path / "wall.toml").write_text(
        'unit = "cm"\ntarget = [5, [20, 30]]\nobstacles = [[-32, 5, 0, 8]]\nshift = [[0, 4], 1]'
    )
    random, family = np.random.default_rng(0), find_family(tmp_path / "wall.toml")
    tasks = [family.draw(random) for _ in range(200)]
    (x, y), boxes = np.transpose([task.target for task in tasks]), np.concatenate([task.obstacles for task in tasks])
    np.testing.assert_allclose(
        [np.abs(x).min(), np.abs(x).max(), y.min(), y.max()], [0.05, 0.09, 0.21, 0.31], atol=0.003
    )
    np.testing.assert_allclose(np.sort(np.abs(boxes[:, [0, 2]] - x[:, None])), np.tile([0.05, BEYOND], (200, 1)))
    assert 70 < (x < 0).sum() < 130


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("target = [0, [0.3, 0.2]]", "empty range"),
        ("target = [0, [0.2, 0.3]]\nobstacles = [[-0.1, 0.1, 0.1, [0.31, 0.4]]]", "inside obstacle 1"),
        ("target = [0, [0.2, 0.3001]]\nobstacles = [[-0.1, 0.1, 0.1, 0.3]]", "inside obstacle 1"),
        ("target = [0, [20, 30]]", "unit"),
        ("target = [0, [0.2, 0.3]]\nshift = [[-0.1, 0.4], 0]", r"may be at \(0.4, 0.3\)"),
        ("target = [0, 0.2]", "no range"),
        ("target = [0, [0.2, 0.3]]\ncircles = [[0, 0.1, 0.02]]", "has circles. A family to practise on takes boxes"),
        ("target = [0, [0.2, 0.3]]\nshift = [-0.05, 0.05]", "shift is a fixed"),
        ("target = [0, '0.2-0.3']", "y is 0.2-0.3, but"),
        ("target = [0, [0.2, 0.3, 0.4]]", "least, most"),
        ("target = [0, 0.2]\nobstacles = [[0, 0.1, 0.1]]", "x0, y0, x1, y1"),
    ],
)
def test_a_family_that_cannot_be_drawn_is_refused(tmp_path, text, cause):
    (tmp_path / "family.toml").write_text(text)
    with pytest.raises(AffordlabError, match=cause):
        find_family(tmp_path / "family.toml")
