"""Reads the sheets of a workbook as rows of cells, as a spreadsheet displays them."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import partial
from pathlib import Path
from typing import Any
from warnings import catch_warnings
from zipfile import ZipFile

from vqaflow.data.own.records import require_size

_FIXED_POINT = re.compile(r"(0+)(?:\.(0+))?(%?)")  # a number format, such as 000, 0.0 or 0%
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")


def open_sheets(file: Path) -> dict[str, Any]:
    """A function for each sheet's title, which yields its rows."""
    import openpyxl

    with ZipFile(file) as archive:
        require_size(sum(member.file_size for member in archive.infolist()))
    with catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
        book = openpyxl.load_workbook(io.BytesIO(file.read_bytes()), read_only=True, data_only=True)
    return {sheet.title: partial(_iter_rows, sheet) for sheet in book.worksheets}


def _iter_rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    """A merged cell is repeated in each of its rows."""
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut off rows
    merged_ranges = _read_merged_ranges(sheet)
    merged_values: dict[int, tuple[int, Any]] = {}  # column index: last row number, value
    for number, cells in enumerate(sheet.iter_rows(), 1):
        values = dict(enumerate(map(_format_cell, cells)))
        for index, last_number in merged_ranges.get(number, ()):
            merged_values[index] = last_number, values.get(index)
        values |= {i: value for i, (last, value) in merged_values.items() if number <= last}
        yield tuple(map(values.get, range(max(values, default=-1) + 1)))


def _read_merged_ranges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """The column index and last row number of each range, by its first row number.

    openpyxl lists them only if it loads every cell of the workbook into memory.
    """
    from openpyxl.utils import column_index_from_string

    ranges = defaultdict(list)
    with sheet._get_source() as xml:
        for column, first, last in _MERGED_RANGE.findall(xml.read()):
            ranges[int(first)].append((column_index_from_string(column.decode()) - 1, int(last)))
    return ranges


def _format_cell(cell: Any) -> Any:
    """A spreadsheet stores a typed 007, 50% or 10:30 as a number with a format."""
    match value := cell.value:
        case str() if cell.data_type == "e":  # such as #REF!
            return ValueError(f"the error {value}")
        case bool():
            return str(value).upper()
        case int() | float() if form := _FIXED_POINT.fullmatch(cell.number_format or ""):
            digits, decimals, percent = form.groups("")
            number = Decimal(f"{value:.15g}") * (100 if percent else 1)
            width = len(digits) + len(decimals) + bool(decimals) + (number < 0)
            with localcontext(rounding=ROUND_HALF_UP):
                return f"{number:0{width}.{len(decimals)}f}{percent}"
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date()
        case time() if not value.second:
            return value.isoformat("minutes")
    return value
