"""Parquet files that appear whole, and whose damage is noticed."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.errors import AffordlabError
from .folder import write_atomically


def shard_path(folder: Path, index: int) -> Path:
    return folder / f"{index:06d}.parquet"


def write_shard(path: Path, table: pa.Table) -> None:
    write_atomically(path, shard_bytes(table))


def shard_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()


def read_shard(path: Path) -> pa.Table:
    content = pa.BufferReader(path.read_bytes())
    try:
        return pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged(path, str(error).strip()) from error


def damaged(path: Path, cause: str) -> AffordlabError:
    return AffordlabError(f"{path} is damaged ({cause}). Delete it, and repeat the command that wrote it.")
