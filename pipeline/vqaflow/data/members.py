"""The files inside a zip or a directory."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile

from vqaflow.data.checksums import hash_file, hash_members
from vqaflow.data.walk import iter_files
from vqaflow.errors import reading


def visible(members: Iterable[str]) -> list[str]:
    """Leaves out hidden files, such as the ._ companions that macOS adds."""
    return [member for member in members if not member.rpartition("/")[2].startswith(".")]


def member_stamps(location: Path) -> dict[str, str]:
    """Each member's path, with a stamp of its content: SHA-256, or in a zip its size and CRC."""
    with reading(location):
        if location.is_dir():
            members = (file.relative_to(location).as_posix() for file in iter_files(location))
            return hash_members(location, visible(members))
        with ZipFile(location) as archive:
            return {info.filename: f"{info.file_size}:{info.CRC}" for info in archive.infolist()}


def matches_stamp(content: bytes, stamp: str) -> bool:
    """Whether `content` is that of the image which the images table lists with `stamp`."""
    if re.fullmatch(r"[0-9a-f]{64}", stamp):
        return hashlib.sha256(content).hexdigest() == stamp
    size, _, crc = stamp.partition(":")
    # Stored runs can have a modification time in place of the CRC. It does not identify content.
    return len(content) == int(size) and (int(crc) >= 2**32 or zlib.crc32(content) == int(crc))


def hash_path(path: Path, exclude: str | None = None) -> str:
    """A directory's checksum is that of the lines that sha256sum prints for its sorted files.

    Files whose relative paths contain `exclude` do not count.
    """
    if not path.is_dir():
        return hash_file(path)
    stamps = sorted(member_stamps(path).items())
    lines = (f"{stamp}  {name}\n" for name, stamp in stamps if not (exclude and exclude in name))
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
