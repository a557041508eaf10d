"""Turns rows of cells into records, by a header row or else by the content of the columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

from vqaflow.data.own.columns import ColumnMatcher, Role
from vqaflow.data.own.delimited_reader import ContinuationCell
from vqaflow.data.own.records import PositionedRecord, Records
from vqaflow.data.pixels import ENDINGS

MAX_TITLE_ROWS = 50
Grid = Callable[[], Iterator[Sequence[Any]]]
_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")
_QUOTING_ADVICE = "Put text that holds the separator in quotes"


def iter_header_candidates(grid: Grid, matcher: ColumnMatcher) -> Iterator[Records]:
    """Yields the records under each of the first rows, and lastly those without a header."""
    first_rows = []
    for number, cells in enumerate(islice(grid(), MAX_TITLE_ROWS + 1), 1):
        if any(texts := [_to_heading(cell) for cell in cells]):
            first_rows.append(texts)
            keys = _make_keys(texts)
            yield Records(keys, _iter_records(grid, keys, matcher, number, cells))
    if columns := _infer_columns(first_rows, matcher):
        keys = [f"column {index + 1}" for index in range(len(first_rows[0]))]
        assigned = {role: [keys[index]] for role, index in columns.items()}
        note = "Header: there is none. Options such as --answer-column 3 select other columns."
        yield Records(keys, _iter_records(grid, keys, matcher), columns=assigned, notes=[note])


def _to_heading(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _make_keys(headings: list[str]) -> list[str]:
    """Repeated headings get a suffix that normalisation removes, so that each matches its role."""
    counts: dict[str, int] = {}
    keys = []
    for heading in headings[: max(i for i, text in enumerate(headings) if text) + 1]:
        keys.append(heading + "'" * counts.get(heading, 0) if heading else "")
        counts[heading] = counts.get(heading, 0) + 1
    return keys


def _iter_records(
    grid: Grid,
    keys: list[str],
    matcher: ColumnMatcher,
    header_number: int = 0,
    header: Sequence[Any] = (),
) -> Iterator[PositionedRecord]:
    questions, answers = (matcher.find(role, keys) for role in ("question", "answer"))
    # A surplus separator shifts a cell into the last column, unnoticed if that may be empty.
    has_spare_column = keys[-1] not in (*matcher.find("image", keys), *questions, *answers[:1])
    for number, cells in islice(enumerate(grid(), 1), header_number, None):
        if cells == header:  # as in files that were concatenated
            continue
        record, problem = dict(zip(keys, cells, strict=False)), None
        if isinstance(cells, list) and any(map(_to_heading, cells[len(keys) :])):
            problem = "more cells than the header"
        elif has_spare_column and len(cells) >= len(keys) and record[keys[-1]]:
            for key, next_key in pairwise(keys):
                if _is_split(record[key], record[next_key], key in questions, key in answers):
                    problem = f'"{record[key]}" and "{record[next_key]}", which look like one cell'
                    break
        if problem:
            record = dict.fromkeys(keys, ValueError(f"{problem}. {_QUOTING_ADVICE}"))
        yield f"row {number}", record


def _is_split(cell: Any, next_cell: Any, is_question: bool, is_answer: bool) -> bool:
    if not (is_question or is_answer) or not isinstance(next_cell, str):
        return False
    if not isinstance(cell, str) or not cell or cell.rstrip().endswith(_QUESTION_MARKS):
        return False
    if isinstance(next_cell, ContinuationCell):
        return not isinstance(cell, ContinuationCell)
    return is_question and " " in next_cell and next_cell.endswith(_QUESTION_MARKS)


def _infer_columns(rows: list[list[str]], matcher: ColumnMatcher) -> dict[Role, int] | None:
    """The column index of each role, if the first row is data like the others."""
    if not rows or len(rows[0]) < 2 or "image" not in matcher.required:
        return None
    columns = list(zip(*(row for row in rows if len(row) == len(rows[0])), strict=True))
    keys = [f"column {index + 1}" for index in range(len(columns))]
    indices: dict[Role, int] = {
        role: keys.index(found[0])
        for role in matcher.required
        if (found := matcher.find(role, keys))
    }

    def get_unassigned() -> list[int]:
        return [i for i in range(len(columns)) if i not in indices.values() and any(columns[i])]

    def score_as_image(index: int) -> tuple[int, ...]:
        names = [text for text in columns[index] if re.fullmatch(r"\S*\d\S*", text)]
        extension_count = sum(text.lower().endswith(ENDINGS) for text in columns[index])
        return extension_count, len(names), not all(map(str.isdecimal, names)), -index

    def score_as_sentence(index: int) -> tuple[int, ...]:
        question_count = sum(text.endswith(_QUESTION_MARKS) for text in columns[index])
        return question_count, sum(map(len, columns[index]))

    sentence_role: Role = "caption" if "caption" in matcher.required else "question"
    for role, score in ((sentence_role, score_as_sentence), ("image", score_as_image)):
        if role not in indices:
            if not get_unassigned():
                return None
            indices[role] = max(get_unassigned(), key=score)
    image, sentence = rows[0][indices["image"]], rows[0][indices[sentence_role]]
    is_image_name = image.lower().endswith(ENDINGS) or re.fullmatch(r"\S*\d\S*", image)
    is_question = sentence.endswith(_QUESTION_MARKS)
    has_questions = is_question and score_as_sentence(indices[sentence_role])[0] > len(rows) / 2
    if not ((is_image_name and (" " in sentence or is_question)) or has_questions):
        return None
    if "answer" not in indices:
        following = [index for index in get_unassigned() if index > indices[sentence_role]]
        if len(candidates := following or get_unassigned()) == 1:
            indices["answer"] = candidates[0]
    return indices
