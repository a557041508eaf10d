"""Files and directories that are either complete or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from vqaflow.errors import InputError, convert_errors

_DRAFT_PREFIX = ".vqaflow-draft-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft with the same name, which replaces `path` if no error occurs.

    The caller must be the only writer of `path`, as a job is under its lock. The draft's path is
    fixed, so that the next attempt removes the draft of a killed job.
    """
    directory = path.with_name(f".{path.name}.draft")
    directory.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(draft := directory / path.name, ignore_errors=True)
    try:
        yield draft
        _sync_files(draft)
        draft.replace(path)
    finally:
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def writing(path: Path, *also: type[Exception], force: bool = False) -> Iterator[Path]:
    """The same for a file that the user has named, which may have concurrent writers.

    Without `force`, an existing file is an InputError, even if it appeared during the write. So is
    an OSError or any of `also`. A symbolic link is followed.
    """
    with convert_errors(f"Cannot write {path}", *also):
        (target := path.resolve()).parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=target.parent) as directory:
            yield (draft := Path(directory, path.name))
            _sync_files(draft)
            try:
                # Of several writers, exactly one creates the file. A hard link would do the same,
                # but not every file system has them.
                target.touch(exist_ok=False)
            except FileExistsError:
                check_replaceable(path, force)
                shutil.copymode(target, draft)
            draft.replace(target)


def check_replaceable(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a directory or a special file. Name a regular file to write.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Name another file, or add --force to replace it.")


def check_writable(path: Path) -> None:
    """Writes a probe file of the same name on the same file system, and leaves nothing behind."""
    with convert_errors(f"Cannot write {path}"):
        ancestor = next(filter(Path.exists, path.resolve().parents))
        with TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=ancestor) as directory:
            Path(directory, path.name).write_bytes(b"\0")


def _sync_files(draft: Path) -> None:
    for written in filter(Path.is_file, draft.rglob("*")) if draft.is_dir() else [draft]:
        with written.open("r+b") as file:
            os.fsync(file.fileno())  # where a network file system reports a full disk
