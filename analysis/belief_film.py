"""A film of probing: the pushes, and after each the belief about the centre of mass and the friction as it narrows."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ..core.camera import Camera
from ..core.episodes import Episodes
from ..core.pose import place
from ..learners.dynamics.model import Model
from ..learners.dynamics.readout import PhysicsBelief, Readout
from .animation import BACKGROUND_COLOUR, OVERSAMPLING, draw_table, side_camera, sketched_frames
from .gifs import to_gif

_SIZE = (420, 260)  # of the scene
_MARGINS = (0, 48, 0, 72)  # for the captions above it and the friction below, in oversampled pixels
_FRAMES_PER_PUSH = 18
_NARROWING = np.linspace(0, 1, 7)[1:] ** 3  # the shares of a push's evidence, as the film blends it in
_FRAME_MS = 80
_PAUSE_MS = 900
_DRAWS = np.random.default_rng(0).standard_normal((120, 3))
_BELIEF_COLOUR = (0, 90, 170)
_TRUTH_COLOUR = (210, 30, 30)
_TEXT_COLOUR = (70, 70, 76)
_MOST_FRICTION = 1.2  # on its scale


def belief_film(probes: Episodes, model: Model, readout: Readout) -> bytes:
    """A GIF of some pushes of one object, for a model that remembers nothing yet."""
    assert probes.shapes is not None
    shape = probes.shapes[:1]
    evidence = model.evidence_of(probes)
    frames = []
    durations = []
    for number, push in enumerate(probes.chunks(1)):
        shown = np.linspace(0, push.frames - 1, _FRAMES_PER_PUSH).round().astype(int)
        tip = push.pusher_path() if push.tip is None else push.tip
        brief = replace(push, time=push.time[:, shown], pose=push.pose[:, shown], tip=tip[:, shown])
        camera = side_camera([brief], _SIZE)
        table = draw_table(camera)
        pictures = [Image.composite(bodies.convert("RGB"), table, bodies) for bodies in sketched_frames(brief, camera)]
        known = evidence[:number].sum(axis=0, keepdims=True)
        title = f"push {number + 1} of {len(probes)}"
        before = readout.read(known, shape)
        for picture, pose in zip(pictures, brief.pose[0], strict=True):
            frames.append(_with_belief(picture, camera, pose, before, push, title))
        for share in _NARROWING:
            belief = readout.read(known + share * evidence[number], shape)
            frames.append(_with_belief(pictures[-1], camera, brief.pose[0, -1], belief, push, title))
        durations += [_PAUSE_MS, *[_FRAME_MS] * (_FRAMES_PER_PUSH + len(_NARROWING) - 2), _PAUSE_MS]
    return to_gif(frames, durations)


def _with_belief(
    picture: Image.Image, camera: Camera, pose: np.ndarray, belief: PhysicsBelief, truth: Episodes, title: str
) -> Image.Image:
    image = picture.copy()
    pen = ImageDraw.Draw(image, "RGBA")
    font = ImageFont.load_default(13 * OVERSAMPLING)
    variances, axes = np.linalg.eigh(belief.centre_covariance[0])
    root = axes * np.sqrt(variances.clip(0)) @ axes.T  # the symmetric one, so that each dot moves smoothly
    for point in camera.project(place(pose, belief.centre + _DRAWS @ root)).tolist():
        pen.circle(point, 3, fill=(*_BELIEF_COLOUR, 130))
    if truth.centre is not None:
        x, y = camera.project(place(pose, truth.centre))[0].tolist()
        pen.line([(x - 11, y), (x + 11, y)], fill=_TRUTH_COLOUR, width=4)
        pen.line([(x, y - 11), (x, y + 11)], fill=_TRUTH_COLOUR, width=4)
    image = ImageOps.expand(image, _MARGINS, fill=BACKGROUND_COLOUR)
    pen = ImageDraw.Draw(image, "RGBA")
    pen.text((16, 10), title, fill=_TEXT_COLOUR, font=font)
    pen.text((image.width - 90, 10), "believed", fill=_BELIEF_COLOUR, font=font, anchor="ra")
    if truth.centre is not None:
        pen.text((image.width - 16, 10), "true", fill=_TRUTH_COLOUR, font=font, anchor="ra")
    _draw_friction(pen, image.size, belief, truth, font)
    return image.reduce(OVERSAMPLING)


def _draw_friction(
    pen: ImageDraw.ImageDraw,
    size: tuple[int, int],
    belief: PhysicsBelief,
    truth: Episodes,
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont,
) -> None:
    """A scale along the bottom, with a band of two deviations to either side."""
    width, height = size
    y = height - 48

    def x_of(friction: float) -> float:
        return float(np.interp(friction, [0, _MOST_FRICTION], [140, width - 40]))

    pen.text((16, y), "friction", fill=_TEXT_COLOUR, font=font, anchor="lm")
    pen.line([(x_of(0), y), (x_of(_MOST_FRICTION), y)], fill=_TEXT_COLOUR, width=2)
    for tick in np.linspace(0, _MOST_FRICTION, 5).tolist():
        pen.text((x_of(tick), y + 14), f"{tick:.1f}", fill=_TEXT_COLOUR, font=font, anchor="ma")
    low, high = (belief.friction + 2 * belief.friction_deviation * [-1, 1]).tolist()
    pen.rectangle([(x_of(low) - 1, y - 9), (x_of(high) + 1, y + 9)], fill=(*_BELIEF_COLOUR, 130))
    if truth.friction is not None:
        true_x = x_of(truth.friction[0])
        pen.line([(true_x, y - 14), (true_x, y + 14)], fill=_TRUTH_COLOUR, width=4)
