"""SHA-256 checksums of files, directories and zip members, with a cache.

A cache entry is valid while its file keeps its size, inode, modification time and status change
time. No program can set the last of these, so an edit that restores the other three is detected.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from vqaflow.atomic import writing
from vqaflow.errors import InputError, reading

# The cache is used only in a working directory where the workflow has run.
CACHE_DIRECTORY = Path(".snakemake/checksums")
MIN_CACHED_BYTES = 2**20
# A file that changed more recently could change again within one timestamp tick.
TIMESTAMP_RESOLUTION_NS = 2 * 10**9
THREAD_COUNT = 4


def sha256(file: Path) -> str:
    """Reads the whole file, without the cache."""
    with reading(file), file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def hash_file(file: Path) -> str:
    with reading(file):
        if file.stat().st_size < MIN_CACHED_BYTES:
            return sha256(file)
        return _hash_with_cache(file, {"": file}, lambda _: sha256(file))[""]


def hash_members(location: Path, members: Iterable[str]) -> dict[str, str]:
    """The checksum of each of `members`, which are paths within a directory or a zip."""
    with reading(location):
        if location.is_dir():
            files = {member: location / member for member in members}
            return _hash_with_cache(location, files, lambda member: sha256(files[member]))
        with ZipFile(location) as archive:

            def hash_member(member: str) -> str:
                # RuntimeError: the member is encrypted, or its compression is unsupported.
                with reading(f"{member} in {location}", RuntimeError), archive.open(member) as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

            return _hash_with_cache(location, dict.fromkeys(members, location), hash_member)


def _hash_with_cache(
    location: Path, files: dict[str, Path], compute_checksum: Callable[[str], str]
) -> dict[str, str]:
    """`files` maps each key to the file whose metadata validates its cache entry."""
    cache_file = CACHE_DIRECTORY / hashlib.sha256(os.fsencode(location.resolve())).hexdigest()
    entries: dict[str, list[str]] = {}  # key: [signature, checksum]
    with suppress(OSError, ValueError):
        entries = json.loads(cache_file.read_bytes())
    stable_before_ns = time.time_ns() - TIMESTAMP_RESOLUTION_NS
    checksums, pending = {}, {}
    for key, file in files.items():
        stat = file.stat()
        signature = f"{stat.st_size}:{stat.st_ino}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
        if key in entries and entries[key][0] == signature:
            checksums[key] = entries[key][1]
        else:
            pending[key] = signature if stat.st_ctime_ns < stable_before_ns else None
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        checksums.update(zip(pending, pool.map(compute_checksum, pending), strict=True))
    updates = {key: [signature, checksums[key]] for key, signature in pending.items() if signature}
    if updates and CACHE_DIRECTORY.parent.is_dir():
        with suppress(InputError), writing(cache_file, force=True) as draft:
            draft.write_text(json.dumps(entries | updates))
    return {key: checksums[key] for key in files}
