"""The path of every table: from its file to records, then columns, then validated rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vqaflow.data.own.cells import has_quoted_items, looks_serialised, parse_serialised, to_texts
from vqaflow.data.own.columns import MULTI_VALUE_ROLES, ColumnMatcher, Role, is_plural
from vqaflow.data.own.joins import join_by_question_id
from vqaflow.data.own.layouts import apply_layouts
from vqaflow.data.own.messages import join_first
from vqaflow.data.own.records import Record, Records, require_size
from vqaflow.data.own.selection import MissingColumnError, select_records
from vqaflow.data.own.table_readers import open_sources
from vqaflow.errors import InputError, reading
from vqaflow.settings.sections import TableSettings

LABEL_ROLES: tuple[Role, ...] = ("image", "question", "answer")
MAX_LISTED_PROBLEMS = 20
_QUOTED_LIST = re.compile(r"""\[(['"]).+['"]\]""", re.DOTALL)
_DEFAULT_SETTINGS = TableSettings()


@dataclass(frozen=True, slots=True)
class Row:
    """A field is empty if its column is absent or was not requested."""

    file: Path
    position: str  # such as "row 3"
    image: str = ""
    question: str = ""
    answers: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    question_id: str = ""
    group: str = ""
    split: str = ""

    @property
    def location(self) -> str:
        return f"{self.position} of {self.file}"


@dataclass(frozen=True)
class Table:
    file: Path
    columns: dict[Role, list[str]]
    joined_file: Path | None = None
    rows: list[Row] = field(default_factory=list)
    image_only_rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_table(
    file: Path,
    required: Sequence[Role] = LABEL_ROLES,
    settings: TableSettings = _DEFAULT_SETTINGS,
    optional: Sequence[Role] = (),
    is_lenient: bool = False,
) -> Table:
    """Raises one InputError for all invalid rows. `is_lenient` is that of ColumnMatcher."""
    matcher, notes = ColumnMatcher(settings, required, is_lenient), list[str]()
    configured = [role for role in optional if matcher.get_configured(role) and not is_lenient]
    # openpyxl raises KeyError and SyntaxError for a zip that is no workbook.
    with reading(file, ValueError, KeyError, SyntaxError, RecursionError):
        sources, joined_file = open_sources(file, matcher, notes), None
        try:
            records = select_records(sources, matcher, [*required, *configured], apply_layouts)
        except MissingColumnError:
            if not (joined := join_by_question_id(file, sources, matcher)):
                raise
            records, joined_file = joined
            candidates = {"": lambda: iter([records])}
            records = select_records(candidates, matcher, [*required, *configured], apply_layouts)
        columns = {role: records.find_columns(role, matcher) for role in (*required, *optional)}
        for role, headings in columns.items():
            if len(headings) > 1 and role not in (*MULTI_VALUE_ROLES, "question_id"):
                raise ValueError(
                    f"the {role} could be in {' or '.join(headings)}. Name one with --{role}-column"
                )
        table = Table(file, columns, joined_file, notes=notes)
        _append_rows(table, records, matcher)
    if not table.rows:
        role = next(role for role in required if role != "image")
        raise InputError(f"{file} has no {role} below its header")
    return table


def _append_rows(table: Table, records: Records, matcher: ColumnMatcher) -> None:
    content_roles = {"question", *matcher.required} - {"image"}
    cell_reader, problems, character_count = _CellReader(records, matcher.settings), [], 0
    for position, record in records.items:
        try:
            texts = {
                role: cell_reader.read_texts(record, role, keys, position)
                for role, keys in table.columns.items()
            }
            has_content = any(texts.get(role) for role in content_roles)
            for role in matcher.required if has_content else ():
                if not texts[role]:
                    raise ValueError(f"no {role}")
                if len(texts[role]) > 1 and role not in MULTI_VALUE_ROLES:
                    raise ValueError(f"more than one {role}")
        except ValueError as error:
            problems.append(f"{position} has {error}")
            continue
        # A workbook stores a repeated string once, so its size does not bound the text.
        character_count += sum(len(text) for values in texts.values() for text in values)
        require_size(character_count)
        if has_content or texts.get("image"):
            rows = table.rows if has_content else table.image_only_rows
            rows.append(_make_row(table.file, position, texts))
    if problems:
        raise ValueError(join_first(problems, "; ", MAX_LISTED_PROBLEMS))
    table.notes.extend([*records.notes, *cell_reader.iter_notes()])
    if rows := table.image_only_rows:
        table.notes.append(
            f"Passed over: {len(rows):,} rows have an image alone, such as {rows[0].location}."
        )


def _make_row(file: Path, position: str, texts: dict[Role, list[str]]) -> Row:
    fields: dict[str, Any] = {
        f"{role}s" if role in MULTI_VALUE_ROLES else role: (
            tuple(values) if role in MULTI_VALUE_ROLES else values[0]
        )
        for role, values in texts.items()
        if values
    }
    row = Row(file, position, **fields)
    if match := re.fullmatch(r"(\d+)\.0+", row.question_id):  # as a data frame writes integers
        return replace(row, question_id=match[1])
    return row


def _is_weighted(value: Any) -> bool:
    """Whether `value` gives answers with numbers, as [["red", 8]] or {"red": 8, "pink": 2} do."""
    if isinstance(value, dict) and len(value) > 1 and "answer" not in value:
        value = list(value.items())
    elif isinstance(value, list) and any(isinstance(v, dict) and "count" in v for v in value):
        return True
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, list | tuple) and len(item) == 2 for item in value)
        and all(re.fullmatch(r"[\d.]+", str(weight)) for _, weight in value)
        and not all(re.fullmatch(r"[\d.]+", str(answer)) for answer, _ in value)
    )


class _CellReader:
    """Parses serialised lists, and counts the cells for which that choice was a guess."""

    def __init__(self, records: Records, settings: TableSettings) -> None:
        self._mode, self._has_literal_answers = settings.list_cells, records.has_literal_answers
        self._counts, self._examples = Counter[bool](), dict[bool, str]()

    def read_texts(self, record: Record, role: Role, keys: list[str], position: str) -> list[str]:
        texts = []
        for key in keys:
            value = record.get(key)
            if role in MULTI_VALUE_ROLES and self._mode != "literal" and looks_serialised(value):
                value = self._parse(str(value), key, position)
            elif isinstance(value, str) and self._is_list(value, role, key):
                value = parse_serialised(value)
            if role == "answer" and _is_weighted(value):
                raise ValueError(f"pairs of an answer and a number in {key}. List answers only")
            texts += to_texts(value)
        return texts

    def _is_list(self, text: str, role: Role, key: str) -> bool:
        """Whether a cell that should have one image or question is a serialised list."""
        if role == "image":
            return key.endswith("s") and has_quoted_items(text)
        is_literal = self._mode == "literal" or self._has_literal_answers
        return role == "question" and not is_literal and bool(_QUOTED_LIST.fullmatch(text))

    def _parse(self, text: str, key: str, position: str) -> Any:
        if self._mode == "parse" or is_plural(key):
            return parse_serialised(text)
        value: Any = text
        if has_quoted_items(text) and not self._has_literal_answers:
            with suppress(ValueError):
                parsed = parse_serialised(text)
                value = parsed if _is_weighted(parsed) else to_texts(parsed)
        is_parsed = value is not text
        self._counts[is_parsed] += 1
        self._examples.setdefault(is_parsed, f"{text[:60]} in {position}")
        return value

    def iter_notes(self) -> Iterator[str]:
        for is_parsed, count in self._counts.items():
            reading, option = ("lists", "literal") if is_parsed else ("literal text", "parse")
            yield (
                f"Lists: {count:,} cells look like a list or an object, such as "
                f"{self._examples[is_parsed]}, and are read as {reading}. "
                f"To change that, add --list-cells {option}."
            )
