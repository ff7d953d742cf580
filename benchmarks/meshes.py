"""Meshes of pybullet_data as objects."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pybullet_data

from affordlab import AffordlabError, read_object
from affordlab.robots.meshes import read_triangles

DATA = Path(pybullet_data.getDataPath())
COUNT = 50
ACROSS = np.linspace(0.06, 0.15, 7)  # metres, which the meshes take in turn
FIRST = (
    "duck.obj",
    "objects/mug.obj",
    "bunny.obj",
    "teddy2_VHACD_CHs.obj",
    "lego/lego.obj",
    "torus/torus_textured.obj",
)
SCENERY = ("roboschool", "kiva_shelf")


def candidates() -> Iterator[Path]:
    """The well-known ones. Then in turn one of random_urdfs, and the first by name of each other folder."""
    known = [DATA / name for name in FIRST]
    blobs = sorted(DATA.glob("random_urdfs/*/*.obj"))
    firsts: dict[str, Path] = {}
    for mesh in sorted(DATA.glob("*/**/*"), key=Path.as_posix):
        if mesh.suffix.lower() in (".obj", ".stl"):
            firsts.setdefault(mesh.relative_to(DATA).parts[0], mesh)
    taken = {"random_urdfs", *SCENERY, *(Path(name).parts[0] for name in FIRST)}
    # The folder urdf holds the mug again.
    others = [mesh for folder, mesh in firsts.items() if folder not in {*taken, "urdf"}]
    yield from known
    yield from (mesh for pair in zip_longest(blobs, others) for mesh in pair if mesh is not None)


def bundled_meshes(folder: Path) -> list[Path]:
    """Write a TOML file for each of the first 50 candidates that are objects. Those passed over are printed."""
    folder.mkdir(parents=True, exist_ok=True)
    written: list[Path] = []
    passed_over = 0
    for number, mesh in enumerate(candidates()):
        scale = ACROSS[(number + 3) % len(ACROSS)] / np.ptp(read_triangles(mesh), axis=(0, 1)).max()
        relative = mesh.relative_to(DATA)
        path = folder / f"{'-'.join([*relative.parts[:-1][:1], mesh.stem])}.toml"
        path.write_text(f'kind = "mesh"\nfile = {json.dumps(str(mesh))}\nscale = {scale:.6g}\n', "utf-8")
        try:
            read_object(path)
        except AffordlabError as error:
            print(f"passed over: {error}")
            path.unlink()
            passed_over += 1
        else:
            written.append(path)
        if len(written) == COUNT:
            break
    print(f"{len(written)} meshes; {passed_over} passed over")
    return written
