"""An object from a TOML, mesh or URDF file, and several from a folder."""

from pathlib import Path

from ...core.objects.rigid import RigidObject


def read_object(path: str | Path) -> RigidObject:
    raise NotImplementedError


def read_objects(path: Path) -> tuple[RigidObject, ...]:
    """That of a file, or those of a folder's files in the order of their names."""
    raise NotImplementedError
