"""Records: the form that every table takes between its file format and its validated rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from vqaflow.data.own.columns import ColumnMatcher, Role

MAX_BYTES = 10**9  # of a text file, or of an xlsx or Parquet file once unpacked
PREVIEW_COUNT = 100

Record = dict[str, Any]
PositionedRecord = tuple[str, Record]  # with its position, such as "row 3"


@dataclass(frozen=True)
class Records:
    """`items` is lazy, so that a header can be rejected without reading the rows below it."""

    keys: Sequence[str]
    items: Iterable[PositionedRecord]
    preview: Sequence[Record] = ()  # the first records, in formats that can nest values
    columns: Mapping[Role, list[str]] = field(default_factory=dict)  # as assigned by a layout
    has_literal_answers: bool = False
    notes: list[str] = field(default_factory=list)

    def find_columns(self, role: Role, matcher: ColumnMatcher) -> list[str]:
        return self.columns.get(role) or matcher.find(role, self.keys)


# Yields a reading for each row that could be the header.
Source = Callable[[], Iterator[Records]]


def require_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise ValueError(f"it holds more than {MAX_BYTES // 10**9} GB")
