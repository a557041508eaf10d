"""Rejects an output path that would lose data or cannot be written, before any work is done."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from vqaflow.atomic import check_replaceable, check_writable
from vqaflow.data.walk import iter_files
from vqaflow.errors import InputError
from vqaflow.launch import SETTINGS

_RUN_RECORD = "run.json"
# Outputs in these formats may share a directory with images.
_TABLE_EXTENSIONS = (".csv", ".json", ".jsonl", ".parquet")
_FILE_NAME = re.compile(r"""'((?:[^']|'')+)'|"([^"]+)"|([\w.]+)(?![\w.'])""")


def check_output(output: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """`force` permits replacing a file, but never one of `inputs` or an input of a run.

    Runs are found from the ancestors of `output`, of `inputs` and of the working directory.
    """
    for directory in output.resolve().parents:
        if (directory / "model.json").is_file() and (directory / "answers.parquet").is_file():
            raise InputError(f"{output} is in the model {directory}, which is an input")
    if output.is_file() and _is_input(output, list(inputs)):
        raise InputError(f"{output} is an input, which is never replaced. Name another file.")
    check_replaceable(output, force)
    check_writable(output)


def check_query_outputs(query: str, force: bool, run: Path) -> None:
    """Applies `check_output` to the files that COPY and EXPORT statements could replace."""
    for target in _iter_query_targets(query):
        for output in filter(Path.is_file, target.iterdir() if target.is_dir() else [target]):
            check_output(output, force, [run / _RUN_RECORD])


def _iter_query_targets(query: str) -> Iterator[Path]:
    """The path after each TO or DATABASE keyword of a COPY or EXPORT statement."""
    import duckdb

    encoded, keywords = query.encode(), list[str]()  # token offsets count bytes
    for (start, kind), (end, _) in pairwise(duckdb.tokenize(query)):
        token, rest = encoded[start:end].decode(), encoded[end:].decode()
        if token.startswith(";"):
            keywords = []
        elif kind == duckdb.token_type.keyword:
            keywords.append(re.split(r"\W", token)[0].upper())
            is_copy = "COPY" in keywords and keywords[-1] == "TO" and keywords[-2] != "SIMILAR"
            if is_copy or keywords[-2:] == ["EXPORT", "DATABASE"]:
                if not (match := _FILE_NAME.match(rest)):
                    raise InputError("Name the output of COPY or EXPORT by a plain string")
                yield Path("".join(match.groups("")).replace("''", "'")).expanduser()


def _is_input(output: Path, inputs: list[Path]) -> bool:
    if any(map(_is_run, output.resolve().parents[1:])):  # a file that one job passes to the next
        return True
    anchors = [output, *inputs, SETTINGS]
    paths = {variant for path in anchors for variant in (path.absolute(), path.resolve())}
    directories = {directory for path in paths for directory in (path, *path.parents)}
    candidates = {*inputs, *(path for d in directories for path in _iter_project_inputs(d))}
    files = set(filter(Path.is_file, candidates))
    if output.resolve().suffix.lower() not in _TABLE_EXTENSIONS:
        files.update(*map(iter_files, filter(Path.is_dir, candidates)))
    return any(map(output.samefile, files))


def _is_run(directory: Path) -> bool:
    return (directory / _RUN_RECORD).is_file() and (directory / "tables").is_dir()


def _iter_project_inputs(directory: Path) -> Iterator[Path]:
    """The paths that the settings file and the run records of a project directory name."""
    yield from _iter_named_paths(directory / SETTINGS, yaml.safe_load, directory)
    for run in filter(_is_run, [directory, *directory.glob("results/*")]):
        yield from _iter_named_paths(run / _RUN_RECORD, json.loads, run.parent.parent)


def _iter_named_paths(file: Path, parse: Callable[[bytes], Any], base: Path) -> Iterator[Path]:
    """`file`, and each string in it as a path. A malformed file must not block every command."""
    yield file
    with suppress(OSError, ValueError, RuntimeError, yaml.YAMLError):
        for text in _iter_strings(parse(file.read_bytes())):
            yield base / Path(text).expanduser()


def _iter_strings(value: Any) -> Iterator[str]:
    match value:
        case str() if value:
            yield value
        case dict():  # a run's name is no path
            yield from _iter_strings([item for key, item in value.items() if key != "name"])
        case list():
            for item in value:
                yield from _iter_strings(item)
