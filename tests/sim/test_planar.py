"""A planar world as a robot, and planning in it."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity

from affordlab import AffordlabError, Command, PlanarPlanner, PlanarRobot, UnreachableError, collect, train
from affordlab.core.pushing.routes import route_round

ELL = [(0, 0), (10, 0), (10, 3), (3, 3), (3, 8), (0, 8)]  # cm
RADIUS = 0.8
ANYWHERE = np.array([[-np.inf] * 2, [np.inf] * 2])


class Table(PlanarRobot):
    """In centimetres. The object gives way to the finger, and never turns."""

    def __init__(self, yaw=0.0, **options):
        super().__init__(ELL, RADIUS, unit=0.01, **options)
        self.state = np.array([-10, -10, 0, 0, yaw])

    def observe(self):
        return self.state

    def move(self, x, y):
        for finger in np.linspace(self.state[:2], [x, y], 20):
            outline = affinity.rotate(shapely.Polygon(ELL), self.state[4], (0, 0), use_radians=True)
            way = np.diff(shapely.shortest_line(shapely.Point(finger - self.state[2:4]), outline).coords, axis=0)[0]
            self.state[2:4] += way * max(RADIUS / np.linalg.norm(way) - 1, 0)
        self.state[:2] = x, y


@given(st.tuples(*[st.floats(-6, 16)] * 4))
def test_a_route_ends_where_it_should_and_never_enters_the_object(ends):
    outline = shapely.Polygon(ELL)
    start, end = np.reshape(ends, (2, 2))
    if min(outline.distance(shapely.Point(point)) for point in (start, end)) >= RADIUS:
        route = route_round(outline, start, end, RADIUS, 0.6, ANYWHERE)
        assert np.array_equal(route[-1], end)
        assert shapely.LineString([start, *route]).distance(outline) >= 0.97 * RADIUS


def test_a_push_from_the_far_side_goes_round_and_is_recorded_in_metres_at_the_commands_times():
    robot = Table()
    recording = robot.execute(Command(0.2, 0.015, 0.01, np.pi, 0.142, 1.0))
    assert robot.state[2:4] == pytest.approx([-5, 0])
    phase = recording.time
    travelled = 0.142 * phase**3 * (10 - 15 * phase + 6 * phase**2)
    assert -recording.pose[:, 0] == pytest.approx(np.maximum(travelled - 0.092, 0), abs=1e-3)


def test_a_push_out_of_bounds_is_refused_before_anything_moves():
    robot = Table(bounds=(-20, -20, 10.5, 20))
    with pytest.raises(UnreachableError):
        robot.execute(Command(0.2, 0.015, 0.01, np.pi, 0.15, 1.0))
    assert list(robot.state) == [-10, -10, 0, 0, 0]
    with pytest.raises(AffordlabError, match="times the unit"):
        PlanarRobot.__init__(robot, ELL, RADIUS)


class Sliding:
    """The same world as a predictor, by running it."""

    def fit(self, episodes):
        pass

    def roll_out(self, opening):
        poses = opening.pose.copy()
        outline = shapely.Polygon(0.01 * np.array(ELL))
        for frame, tip in enumerate(opening.pusher_path()[:, 1:, :2].swapaxes(0, 1)):
            lines = shapely.shortest_line(shapely.points(tip - poses[:, frame, :2]), outline)
            way = np.diff(shapely.get_coordinates(lines).reshape(-1, 2, 2), axis=1)[:, 0]
            depth = np.maximum(0.01 * RADIUS / np.maximum(np.linalg.norm(way, axis=1, keepdims=True), 1e-9) - 1, 0)
            poses[:, frame + 1, :2] = poses[:, frame, :2] + depth * way
        return poses


def test_the_planner_reaches_a_far_goal_with_a_turned_object(tmp_path, monkeypatch):
    monkeypatch.setattr("affordlab.learners.planning.planar._LINES", 200)
    robot = Table()
    model = train(collect(tmp_path / "pushes", 3, robot.scene, robot=robot), tmp_path / "model", Sliding(), workers=1)
    planner = PlanarPlanner(model, robot.shape)
    robot = Table(yaw=1.0)
    for _ in range(8):
        robot.execute(planner.ranked(robot.look()[1], robot.pose_of(-12, 17, 1.0), tolerance=0.001)[0])
    assert robot.state[2:4] == pytest.approx([-12, 17], abs=0.3)


def test_the_push_t_example_wins_with_the_formula_and_prints_its_success_last(capsys):
    pytest.importorskip("gym_pusht")
    runpy.run_path(str(Path(__file__).parents[2] / "examples/push_t.py"))["main"](pushes=2, episodes=2)
    _, formula, learned = capsys.readouterr().out.splitlines()[-3:]
    assert formula.endswith("100.0%") and "success rate" in learned
