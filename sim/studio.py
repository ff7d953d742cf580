"""PyBullet's renderer."""

import numpy as np

from ..core.camera import Camera
from .world import Vector, World, bullet

_OVERHEAD = 100.0  # metres; the CPU renderer has no parallel projection, so its camera stands far off
_NEAR = 0.05  # metres from the eye, between which bodies are seen
_FAR = 10.0


class Studio(World):
    """A world whose bodies are set in place and photographed, on the processor."""

    def load_quietly(self, urdf: str) -> int:
        """Add a fixed body with meshes of any format, first rewritten so that PyBullet has nothing to warn about.

        Its warnings cannot be silenced instead: they go to the process's output, which all threads share.
        """
        from ..robots.meshes import with_drawable_meshes  # workers that only push are spared importing trimesh

        return self.load(with_drawable_meshes(urdf, self.as_file), fixed=True)

    def add_scenery(self, vertices: np.ndarray, faces: np.ndarray, colour: Vector) -> int:
        """Add a mesh that is seen but never touched. Its colour is red, green and blue from 0 to 255."""
        shape = bullet.createVisualShape(
            bullet.GEOM_MESH,
            vertices=vertices.tolist(),
            indices=faces.ravel().tolist(),
            # The renderer rounds down.
            rgbaColor=[*np.minimum((np.array(colour) + 0.25) / 255, 1), 1],
            **self._server,
        )
        return bullet.createMultiBody(baseVisualShapeIndex=shape, **self._server)

    def render(self, camera: Camera) -> np.ndarray:
        """An RGBA image (height, width, 4) from the CPU renderer, transparent where there is no body."""
        colour, _, bodies = self.render_layers(camera)
        return np.dstack([colour, np.where(bodies >= 0, 255, 0).astype(np.uint8)])

    def render_layers(self, camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What lies at each pixel's centre.

        Returns:
            Its colour (height, width, 3); its depth (height, width) in metres along the camera's axis, or infinity; and
            its body (height, width), or -1.
        """
        eye, target, field_of_view, (width, height) = camera
        projection = list(bullet.computeProjectionMatrixFOV(np.degrees(field_of_view), width / height, _NEAR, _FAR))
        # The renderer samples a pixel at its lower left corner, so the image is shifted by half a pixel.
        projection[8:10] = 1 / width, 1 / height
        *_, pixels, z_buffer, bodies = bullet.getCameraImage(
            width,
            height,
            bullet.computeViewMatrix(eye, target, (0, 0, 1)),
            projection,
            lightDirection=(1.0, -0.6, 2.0),
            renderer=bullet.ER_TINY_RENDERER,
            **self._server,
        )
        colour = np.asarray(pixels, dtype=np.uint8).reshape(height, width, 4)[..., :3]
        bodies = np.reshape(bodies, (height, width))
        z_buffer = np.asarray(z_buffer, dtype=np.float32).reshape(height, width)
        depth = _FAR * _NEAR / (_FAR - (_FAR - _NEAR) * z_buffer)
        depth[bodies < 0] = np.inf
        return colour, depth, bodies

    def render_from_above(self, view: Vector, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Unshaded colours (side, side, 3) on black, and the body at each pixel's centre or -1.

        `view` is the square x0, y0, x1, y1 of the table that the picture shows.
        """
        half = (view[2] - view[0]) / 2
        # The renderer samples a pixel at its lower left corner.
        x, y = np.add(view[:2], half + half / side)
        *_, pixels, _, bodies = bullet.getCameraImage(
            side,
            side,
            bullet.computeViewMatrix((x, y, _OVERHEAD), (x, y, 0), (0, 1, 0)),
            bullet.computeProjectionMatrixFOV(np.degrees(2 * half / _OVERHEAD), 1, _OVERHEAD - 1, _OVERHEAD + 1),
            lightAmbientCoeff=1,
            lightDiffuseCoeff=0,
            lightSpecularCoeff=0,
            renderer=bullet.ER_TINY_RENDERER,
            **self._server,
        )
        bodies = np.reshape(bodies, (side, side))
        image = np.asarray(pixels, dtype=np.uint8).reshape(side, side, 4)
        return (image * (bodies >= 0)[..., None])[..., :3], bodies
