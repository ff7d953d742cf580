"""Parquet files that appear whole, and whose damage is noticed."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.errors import AffordlabError
from .folder import write_atomically

_STAMP = b"affordlab dataset"


def shard_path(folder: Path, index: int) -> Path:
    """The file of a folder's shard number `index`."""
    return folder / f"{index:06d}.parquet"


def write_shard(path: Path, table: pa.Table) -> None:
    """Write a table, compressed and with checksums. The file appears whole or not at all."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **parquet_options(table.schema))
    write_atomically(path, sink.getvalue().to_pybytes())


def parquet_options(schema: pa.Schema) -> dict[str, Any]:
    """Measurements seldom repeat, so a dictionary of them would only cost time and room."""
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return {"compression": "zstd", "use_dictionary": repeating, "write_page_checksum": True}


def read_shard(path: Path) -> pa.Table:
    """The table in a file. One that fails its checksums is refused."""
    content = pa.BufferReader(path.read_bytes())
    try:
        return pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged(path, str(error).strip()) from error


def stamped(table: pa.Table, manifest: dict[str, Any]) -> pa.Table:
    """The table, marked as a shard of the dataset with this manifest."""
    return table.replace_schema_metadata({_STAMP: _stamp_of(manifest)})


def read_own_shard(path: Path, manifest: dict[str, Any]) -> pa.Table:
    """As `read_shard`, but refuse one that is not stamped as a shard of the dataset with this manifest."""
    table = read_shard(path)
    stamp = (table.schema.metadata or {}).get(_STAMP)
    is_from_before_stamps = stamp is None and manifest["format_version"] == 1
    if stamp != _stamp_of(manifest) and not is_from_before_stamps:
        raise AffordlabError(
            f"{path} is a shard of another dataset than its manifest describes. Move it away, and repeat the command "
            "that wrote this one. To join datasets, use merge."
        )
    return table.replace_schema_metadata()


def _stamp_of(manifest: dict[str, Any]) -> bytes:
    settings = json.loads(json.dumps(manifest["config"]), parse_int=float)  # a noise of 1 is one of 1.0
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16].encode()


def damaged(path: Path, cause: str) -> AffordlabError:
    """The error to raise for a shard that cannot be used."""
    return AffordlabError(f"{path} is damaged ({cause}). Delete it, and repeat the command that wrote it.")
