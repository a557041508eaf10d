"""Joins a table of predicted answers to a table of reference answers."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from vqaflow.data.own.image_index import ImageIndex
from vqaflow.data.own.rows import Row, Table
from vqaflow.errors import InputError


def join_answers(truth: Table, results: Table) -> list[tuple[Row, Row]]:
    """Pairs each row of `truth` with exactly one row of `results`, or raises InputError.

    Image and question take precedence over `question_id`, since a run numbers questions itself.
    """
    rows = [*truth.rows, *results.rows]
    has_ids = all(row.question_id for row in rows)
    if all(row.image and row.question for row in rows):
        truth = _resolve_images(truth, results)
        try:
            return _join(truth, results, lambda row: (row.image, row.question))
        except InputError:
            if not has_ids or _get_images_by_id(truth) != _get_images_by_id(results):
                raise  # else only the wording of questions differs, as with an added prompt
    if not all(row.question_id for row in results.rows):
        raise InputError(
            f"Each row of {results.file} needs a question_id, unless both it and {truth.file} "
            "have the columns image and question"
        )
    if not any(row.question_id for row in truth.rows):  # as `predict` numbers them
        numbered = [replace(row, question_id=str(n)) for n, row in enumerate(truth.rows, 1)]
        truth = replace(truth, rows=numbered)
    for table in (truth, results):
        for row, *repeats in _group_rows(table.rows, lambda row: row.question_id).values():
            if not row.question_id:
                raise InputError(f"There is no question_id in {row.location}")
            if repeats:
                raise InputError(f"{repeats[0].location} repeats the question_id {row.question_id}")
    return _join(truth, results, lambda row: row.question_id)


def _join(
    truth: Table, results: Table, get_key: Callable[[Row], Hashable]
) -> list[tuple[Row, Row]]:
    references, predictions = (_group_rows(table.rows, get_key) for table in (truth, results))
    for groups, others, problem in (
        (references, predictions, f"{results.file} has no answer to the question in"),
        (predictions, references, f"{truth.file} lacks the question in"),
    ):
        unmatched = [
            row for key, rows in groups.items() for row in rows[len(others.get(key, ())) :]
        ]
        if unmatched:
            raise InputError(f"{problem} {unmatched[0].location} ({len(unmatched):,} in all)")
    return [
        pair
        for key, rows in references.items()
        for pair in zip(_sort_rows(rows), _sort_rows(predictions[key]), strict=True)
    ]


def _group_rows(
    rows: Sequence[Row], get_key: Callable[[Row], Hashable]
) -> dict[Hashable, list[Row]]:
    groups = defaultdict[Hashable, list[Row]](list)
    for row in rows:
        groups[get_key(row)].append(row)
    return groups


def _sort_rows(rows: list[Row]) -> list[Row]:
    """Orders the repeats of a question alike in both tables."""
    return sorted(rows, key=lambda row: (len(row.question_id), row.question_id))


def _resolve_images(truth: Table, results: Table) -> Table:
    """A table may name an image by its stem, number or URL, where `predict` writes its path."""
    index = ImageIndex({row.image for row in results.rows}, Path())

    @cache
    def resolve_name(name: str) -> str:
        members = index.find_candidates(name) or index.find_candidates(
            name, ignore_directories=True
        )
        return members[0] if len(members) == 1 else name

    return replace(truth, rows=[replace(row, image=resolve_name(row.image)) for row in truth.rows])


def _get_images_by_id(table: Table) -> dict[str, str]:
    return {row.question_id: row.image for row in table.rows}
