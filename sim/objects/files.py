"""An object from a TOML, mesh or URDF file, and several from a folder."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ...core.arguments import checked
from ...core.errors import AffordlabError
from ...core.objects.rigid import RigidObject
from .limits import MESH_ENDINGS, require_resting
from .mesh_file import read_mesh
from .toml_file import meshes_of_toml, read_toml_object
from .urdf_file import meshes_of_urdf, read_urdf_object

ENDINGS = (".toml", ".urdf", *MESH_ENDINGS)

Stamp = tuple[Path, int, int]  # a file, when it was saved, and its size


@checked
def read_object(path: str | Path) -> RigidObject:
    """The object of a TOML, mesh or URDF file, named after that file. One that cannot be pushed is refused."""
    path = Path(path)
    if path.is_dir():
        raise AffordlabError(f"{path} is a folder. Give one of its files.")
    return _read(path, path.stem)


@checked
def read_objects(path: str | Path) -> tuple[RigidObject, ...]:
    """That of a file, or those of a folder's files in the order of their names."""
    path = Path(path)
    if not path.is_dir():
        return (read_object(path),)
    return tuple(_read(file, name) for name, file in object_files(path).items())


def object_files(folder: Path) -> dict[str, Path]:
    """By the names of their objects. A mesh that another file refers to is no object of its own."""
    files = _candidates(folder) or [file for inner in _entries(folder) if inner.is_dir() for file in _candidates(inner)]
    mentioned = {mesh.resolve() for file in files for mesh in _meshes_if_sound(file)}
    files = [file for file in files if file.resolve() not in mentioned]
    if not files:
        raise AffordlabError(f"The folder {folder} holds no object. Put in files that end in {', '.join(ENDINGS)}.")
    uses = Counter(file.stem for file in files)
    return {file.stem if uses[file.stem] == 1 else file.relative_to(folder).as_posix(): file for file in files}


def _meshes_if_sound(file: Path) -> list[Path]:
    """A faulty file is taken to mean its namesake, so that its own fault is told if it is ever read."""
    try:
        return _meshes_of(file)
    except (AffordlabError, OSError):
        return [file.with_suffix(ending) for ending in MESH_ENDINGS]


def _entries(folder: Path) -> list[Path]:
    """Those that are not hidden, in the same order on every system."""
    return sorted((entry for entry in folder.iterdir() if not entry.name.startswith(".")), key=lambda entry: entry.name)


def _candidates(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if entry.suffix.lower() in ENDINGS and not entry.is_dir()]


def _meshes_of(file: Path) -> list[Path]:
    """The mesh files that it refers to."""
    match file.suffix.lower():
        case ".toml":
            return meshes_of_toml(file)
        case ".urdf":
            return meshes_of_urdf(file)
        case _:
            return []


def _read(path: Path, name: str) -> RigidObject:
    if not path.is_file():
        raise AffordlabError(
            f"There is no file or folder {path}. Give --object polyflap, box, cylinder, tee, random, a file or a "
            "folder. For a model whose objects have moved, give their new place."
        )
    if path.suffix.lower() not in ENDINGS:
        raise AffordlabError(f"{path} is no object's file. Convert it to one that ends in {', '.join(ENDINGS)}.")
    path = path.absolute()
    stamps = tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in (path, *_meshes_of(path)))
    return _read_once(path, name, stamps)


@lru_cache(maxsize=4096)  # scenes and engines keep what they have built by the object's identity
def _read_once(path: Path, name: str, _stamps: tuple[Stamp, ...]) -> RigidObject:
    match path.suffix.lower():
        case ".toml":
            body = read_toml_object(path)
        case ".urdf":
            body = read_urdf_object(path)
        case _:
            body = read_mesh(path)
    require_resting(body, path)
    return replace(body, name=name)
