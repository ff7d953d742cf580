"""Telling a recording's format by its first bytes, whatever its name ends in."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from ...core.errors import AffordlabError
from .arrays import open_json, open_npz
from .bags import open_bag
from .hdf5 import open_hdf5
from .lerobot import is_lerobot_folder, open_lerobot
from .mocap import motion_capture_tables
from .parquet import open_parquet
from .robot_logs import plain_tables
from .table import MOST_BYTES, Table
from .text import TextFile

_READERS = {
    b"PAR1": open_parquet,
    b"PK\x03\x04": open_npz,
    b"\x89HDF": open_hdf5,
    b"#ROSBAG": open_bag,
    b"\x89MCAP": open_bag,
    b"SQLite format 3": open_bag,
}
_OTHERS = {
    (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!"): "compressed. Unpack it first",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which could run code. Save its arrays as NPZ",
    (b"\x93NUMPY",): "one bare NumPy array. Save it under a name, with numpy.savez",
    (b"MATLAB",): "a MATLAB file. Export it with writetable",
    (b"\xd0\xcf\x11\xe0",): "an Excel workbook, or another Office or Motive file. Export it as CSV",
    (b"ARROW1", b"FEA1"): "an Arrow or Feather file. Save it as Parquet",
    (b"\x02\x50",): "a C3D file. Export it as CSV or TSV",
    (b"\xff\xfe", b"\xfe\xff"): "not UTF-8 text, but UTF-16. Save it as CSV in UTF-8",
    (b"%PDF", b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "a document or a picture, and no recording",
    (b"<?xml", b"<!DOCTYPE", b"<html"): "XML or HTML. Export it as CSV",
}


@contextmanager
def open_recording(path: Path) -> Iterator[list[Table]]:
    """Its tables can be read until the context ends."""
    with _reader_of(path) as tables:
        yield tables


def is_recording(path: Path) -> bool:
    """A file, or a folder that is one recording."""
    return path.is_file() or _is_ros2_folder(path) or is_lerobot_folder(path)


def _is_ros2_folder(path: Path) -> bool:
    return (path / "metadata.yaml").is_file()


def _reader_of(path: Path) -> AbstractContextManager[list[Table]]:
    if _is_ros2_folder(path):
        return open_bag(path)
    if is_lerobot_folder(path):
        return open_lerobot(path)
    if not path.is_file():
        cause = f"is not a file. Name the logs, such as {path / '*.csv'}" if path.exists() else "does not exist"
        raise AffordlabError(f"{path} {cause}.")
    if path.stat().st_size > MOST_BYTES:
        raise AffordlabError(f"{path} is larger than {MOST_BYTES // 10**9} GB. Split it into several logs.")
    with path.open("rb") as file:
        start = file.read(4096)
    for signature, reader in _READERS.items():
        if start.startswith(signature):
            return reader(path)
    for signatures, what in _OTHERS.items():
        if start.startswith(signatures):
            raise AffordlabError(f"{path} is {what}.")
    if b"\0" in start[:256]:
        raise AffordlabError(
            f"{path} is not UTF-8 text, nor another format that import reads. Save it as CSV in UTF-8."
        )
    if start.lstrip(b"\xef\xbb\xbf \r\n\t[").startswith(b"{"):
        return open_json(path)
    text = TextFile(path)
    return nullcontext(motion_capture_tables(text) or plain_tables(text))
