"""Joins questions to their annotations in another list or file, as VQA v2 stores them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vqaflow.data.own.cells import to_texts
from vqaflow.data.own.columns import ColumnMatcher, Role
from vqaflow.data.own.records import Record, Records, Source
from vqaflow.data.own.selection import MissingColumnError, select_records
from vqaflow.data.own.table_readers import TABLE_EXTENSIONS, open_sources
from vqaflow.errors import InputError, reading

_FILE_NAME_WORDS = {"question": ("question",), "answer": ("annotation", "answer")}


def join_by_question_id(
    file: Path, sources: Mapping[str, Source], matcher: ColumnMatcher
) -> tuple[Records, Path] | None:
    """The joined records and the other file, or None if `file` is no half of such a pair."""
    halves: dict[Role, Records] = {}
    roles: tuple[Role, ...] = ("question", "answer")
    for role in roles:
        with suppress(MissingColumnError):
            halves[role] = select_records(sources, matcher, ["question_id", role])
    if not halves or (len(halves) == 2 and halves["question"].keys == halves["answer"].keys):
        return None
    records = halves.get("answer") or halves["question"]
    missing_role: Role = "question" if "answer" in halves else "answer"
    if missing_role not in matcher.required:
        return None
    records = replace(records, items=list(records.items))
    if len(halves) == 2:
        candidates = [file]
    elif not (candidates := _list_candidates(file, missing_role, matcher)):
        raise ValueError(
            f"it has no column for the {missing_role}, only {', '.join(records.keys[:20])}. Name "
            f"it with --{missing_role}-column, or name the file that has it with --join"
        )

    matches: dict[Path, tuple[Records, list[Record]]] = {}
    reasons = []
    for path in candidates:
        try:
            with reading(path, ValueError, KeyError, SyntaxError, RecursionError):
                other = halves.get(missing_role) or select_records(
                    open_sources(path, matcher, []), matcher, ["question_id", missing_role]
                )
                matches[path] = other, _match_records(records, other, matcher)
        except InputError as error:
            reasons.append(str(error).removeprefix("Cannot read "))
    if not matches:
        raise ValueError(
            f"no file has the {missing_role} of each question_id ({'; '.join(reasons)}). "
            "Name that file with --join"
        )
    values = [
        [_get_texts(match, other.find_columns(missing_role, matcher)) for match in matched]
        for other, matched in (matches.values() if len(matches) > 1 else ())
    ]
    if any(each != values[0] for each in values):
        files = " or ".join(map(str, matches))
        raise ValueError(f"its {missing_role}s could be in {files}. Name one with --join")
    path, (other, matched) = next(iter(matches.items()))
    pairs = zip(records.items, matched, strict=True)
    items = ((position, match | record) for (position, record), match in pairs)
    notes = [f"Joined: the {missing_role}s are from {path.name}, by question id."]
    keys = list(dict.fromkeys([*records.keys, *other.keys]))
    if path == file:  # as `vqaflow export` writes it
        return Records(keys, items, has_literal_answers=True), path
    return Records(keys, items, notes=notes), path


def _list_candidates(file: Path, role: Role, matcher: ColumnMatcher) -> list[Path]:
    paths = [Path(name).expanduser() for name in matcher.settings.join_files] or [
        path
        for path in sorted(file.parent.iterdir())
        if path.suffix.lower() in (*TABLE_EXTENSIONS, ".zip")
        and any(word in path.name.casefold() for word in _FILE_NAME_WORDS[role])
    ]
    return [path for path in paths if path != file]


def _match_records(records: Records, other: Records, matcher: ColumnMatcher) -> list[Record]:
    """The record of `other` for each of `records`. Where both name an image, they must agree."""
    id_keys, other_id_keys = (r.find_columns("question_id", matcher)[:1] for r in (records, other))
    image_keys = [key for key in records.find_columns("image", matcher) if key in other.keys]
    by_id: dict[tuple[str, ...], Record] = {}
    for position, record in other.items:
        key = _get_texts(record, other_id_keys + image_keys)
        if key and by_id.setdefault(key, record) != record:
            raise ValueError(f"{position} repeats the question_id {key[0]}")
    matched = []
    for position, record in records.items:
        key = _get_texts(record, id_keys + image_keys)
        if key and key not in by_id:
            raise ValueError(f"it lacks the question_id {key[0]} of {position}")
        matched.append(by_id.get(key, {}))
    return matched


def _get_texts(record: Record, keys: list[str]) -> tuple[str, ...]:
    return tuple(to_texts([record.get(key) for key in keys]))
