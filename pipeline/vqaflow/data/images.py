"""Reads images, straight from their directory, zip or Parquet file."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow.data.embedded_images import get_archive
from vqaflow.data.members import matches_stamp
from vqaflow.data.pixels import FAULTS, MAX_BYTES, decode
from vqaflow.errors import InputError, reading
from vqaflow.progress import in_batches

Row = Mapping[str, Any]  # of the images table


class ImageFiles(ExitStack):
    """Keeps zips open while it lasts. Several threads may read at once."""

    def __init__(self, rows: Iterable[Row]) -> None:
        super().__init__()
        self._archives = {}
        for location in {row["location"] for row in rows}:
            if not Path(location).is_dir():
                with reading(location):
                    self._archives[location] = self.enter_context(
                        ZipFile(get_archive(Path(location)))
                    )

    def read(self, row: Row) -> bytes:
        archive, member = self._archives.get(row["location"]), row["member"]
        file = Path(row["location"], member)
        with reading(_named(row), KeyError, RuntimeError, ValueError):  # a password, for one
            if (archive.getinfo(member).file_size if archive else file.stat().st_size) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 10**9} GB")
            content = archive.read(member) if archive else file.read_bytes()
            if row.get("stamp") and not matches_stamp(content, row["stamp"]):
                raise ValueError("it has changed since the run listed it. Restore it, or run again")
            return content


@contextmanager
def decoding(row: Row) -> Iterator[None]:
    """Names the image where Pillow fails on it."""
    try:
        yield
    except FAULTS as error:
        reason = describe_decode_error(error)
        way_out = f"set exclude_images to [{row['image_id']}]" if row["origin"] else "remove it"
        raise InputError(
            f"Cannot read {_named(row)}: {reason}. Replace it, or {way_out}."
        ) from None


def describe_decode_error(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError) else "it is damaged"


def _named(row: Row) -> str:
    return f"image {row['member']} in {row['location']}"


def image_batches(
    images: pa.Table, size: int, batch_size: int, threads: int
) -> Iterator[tuple[list[int], NDArray[np.uint8]]]:
    """Yields ids and pixels [batch, size, size, 3] for rows of the images table."""
    rows = images.to_pylist()
    with ImageFiles(rows) as files, ThreadPoolExecutor(threads) as pool:

        def load(row: Row) -> NDArray[np.uint8]:
            with decoding(row):
                return decode(files.read(row), size)

        upcoming = pool.map(load, rows[:batch_size])
        for batch in in_batches(len(rows), batch_size, "batches of images"):
            pixels = np.stack(list(upcoming))
            upcoming = pool.map(load, rows[batch.stop : batch.stop + batch_size])
            yield [row["image_id"] for row in rows[batch]], pixels
