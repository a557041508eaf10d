"""A user's questions joined to their images, with each image's group and any imposed split."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from vqaflow import tables
from vqaflow.data.group_splits import HELD_OUT_SPLITS, MIN_LABELLED_GROUPS
from vqaflow.data.own.groups import assign_group_ids, normalise_group_name
from vqaflow.data.own.image_collection import ImageRow
from vqaflow.data.own.image_resolver import ImageResolver
from vqaflow.data.own.image_scan import load_scan
from vqaflow.data.own.inputs import Labels
from vqaflow.data.own.rows import Row, Table, read_table
from vqaflow.data.own.split_column import get_split_heading, map_split_values
from vqaflow.data.own.split_names import parse_split
from vqaflow.errors import InputError
from vqaflow.evaluation.metric import answer_type, question_type
from vqaflow.evaluation.normalise import literal
from vqaflow.settings.sections import TableSettings

MIN_IMAGES = 10  # with labels: fewer cannot fill the splits and the verdict's folds
MIN_GROUPS = MIN_LABELLED_GROUPS + len(HELD_OUT_SPLITS)


class Dataset:
    """Raises one InputError for all missing and damaged images that have questions.

    A group takes the most held-out split that any of its rows has. Its other rows are `leaked`,
    and left out. `exclude` has the ids of images that the run does not use.
    """

    def __init__(
        self,
        labels: Labels,
        images: Sequence[ImageRow],
        settings: TableSettings,
        exclude: Collection[int] = (),
        caption_files: Sequence[Path] = (),
    ) -> None:
        scan = load_scan(images)
        self.labels, self.near_duplicates = labels, scan.near_duplicates
        damaged = {i: reason for i, reason in scan.damaged.items() if i not in exclude}
        self.images = [row for row in images if row["image_id"] not in damaged]
        self.damaged = [(row, damaged[i]) for row in images if (i := row["image_id"]) in damaged]
        self.patients = {} if settings.group_column == "" else scan.patients
        self.group_names = defaultdict[int, set[str]](set)
        self._imposed_splits = defaultdict[str | None, set[int]](set)

        resolver, question_ids = ImageResolver(images, settings, damaged), count(1)
        # Validation is numbered first, so that `predict` on its file gives the same numbers.
        validation_rows = [
            self._read_rows(table, resolver, question_ids, {None: "validation"})
            for table in labels.validation
        ]
        split_values = map_split_values(labels.training, bool(labels.validation))
        training_rows = [
            self._read_rows(table, resolver, question_ids, split_values)
            for table in labels.training
        ]
        self.table_rows = training_rows + validation_rows
        # A caption of a damaged image is left out with that image.
        caption_resolver = (
            ImageResolver(images, settings) if caption_files and damaged else resolver
        )
        self.captions = {f: read_captions(f, caption_resolver, settings) for f in caption_files}
        self.notes = [n for r in dict.fromkeys([resolver, caption_resolver]) for n in r.check()]
        label_rows = [row for rows in training_rows for row in rows]
        file_rows = [row for rows in validation_rows for row in rows]
        if labels.validation and not file_rows:
            raise InputError(f"No question in {labels.validation[0].file} has a readable image")

        all_names = {
            image_id: self.group_names.get(image_id, set()) | {f"dicom {patient}"}
            for image_id, patient in self.patients.items()
        }
        self.group_ids = assign_group_ids(
            (row["image_id"] for row in self.images),
            self.group_names | all_names,
            self.near_duplicates,
            get_image_ids(label_rows + file_rows),
        )
        self._group_splits = {
            self.group_ids[image_id]: split
            for split in HELD_OUT_SPLITS
            for image_id in self._imposed_splits[split]
        }
        rows_by_split = defaultdict[str | None, list[dict[str, Any]]](list)
        for row in label_rows:
            is_consistent = row["split"] == self.get_imposed_split(row["image_id"])
            rows_by_split[row["split"] if is_consistent else "leaked"].append(row)
        self.training, self.leaked = rows_by_split[None], rows_by_split["leaked"]
        self.development = rows_by_split["development"]
        self.validation = file_rows or rows_by_split["validation"]

        labelled_ids = get_image_ids(self.training)
        copies = (ids for ids in self.near_duplicates if not labelled_ids.isdisjoint(ids))
        candidates = self.group_ids.keys() - labelled_ids.union(*copies)
        self.unlabelled = {i for i in candidates if not self.get_imposed_split(i)}
        self._require_enough_images(has_split_column=any(row["split"] for row in label_rows))

    def get_imposed_split(self, image_id: int) -> str | None:
        return self._group_splits.get(self.group_ids[image_id])

    def to_table(self, image_ids: Collection[int]) -> pa.Table:
        """The GROUPED_QUESTIONS of `image_ids`, as `assign_image_splits` takes them."""
        rows = self.validation + self.development + self.training
        rows += (
            {
                "image_id": i,
                "split": "unlabelled" if i in self.unlabelled else self.get_imposed_split(i),
            }
            for i in sorted(self.group_ids.keys() - get_image_ids(rows))
        )
        rows = [
            row | {"group_id": self.group_ids[row["image_id"]]}
            for row in rows
            if row["image_id"] in image_ids
        ]
        return pa.Table.from_pylist(rows, tables.GROUPED_QUESTIONS)

    def get_group_headings(self) -> list[str]:
        headings = (heading for table in self.labels.training for heading in table.columns["group"])
        return list(dict.fromkeys(headings))

    def _read_rows(
        self,
        table: Table,
        resolver: ImageResolver,
        question_ids: Iterator[int],
        split_values: Mapping[str | None, str | None],
    ) -> list[dict[str, Any]]:
        images, summarise_answers = resolver.resolve(table), cache(_summarise_answers)

        def register_image(row: Row) -> tuple[int, str | None]:
            image_id, split = images[row.image]["image_id"], split_values[parse_split(row.split)]
            self._imposed_splits[split].add(image_id)
            if row.group:
                self.group_names[image_id].add(normalise_group_name(row.group))
            return image_id, split

        for row in table.image_only_rows:
            if row.image in images:
                register_image(row)
        questions = []
        for row, question_id in zip(table.rows, question_ids, strict=False):
            if row.image in images:
                image_id, split = register_image(row)
                answer, kind = summarise_answers(row.answers)
                questions.append(
                    {
                        "question_id": question_id,
                        "image_id": image_id,
                        "question": row.question,
                        "answers": row.answers,
                        "answer": answer,
                        "answer_type": kind,
                        "question_type": sys.intern(question_type(row.question)),
                        "split": split,
                    }
                )
        return questions

    def _require_enough_images(self, has_split_column: bool) -> None:
        files = " with ".join(str(table.file) for table in self.labels.training)
        image_ids = get_image_ids(self.training)
        if len(image_ids) < MIN_IMAGES:
            cause = advice = ""
            if has_split_column:
                heading = get_split_heading(self.labels.training)
                cause = f" that the column {heading} does not hold out"
                advice = " To ignore that column, add --split-column ''."
            elif self.leaked:
                cause = " that are not in the validation file or grouped with an image in it"
            raise InputError(
                f"{files} has questions on {len(image_ids)} images{cause}, "
                f"and training needs {MIN_IMAGES}.{advice}"
            )
        if (group_count := len({self.group_ids[i] for i in image_ids})) < MIN_GROUPS:
            causes = [f"the column {heading}" for heading in self.get_group_headings()]
            causes += ["DICOM's PatientID"] if self.patients else []
            advice = " Name another column with --group-column, or none with ''." if causes else ""
            causes += ["near-duplicates"] if self.near_duplicates else []
            raise InputError(
                f"The training images of {files} form {group_count} groups by "
                f"{' and '.join(causes)}, and the splits need {MIN_GROUPS}.{advice}"
            )


def _summarise_answers(answers: tuple[str, ...]) -> tuple[str, str]:
    """The commonest answer and its type."""
    keys = list(map(literal, answers))
    [(commonest_key, _)] = Counter(keys).most_common(1)
    answer = answers[keys.index(commonest_key)]
    return answer, answer_type(answer, literal)


def read_captions(
    file: Path, resolver: ImageResolver, settings: TableSettings
) -> list[tuple[int, str]]:
    """Each image id with each of its captions, once. The caller checks `resolver`."""
    table = read_table(file, ("image", "caption"), settings, is_lenient=True)
    images = resolver.resolve(table)
    rows = (row for row in table.rows if row.image in images)
    pairs = ((images[row.image]["image_id"], text) for row in rows for text in row.captions)
    return list(dict.fromkeys(pairs))


def get_image_ids(rows: list[dict[str, Any]]) -> set[int]:
    return {row["image_id"] for row in rows}
