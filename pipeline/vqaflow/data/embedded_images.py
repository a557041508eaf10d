"""Images inside a Parquet file. They are copied once to a zip in the cache, for random access."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.parquet as pq

from vqaflow.atomic import writing
from vqaflow.errors import reading

_INDEX_MEMBER = ".index.json"
_BATCH_ROWS = 16


def is_parquet(location: Path) -> bool:
    return location.suffix.lower() == ".parquet"


def list_image_columns(file: Path) -> list[str]:
    """The columns of bytes or of Hugging Face images, alone or in lists."""
    return [field.name for field in pq.read_schema(file) if _holds_bytes(field.type)]


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _holds_bytes(kind.value_type)
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def read_member_index(file: Path) -> dict[str, list[list[str]]]:
    """For each image column, the zip members of each row's images."""
    with ZipFile(get_archive(file)) as archive:
        return json.loads(archive.read(_INDEX_MEMBER))


def get_archive(location: Path) -> Path:
    """The zip of a Parquet file's images, which is rebuilt if it is stale. Else `location`."""
    if not is_parquet(location):
        return location
    from vqaflow.cache_directory import get_cache_directory

    key = hashlib.sha256(os.fsencode(location.resolve())).hexdigest()
    path = get_cache_directory() / "embedded-images" / f"{key}.zip"
    with reading(location, ValueError):
        stat = location.stat()
        signature = f"{stat.st_size}:{stat.st_ino}:{stat.st_mtime_ns}:{stat.st_ctime_ns}".encode()
        with suppress(OSError, BadZipFile), ZipFile(path) as archive:
            if archive.comment == signature:
                return path
        with writing(path, force=True) as draft, ZipFile(draft, "w") as archive:
            _copy_images(location, archive)
            archive.comment = signature
    return path


def _copy_images(file: Path, archive: ZipFile) -> None:
    checksums: dict[str, str] = {}  # by member

    def add_image(path: str | None, content: bytes) -> str:
        """An image keeps its path, unless that is missing or has other content already."""
        checksum = hashlib.sha256(content).hexdigest()
        member = (path or "").replace("\\", "/").lstrip("/")
        if not member or checksums.get(member, checksum) != checksum:
            member = checksum[:16] + PurePosixPath(member).suffix
        if member not in checksums:
            checksums[member] = checksum
            archive.writestr(member, content)
        return member

    index: dict[str, list[list[str]]] = {column: [] for column in list_image_columns(file)}
    with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
        for batch in table.iter_batches(_BATCH_ROWS, columns=list(index)):
            for column, cells in batch.to_pydict().items():
                index[column] += ([add_image(*i) for i in _iter_images(cell)] for cell in cells)
    archive.writestr(_INDEX_MEMBER, json.dumps(index))


def _iter_images(cell: Any) -> Iterator[tuple[str | None, bytes]]:
    for image in cell if isinstance(cell, list) else [cell]:
        if isinstance(image, bytes):
            yield None, image
        elif image and image["bytes"]:
            yield image.get("path"), image["bytes"]
