"""Films of an episode, drawn without a simulator, with a prediction as a ghost over the truth."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont
from scipy.spatial import ConvexHull

from ..core.camera import Camera
from ..core.episodes import Episodes
from ..core.objects.finger import ROD_LENGTH, ROD_SHARE
from ..core.objects.polyflap import Polyflap
from ..core.objects.solids import Upright
from ..core.pose import place, rotation_of
from .gifs import to_gif

OVERSAMPLING = 2  # neither renderer antialiases, so frames are drawn large and reduced

BACKGROUND_COLOUR = (246, 246, 242)
_GRID_COLOUR = (214, 214, 208)
_TRAIL_COLOUR = (150, 150, 154)
_FINGER_COLOUR = (70, 70, 76)
_FACE_COLOUR = np.array([242, 178, 64])
_EDGE_COLOUR = (140, 92, 16)
_GHOST_COLOUR = (0, 114, 178)
_GHOST_FILL = (*_GHOST_COLOUR, 28)

_FROM_ABOVE = np.array([0, -0.01, 1])  # directions to the camera
_FROM_THE_SIDE = np.array([0.55, -1, 0.7])
_LIGHT = np.array([0.48, -0.36, 0.8])  # the direction to it
_MOST_OUTLINED_FACES = 20
_EDGE_WIDTH = 3  # pixels
_ROD_AXIS = np.array([[0, 0, 0], [0, 0, ROD_LENGTH]])  # its ends, from the tip
_GRID_STEP = 0.05  # m
_MOST_GRID_STEPS = 30  # to either side; beyond that, the step is ten times as long
# Stands for an object of unknown shape, and points along its x axis.
_MARKER = 0.001 * np.array([[-20, -15, 0], [10, -15, 0], [24, 0, 0], [10, 15, 0], [-20, 15, 0]])
_SHORTEST_FRAME_MS = 20  # browsers slow down anything shorter
_LONGEST_FRAME_MS = 1000  # as the last frame lasts

Outline = list[tuple[float, ...]]  # in pixels


def sketch(truth: Episodes, ghost: Episodes | None, size: tuple[int, int], ghost_is: str = "predicted") -> bytes:
    """A GIF of one episode: an object from the side or, if its shape is unknown, a marker from above.

    Args:
        truth: the episode.
        ghost: other poses at the same frames, drawn translucent.
        size: the width and height in pixels.
        ghost_is: the ghost's label.
    """
    camera = side_camera([truth] if ghost is None else [truth, ghost], size)
    return film(sketched_frames(truth, camera), camera, truth, ghost, ghost_is)


def side_camera(shown: Sequence[Episodes], size: tuple[int, int]) -> Camera:
    """An oversampled one, which sees these episodes whole and the first one's finger."""
    corners = [place(episode.pose[0], _Body(episode).vertices).reshape(-1, 3) for episode in shown]
    direction = _FROM_ABOVE if shown[0].shapes is None else _FROM_THE_SIDE
    return Camera.framing(np.concatenate([*corners, _tip_path(shown[0])]), direction, size).enlarged(OVERSAMPLING)


def film(
    frames: Iterable[Image.Image], camera: Camera, truth: Episodes, ghost: Episodes | None, ghost_is: str = "predicted"
) -> bytes:
    """A GIF at true speed, from oversampled RGBA frames taken by `camera`, which are set on a table.

    The other arguments are those of `sketch`.
    """
    font = ImageFont.load_default(13 * OVERSAMPLING)
    width, height = camera.size
    table = draw_table(camera)
    ghost_body = _Body(truth if ghost is None else ghost)
    finished = []
    for frame, bodies in enumerate(frames):
        image = table.copy()
        image.paste(bodies, mask=bodies)
        pen = ImageDraw.Draw(image, "RGBA")
        pen.text((16, height - 12), f"{truth.time[0, frame]:.2f} s", fill=_FINGER_COLOUR, font=font, anchor="ld")
        if ghost is not None:
            pen.text((width - 16, height - 12), ghost_is, fill=_GHOST_COLOUR, font=font, anchor="rd")
            _draw_ghost(image, ghost_body, ghost.pose[0, frame], camera)
        finished.append(image.reduce(OVERSAMPLING))
    times_ms = 10 * np.round(100 * truth.time[0])  # a GIF counts in hundredths of a second
    durations = np.clip(np.diff(times_ms), _SHORTEST_FRAME_MS, _LONGEST_FRAME_MS).tolist()
    return to_gif(finished, [*durations, _LONGEST_FRAME_MS])


class _Body:
    """An episode's object as faces to draw, or the marker where its shape is unknown."""

    def __init__(self, episode: Episodes) -> None:
        self.shape = None if episode.shapes is None else episode.shapes.each[0]
        faces = [_MARKER] if self.shape is None else self.shape.faces
        self.is_outlined = len(faces) <= _MOST_OUTLINED_FACES
        self.vertices = np.concatenate(faces)
        self._ends = np.cumsum([0, *map(len, faces)])
        self._centres = np.array([face.mean(axis=0) for face in faces])
        self._normals = np.array([_normal(face) for face in faces])
        # An upright solid's base and top, which come first, are behind none of its sides.
        self._is_cap = isinstance(self.shape, Upright) & (np.arange(len(faces)) < 2)

    def visible_faces(self, pose: np.ndarray, camera: Camera) -> list[tuple[Outline, float]]:
        """Each one's outline and brightness, the farthest first. A polyflap's are sheets, seen from both sides."""
        normals = self._normals @ rotation_of(pose).T
        to_eye = camera.eye - place(pose, self._centres)
        order = np.lexsort([-np.linalg.norm(to_eye, axis=1), self._is_cap])
        if self.shape is not None and not isinstance(self.shape, Polyflap):
            order = order[(normals * to_eye).sum(axis=1)[order] > 0]
        pixels = _pixels(camera, place(pose, self.vertices))
        brightness = (0.7 + 0.3 * np.abs(normals @ _LIGHT)).tolist()
        return [(pixels[self._ends[face] : self._ends[face + 1]], brightness[face]) for face in order]

    def parts_at(self, pose: np.ndarray) -> list[np.ndarray]:
        """The vertices (V, 3) of each convex part, in the world."""
        return [] if self.shape is None else [place(pose, part.vertices) for part in self.shape.parts]


def sketched_frames(truth: Episodes, camera: Camera) -> Iterator[Image.Image]:
    """By the painter's algorithm: the object, the finger, and again those parts of the object that hide the finger."""
    body = _Body(truth)
    path = _tip_path(truth)
    ball_radius = float(np.mean(truth.ball_radius))
    for frame, pose in enumerate(truth.pose[0]):
        alone = Image.new("RGBA", camera.size)
        pen = ImageDraw.Draw(alone)
        for outline, brightness in body.visible_faces(pose, camera):
            colour = (brightness * _FACE_COLOUR).astype(int).tolist()
            _polygon(pen, outline, colour, _EDGE_COLOUR if body.is_outlined else None)
        if not len(path):
            yield alone
            continue
        image = alone.copy()
        pen = ImageDraw.Draw(image)
        pen.line(_pixels(camera, path[: frame + 1]), fill=_TRAIL_COLOUR, width=2)
        _finger(pen, camera, path[frame], ball_radius, with_rod=truth.shapes is not None)
        if in_front := [part for part in body.parts_at(pose) if _may_hide_finger(part, path[frame], camera)]:
            mask = _silhouette(in_front, camera, _EDGE_WIDTH)
            image.paste(alone, mask=ImageChops.darker(mask, alone.getchannel("A")))
        yield image


def _may_hide_finger(part: np.ndarray, tip: np.ndarray, camera: Camera) -> bool:
    """Whether the camera is on the side of a convex part (V, 3), of the plane that parts that from the finger."""
    from ..core.objects.nearest import shortest_way  # films of logs without shapes are spared importing numba

    way = np.array(shortest_way(tip + _ROD_AXIS, part))
    return bool(camera.eye @ way > (part @ way).min())


def _draw_ghost(image: Image.Image, body: _Body, pose: np.ndarray, camera: Camera) -> None:
    """Each face that can be seen or, of a shape with many, its silhouette."""
    if body.is_outlined:
        pen = ImageDraw.Draw(image, "RGBA")
        for outline, _ in body.visible_faces(pose, camera):
            _polygon(pen, outline, _GHOST_FILL, _GHOST_COLOUR)
        return
    parts = body.parts_at(pose)
    opacity = _silhouette(parts, camera, _EDGE_WIDTH)
    opacity.paste(_GHOST_FILL[-1], mask=_silhouette(parts, camera, 1))
    image.paste(_GHOST_COLOUR, mask=opacity)


def _silhouette(parts: list[np.ndarray], camera: Camera, margin: int) -> Image.Image:
    """A mask of convex parts, from the vertices (V, 3) of each, with a margin of about so many pixels."""
    mask = Image.new("L", camera.size)
    pen = ImageDraw.Draw(mask)
    for part in parts:
        outline = _pixels(camera, part[ConvexHull(camera.project(part), qhull_options="QJ").vertices])
        pen.polygon(outline, fill=255)
        pen.line([*outline, *outline[:2]], fill=255, width=2 * margin, joint="curve")
    return mask


def _normal(face: np.ndarray) -> np.ndarray:
    products = face.T @ np.concatenate([face[1:], face[:1]])
    area = (products - products.T)[[1, 2, 0], [2, 0, 1]]  # the sum of the cross products of neighbouring vertices
    return area / max(np.sqrt(area @ area), 1e-18)


def draw_table(camera: Camera) -> Image.Image:
    """An RGB image of the empty table, with a grid."""
    image = Image.new("RGB", camera.size, BACKGROUND_COLOUR)
    pen = ImageDraw.Draw(image)
    # Far enough to lie under all that a wide-angle camera shows.
    reach = float(np.linalg.norm(camera.eye - camera.target) * max(0.4, 1.6 * np.tan(camera.field_of_view / 2)))
    step = _GRID_STEP * 10 ** max(0, np.ceil(np.log10(reach / (_MOST_GRID_STEPS * _GRID_STEP))))
    centre = np.array([*(step * np.round(camera.target[:2] / step)), 0])
    for offset in step * np.arange(-(reach // step), reach // step + 1):
        for ends in ([[offset, -reach, 0], [offset, reach, 0]], [[-reach, offset, 0], [reach, offset, 0]]):
            pen.line(_pixels(camera, camera.in_front(centre + ends)), fill=_GRID_COLOUR, width=2)
    return image


def _finger(pen: ImageDraw.ImageDraw, camera: Camera, tip: np.ndarray, ball_radius: float, with_rod: bool) -> None:
    ball, top = _pixels(camera, tip + _ROD_AXIS)
    pixels_per_metre = camera.size[1] / 2 / np.tan(camera.field_of_view / 2) / np.linalg.norm(tip - camera.eye)
    if with_rod:
        pen.line([ball, top], fill=_FINGER_COLOUR, width=round(2 * ROD_SHARE * ball_radius * pixels_per_metre))
    radius = ball_radius if with_rod else ROD_SHARE * ball_radius
    pen.circle(ball, float(radius * pixels_per_metre), fill=_FINGER_COLOUR)


def _tip_path(episode: Episodes) -> np.ndarray:
    return np.empty((0, 3)) if episode.tip is None else episode.tip[0]


def _polygon(pen: ImageDraw.ImageDraw, outline: Outline, fill: Sequence[int], edge: Sequence[int] | None) -> None:
    pen.polygon(outline, fill=tuple(fill))
    if edge is not None:
        pen.line([*outline, *outline[:2]], fill=tuple(edge), width=_EDGE_WIDTH, joint="curve")


def _pixels(camera: Camera, points: np.ndarray) -> Outline:
    return [(x, y) for x, y in camera.project(points).tolist()]
