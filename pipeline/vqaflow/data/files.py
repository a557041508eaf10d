"""Reads users' JSON files, loose or inside a zip, and names what is wrong with them."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZipFile

import ijson
from pydantic import TypeAdapter, ValidationError

from vqaflow.data.members import visible
from vqaflow.errors import InputError, reading


def read_json[T](path: Path, shape: type[T], name: str = "*.json") -> T:
    """Parses `path` as `shape`. From a zip, it takes the one member that matches `name`."""
    with reading(path), open_json(path, name) as file:
        text = file.read().decode("utf-8-sig")
    with _checking(path):
        return TypeAdapter(shape).validate_json(text)


def stream_json[T](path: Path, shape: type[T], key: str = "") -> Iterator[T]:
    """The items of a list that may be larger than memory: the whole file, or its entry `key`."""
    adapter = TypeAdapter(shape)
    with reading(path, ijson.JSONError), open_json(path) as file:
        file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
        for number, item in enumerate(ijson.items(file, f"{key}.item".lstrip("."), use_float=True)):
            with _checking(path, key, number):
                yield adapter.validate_python(item)


@contextmanager
def _checking(path: Path, *within: str | int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        keys = *within, *first["loc"]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        where = f" at {place.lstrip('.')}" if place else ""
        raise InputError(f"Cannot read {path}{where}: {first['msg']}") from None


def open_json(path: Path, name: str = "*.json") -> IO[bytes]:
    """Opens `path`, or if that is a zip, its one member that matches `name`."""
    if path.suffix != ".zip":
        return path.open("rb")
    with ZipFile(path) as archive:  # an open member outlives it
        found = [m for m in visible(archive.namelist()) if PurePosixPath(m).match(name)]
        if len(found) != 1:
            raise InputError(f"{path} should hold one file named {name}, but holds {len(found)}")
        return archive.open(found[0])
