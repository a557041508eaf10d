"""The splits that a column of the labels assigns to its rows."""

from collections import Counter
from collections.abc import Sequence

from vqaflow.data.own.rows import Table
from vqaflow.data.own.split_names import parse_split
from vqaflow.errors import InputError


def validate_split_column(table: Table, is_explicit: bool) -> None:
    """Rejects unknown values, unless the column is one such as `subset` that holds no split."""
    rows = [row for row in (*table.rows, *table.image_only_rows) if row.split]
    if not (unknown := [row for row in rows if not parse_split(row.split)]):
        return
    [heading] = table.columns["split"]
    if is_explicit or "split" in heading.casefold() or len(unknown) < len(rows):
        raise InputError(
            f'The column {heading} has "{unknown[0].split}" in {unknown[0].location}, which is not '
            "train, val or test. Correct it, or ignore the column with --split-column ''."
        )


def get_split_heading(labels: Sequence[Table]) -> str:
    return next((heading for table in labels for heading in table.columns["split"]), "")


def map_split_values(
    labels: Sequence[Table], has_validation_file: bool
) -> dict[str | None, str | None]:
    """The run's split for each parsed value. `val` is scored only if nothing else is."""
    has_test = has_validation_file or "test" in _count_split_values(labels)
    val_split = "development" if has_test else "validation"
    return {None: None, "train": None, "val": val_split, "test": "validation"}


def describe_split_column(labels: Sequence[Table], has_validation_file: bool) -> str | None:
    counts = _count_split_values(labels)
    if counts.keys() == {None}:
        return None
    splits = map_split_values(labels, has_validation_file)
    purposes = {
        None: "for training",
        "development": "for the training curves only",
        "validation": "left out" if has_validation_file else "for validation",
    }
    parts = [
        f"{counts[value]:,} {value or 'unmarked'} ({purposes[split]})"
        for value, split in splits.items()
        if counts[value]
    ]
    heading = get_split_heading(labels)
    return f"Splits: the column {heading} assigns the questions: {', '.join(parts)}."


def _count_split_values(labels: Sequence[Table]) -> Counter[str | None]:
    return Counter(parse_split(row.split) for table in labels for row in table.rows)
