"""Films of an episode, drawn without a simulator, with a prediction as a ghost over the truth."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.camera import Camera
from ..core.episodes import Episodes
from ..core.finger import BALL_RADIUS, ROD_LENGTH, ROD_RADIUS
from ..core.pose import place
from .gifs import to_gif

OVERSAMPLING = 2  # neither renderer antialiases, so frames are drawn large and reduced

_BACKGROUND, _GRID, _TRAIL, _FINGER = (246, 246, 242), (214, 214, 208), (150, 150, 154), (70, 70, 76)
_TRUE, _TRUE_EDGE, _GHOST = np.array([242, 178, 64]), (140, 92, 16), (0, 114, 178)
_GRID_STEP = 0.05
_MOST_GRID_STEPS = 30  # to either side; beyond that, the step is ten times as long
# Stands for an object of unknown shape, and points along its x axis.
_MARKER = 0.001 * np.array([[-20, -15, 0], [10, -15, 0], [24, 0, 0], [10, 15, 0], [-20, 15, 0]])
_LAST_FRAME_MS = 1000


def sketch(truth: Episodes, ghost: Episodes | None, size: tuple[int, int], ghost_is: str = "predicted") -> bytes:
    """A GIF of one episode: a polyflap from the side, and any other object from above."""
    shown = [place(each.pose[0], np.concatenate(_faces(each))) for each in (truth, ghost) if each is not None]
    points = np.concatenate([*(corners.reshape(-1, 3) for corners in shown), _tip_path(truth)])
    direction = np.array([0, -0.01, 1]) if truth.shapes is None else np.array([0.55, -1, 0.7])
    camera = Camera.framing(points, direction, size).enlarged(OVERSAMPLING)
    return film(_sketched_frames(truth, camera), camera, truth, ghost, ghost_is)


def film(
    frames: Iterable[Image.Image], camera: Camera, truth: Episodes, ghost: Episodes | None, ghost_is: str = "predicted"
) -> bytes:
    """A GIF at true speed, from oversampled RGBA frames taken by `camera`, which are set on a table."""
    finished, font = [], ImageFont.load_default(13 * OVERSAMPLING)
    table = draw_table(camera)
    for frame, bodies in enumerate(frames):
        image = table.copy()
        image.paste(bodies, mask=bodies)
        pen = ImageDraw.Draw(image, "RGBA")
        right, bottom = camera.size[0] - 16, camera.size[1] - 12
        pen.text((16, bottom), f"{truth.time[0, frame]:.2f} s", fill=_FINGER, font=font, anchor="ld")
        if ghost is not None:
            pen.text((right, bottom), ghost_is, fill=_GHOST, font=font, anchor="rd")
            for face in _faces(ghost):
                _polygon(pen, camera, place(ghost.pose[0, frame], face), (*_GHOST, 28), _GHOST)
        finished.append(image.reduce(OVERSAMPLING))
    # A GIF counts in hundredths of a second, and browsers slow down anything under two.
    durations = np.clip(np.diff(10 * np.round(100 * truth.time[0])), 20, 1000).tolist()
    return to_gif(finished, [*durations, _LAST_FRAME_MS])


def _sketched_frames(truth: Episodes, camera: Camera) -> Iterator[Image.Image]:
    path = _tip_path(truth)
    for frame, pose in enumerate(truth.pose[0]):
        image = Image.new("RGBA", camera.size)
        pen = ImageDraw.Draw(image)
        faces = [place(pose, face) for face in _faces(truth)]
        faces.sort(key=lambda face: -float(np.linalg.norm(face.mean(axis=0) - camera.eye)))
        for face in faces:
            _plate(pen, camera, face)
        if len(path):
            pen.line(_pixels(camera, path[: frame + 1]), fill=_TRAIL, width=2)
            _finger(pen, camera, path[frame], with_rod=truth.shapes is not None)
            hiding = [
                _normal(face) @ (camera.eye - face[0]) * (_normal(face) @ (path[frame] - face[0])) < 0 for face in faces
            ]
            for face in faces[hiding.index(True) :] if any(hiding) else []:
                _plate(pen, camera, face)
        yield image


def _plate(pen: ImageDraw.ImageDraw, camera: Camera, face: np.ndarray) -> None:
    light = 0.85 + 0.15 * abs(_normal(face)[2])
    _polygon(pen, camera, face, (light * _TRUE).astype(int).tolist(), _TRUE_EDGE)


def _normal(face: np.ndarray) -> np.ndarray:
    area = np.cross(face, np.roll(face, -1, axis=0)).sum(axis=0)
    return area / np.linalg.norm(area)


def draw_table(camera: Camera) -> Image.Image:
    image = Image.new("RGB", camera.size, _BACKGROUND)
    # Far enough to lie under all that a wide-angle camera shows.
    reach = float(np.linalg.norm(camera.eye - camera.target) * max(0.4, 1.6 * np.tan(camera.field_of_view / 2)))
    step = _GRID_STEP * 10 ** max(0, np.ceil(np.log10(reach / (_MOST_GRID_STEPS * _GRID_STEP))))
    centre = np.array([*(step * np.round(camera.target[:2] / step)), 0])
    for offset in step * np.arange(-(reach // step), reach // step + 1):
        for ends in ([[offset, -reach, 0], [offset, reach, 0]], [[-reach, offset, 0], [reach, offset, 0]]):
            ImageDraw.Draw(image).line(_pixels(camera, camera.in_front(centre + ends)), fill=_GRID, width=2)
    return image


def _finger(pen: ImageDraw.ImageDraw, camera: Camera, tip: np.ndarray, with_rod: bool) -> None:
    ball, top = _pixels(camera, tip + np.array([[0, 0, 0], [0, 0, ROD_LENGTH]]))
    per_metre = camera.size[1] / 2 / np.tan(camera.field_of_view / 2) / np.linalg.norm(tip - camera.eye)
    if with_rod:
        pen.line([ball, top], fill=_FINGER, width=round(2 * ROD_RADIUS * per_metre))
    pen.circle(ball, float((BALL_RADIUS if with_rod else ROD_RADIUS) * per_metre), fill=_FINGER)


def _faces(episodes: Episodes) -> list[np.ndarray]:
    return [_MARKER] if episodes.shapes is None else [plate.face() for plate in episodes.shapes.each[0].plates]


def _tip_path(episode: Episodes) -> np.ndarray:
    return np.empty((0, 3)) if episode.tip is None else episode.tip[0]


def _polygon(
    pen: ImageDraw.ImageDraw, camera: Camera, face: np.ndarray, fill: Sequence[int], edge: Sequence[int]
) -> None:
    outline = _pixels(camera, face)
    pen.polygon(outline, fill=tuple(fill))
    pen.line([*outline, *outline[:2]], fill=tuple(edge), width=3, joint="curve")


def _pixels(camera: Camera, points: np.ndarray) -> list[tuple[float, float]]:
    return [(x, y) for x, y in camera.project(points).tolist()]
