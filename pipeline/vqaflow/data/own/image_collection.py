"""Lists the images in a user's directories, zips and Parquet files."""

import hashlib
import json
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from vqaflow.data.checksums import hash_members
from vqaflow.data.dicom import is_dicom_image
from vqaflow.data.embedded_images import get_archive, is_parquet, read_member_index
from vqaflow.data.own.columns import ColumnMatcher
from vqaflow.data.own.image_index import decode_member_name
from vqaflow.data.own.parquet_reader import find_embedded_column
from vqaflow.data.pixels import ENDINGS, FORMATS
from vqaflow.data.walk import iter_files
from vqaflow.errors import InputError, reading
from vqaflow.settings.sections import TableSettings

ImageRow = dict[str, Any]  # of the images table

_RUN_DIRECTORY = re.compile(r"((?:.*/)?results/)[^/]+/(logs|tables)/")
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)|/$")
_ID_DIGITS = 12  # hexadecimal. JavaScript and spreadsheets hold such a number exactly.
_DEFAULT_TABLE = TableSettings()


class ImageCollection:
    """Excludes hidden files, the results of runs, and files that match `ignore_files`."""

    def __init__(
        self,
        *locations: Path,
        table: TableSettings = _DEFAULT_TABLE,
        ignore_files: Sequence[str] = (),
    ) -> None:
        self.members: dict[Path, list[str]] = {}
        self.other_files: list[str] = []
        self.ignored_files: list[str] = []
        for location in locations:
            if not location.exists():
                raise InputError(f"There is no directory or zip {location}")
            if location.suffix.lower() in ENDINGS and location.is_file():
                self.members[location.parent] = [location.name]
                continue
            with reading(location, ValueError, RuntimeError):
                if is_parquet(location):
                    members = list_embedded_members(location, table)
                else:
                    members = self._list_members(location, ignore_files)
            if not members:
                raise InputError(f"{location} holds no image in any of {', '.join(FORMATS)}")
            self.members[location] = members

    def compute_digest(self) -> str:
        """A hash of the images' relative paths and content, independent of file metadata."""
        return hashlib.sha256(json.dumps(list(self._checksums.values())).encode()).hexdigest()

    def get_rows(self, origin: str | None = None) -> list[ImageRow]:
        """An image's id follows from its content, so copies share one."""
        return [
            make_image_row(location, member, checksum) | {"origin": origin}
            for location, checksums in self._checksums.items()
            for member, checksum in checksums.items()
        ]

    def get_unhashed_rows(self) -> list[ImageRow]:
        """Rows without ids, for which no file is read."""
        return [
            {"origin": None, "location": str(location), "member": member}
            for location, members in self.members.items()
            for member in members
        ]

    @cached_property
    def _checksums(self) -> dict[Path, dict[str, str]]:
        return {
            path: hash_members(get_archive(path), names) for path, names in self.members.items()
        }

    def _list_members(self, location: Path, ignore_files: Sequence[str]) -> list[str]:
        archive = None if location.is_dir() else ZipFile(location)
        if archive:
            names = archive.namelist()
        else:
            names = [file.relative_to(location).as_posix() for file in iter_files(location)]
        runs = tuple({run[1] for name in names if (run := _RUN_DIRECTORY.match(name))})

        def is_image(name: str) -> bool:
            if name.lower().endswith(ENDINGS):
                return True
            with archive.open(name) if archive else (location / name).open("rb") as file:
                return is_dicom_image(file)  # often without an extension

        members: list[str] = []
        for name in sorted(set(names)):
            if _HIDDEN.search(name) or name.startswith(runs):
                continue
            if any(_matches_pattern(decode_member_name(name), p) for p in ignore_files):
                self.ignored_files.append(name)
            else:
                (members if is_image(name) else self.other_files).append(name)
        if archive:
            archive.close()
        return members


def make_image_row(location: Path, member: str, checksum: str) -> ImageRow:
    image_id = int(checksum[:_ID_DIGITS], 16)
    return {"image_id": image_id, "location": str(location), "member": member, "stamp": checksum}


def get_unique_rows(rows: Sequence[ImageRow]) -> list[ImageRow]:
    """The first row of each distinct content, in the order of their ids."""
    first_rows = {row["image_id"]: row for row in reversed(rows)}
    return [first_rows[image_id] for image_id in sorted(first_rows)]


def list_embedded_members(file: Path, table: TableSettings) -> list[str]:
    """The images inside a table. Only Parquet files can have any."""
    if not is_parquet(file):
        return []
    with reading(file, ValueError):
        column = find_embedded_column(file, ColumnMatcher(table, ["image"], is_lenient=True))
    cells = read_member_index(file)[column] if column else []
    return sorted({member for members in cells for member in members})


def _matches_pattern(name: str, pattern: str) -> bool:
    """Whether a file, or a directory above it, matches the glob `pattern` at any depth."""
    return fnmatch(f"/{name}/", f"*/{pattern.removeprefix('./').strip('/')}/*")
