"""Rows as text: Markdown, LaTeX, CSV or JSON."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from tabulate import tabulate

from vqaflow.data.formulas import escape_formula

Rows = Sequence[Sequence[Any]]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if value == round(value, 2) else f"{value:.6g}"
    return "" if value is None else _CONTROL.sub(" ", str(value))


def alignments(rows: Rows) -> list[str]:
    """Numbers are aligned right. Text stays as it is, also where it looks like a number."""
    numeric = (all(isinstance(v, int | float | None) for v in c) for c in zip(*rows, strict=True))
    return ["right" if is_numeric else "left" for is_numeric in numeric]


def as_markdown(columns: Sequence[str], rows: Rows) -> str:
    cells = [[cell(value).replace("|", "\\|") for value in row] for row in rows]
    return tabulate(cells, columns, "pipe", disable_numparse=True, colalign=alignments(rows))


def as_latex(columns: Sequence[str], rows: Rows) -> str:
    """A tabular for the booktabs package, with every special character escaped."""
    cells = [list(map(cell, row)) for row in rows]
    text = tabulate(
        cells, columns, "latex_booktabs", disable_numparse=True, colalign=alignments(rows)
    )
    return re.sub(r"(?m)^ *(?=[\[*])", " {}", text)  # or the last row's end would take them


def as_csv(columns: Sequence[str], rows: Rows) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [escape_formula(v) if isinstance(v, str) else v for v in row] for row in (columns, *rows)
    )
    return text.getvalue().removesuffix("\n")


def as_json(columns: Sequence[str], rows: Rows) -> str:
    def plain(value: Any) -> Any:
        value = float(value) if isinstance(value, Decimal) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    # A join can repeat a column's name, which would cost an object one of its values.
    names = [f"{n}_{i}" if n in columns[:i] else n for i, n in enumerate(columns)]
    records = [dict(zip(names, map(plain, row), strict=True)) for row in rows]
    return json.dumps(records, indent=2, ensure_ascii=False, default=str)
