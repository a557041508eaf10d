"""Reads CSV and similar text as rows of cells."""

import csv
import re
from collections.abc import Iterator

from vqaflow.data.formulas import unescape_formula

DELIMITERS = {"commas": ",", "semicolons": ";", "tabs": "\t", "bars": "|"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_CODE_FENCE = re.compile(r"```\w*\s*")


class ContinuationCell(str):
    """An unquoted cell after a delimiter and a space, which may continue the previous cell."""


def iter_delimited_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    lines: list[str] = []  # of the current row

    def iter_lines() -> Iterator[str]:
        for match in _LINE.finditer(text):
            lines.append("\n" if not lines and _CODE_FENCE.fullmatch(match[0]) else match[0])
            yield lines[-1]

    unspaced_delimiter = re.compile(f"{re.escape(delimiter)}(?! )")
    row_count, is_export, is_spaced = 0, False, False
    try:
        reader = csv.reader(iter_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            if len(lines) > 1 and _spans_rows(lines, len(cells), unspaced_delimiter):
                raise csv.Error("it runs into the next row")
            raw = "".join(lines)
            is_export = is_export or (not row_count and {"question_id", "confidence"} <= {*cells})
            if "'" in raw:  # in other files, a cell such as '+' is in quotation marks
                cells = [unescape_formula(c) if is_export or c.count("'") < 2 else c for c in cells]
            # Some files have a space after every delimiter.
            is_spaced = is_spaced or (len(cells) > 2 and not unspaced_delimiter.search(raw))
            if not is_spaced and f"{delimiter} " in raw:
                _mark_continuations(cells, raw, delimiter)
            lines.clear()
            row_count += 1
            yield cells
    except csv.Error as error:
        raise ValueError(
            f"row {row_count + 1} has a stray quotation mark or an overlong cell ({error})"
        ) from None


def _spans_rows(lines: list[str], cell_count: int, delimiter: re.Pattern[str]) -> bool:
    """Whether two stray quotation marks have joined lines that each have the shape of a row."""

    def get_shape(line: str) -> tuple[int, bool, int]:
        fields = delimiter.split(line)
        extension_count = len(re.findall(r"\w\.[a-zA-Z]{3,4}\b", line))
        return len(fields), bool(re.search(r"\d", fields[0])), extension_count

    shape = get_shape(lines[0])
    return shape[0] >= cell_count > 1 and shape in map(get_shape, lines[1:])


def _mark_continuations(cells: list[str], raw: str, delimiter: str) -> None:
    for index in range(1, len(cells)):
        previous, cell = cells[index - 1 : index + 1]
        is_padded = cell != cell.strip()
        if previous and cell and not is_padded and f"{previous}{delimiter} {cell}" in raw:
            cells[index] = ContinuationCell(cell)
