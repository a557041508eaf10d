"""Seeded splits by image, so that no image lies in two."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow import tables
from vqaflow.data.group_splits import (
    MIN_LABELLED_IMAGES,
    assign_folds,
    assign_image_splits,
    find_prefix_length,
)
from vqaflow.errors import InputError
from vqaflow.settings.sections import SplitSettings

log = logging.getLogger(__name__)
TRAINING = ("labelled", "unlabelled")  # the splits whose images may teach a model
KNOWN = (*TRAINING, "development")


def split(
    images: Path,
    questions: Path,
    splits: Path,
    labelled: Path,
    development: Path,
    unlabelled: Path,
    validation: Path,
    validation_prompts: Path,
    settings: SplitSettings,
) -> None:
    """Writes each image's split, and each split's questions to a file of their own."""
    image_table, table = tables.read(images), tables.read(questions)
    ids = image_table["image_id"].to_numpy()  # ascending
    if "group_id" in table.column_names:
        names = assign_image_splits(ids, table, settings)
        table = table.filter(table["question"].is_valid())
    else:
        image_indices = np.searchsorted(ids, table["image_id"].to_numpy())
        in_val = image_table["origin"].to_numpy() == "val"
        names = assign(np.bincount(image_indices, minlength=len(ids)), in_val, settings)
    image_of_question = np.searchsorted(ids, table["image_id"].to_numpy())
    tables.write(splits, tables.IMAGE_SPLITS, pa.table({"image_id": ids, "split": names}))

    table = tables.with_column(table, "split", names[image_of_question])
    files = dict(
        labelled=labelled, development=development, unlabelled=unlabelled, validation=validation
    )
    for name, file in files.items():
        part = table.filter(names[image_of_question] == name)
        tables.write(file, table.schema, part)
        log.info("%s: %d questions on %d images", name, len(part), np.sum(names == name))
    tables.write(validation_prompts, tables.PROMPTS, tables.read(validation))


def assign(
    counts: NDArray[np.int64], in_val: NDArray[np.bool_], settings: SplitSettings
) -> NDArray[np.object_]:
    """Names each image's split from its number of questions and whether the data calls it val."""
    names = np.full(len(counts), "unlabelled", dtype=object)
    order = np.random.default_rng(settings.seed).permutation(np.flatnonzero(counts))

    def take(name: str, questions: int, leave: int = 0) -> int:
        """Gives `name` the next free images, as near to `questions` as whole images allow."""
        free = order[names[order] == "unlabelled"]
        length = find_prefix_length(counts[free], questions, name)
        if settings.labelled is None:  # a few images can hold most of the questions
            length = max(1, min(length, len(free) - leave))
        selected = free[:length]
        names[selected] = name
        return int(counts[selected].sum())

    if (size := settings.validation) is not None:
        question_count = round(size * counts.sum()) if isinstance(size, float) else size
        take("validation", question_count, leave=MIN_LABELLED_IMAGES + 1)
    elif counts[in_val].any():
        names[in_val] = "validation"
    else:
        raise InputError("The data has no val questions. Set splits.validation to draw some.")
    labelled = settings.labelled or int(counts[names == "unlabelled"].sum())
    taken = take("development", round(labelled * settings.development), leave=MIN_LABELLED_IMAGES)
    take("labelled", labelled - taken)
    if settings.labelled and not np.any(names == "unlabelled"):
        raise InputError("No image is left unlabelled. Lower splits.labelled.")
    return names


def hold_out(labels: Path, labelled: Path, validation_prompts: Path, fold: int, folds: int) -> None:
    """One fold of a cross-validation within the labelled images, without its answers."""
    table = tables.read(labels)
    ids, image_of = np.unique(table["image_id"].to_numpy(), return_inverse=True)
    if len(ids) < 2 * folds:
        raise InputError(
            f"The verdict needs {2 * folds} labelled images. Raise splits.labelled, "
            "or set verdict.experiments to []."
        )
    if "group_id" in table.column_names:
        held = assign_folds(table["group_id"].to_numpy(), folds) == fold
    else:
        held = np.random.default_rng(0).permutation(len(ids))[image_of] % folds == fold
    tables.write(labelled, table.schema, table.filter(~held))
    tables.write(validation_prompts, tables.PROMPTS, table.filter(held))


def image_ids(splits: Path, *names: str) -> NDArray[np.int64]:
    """The images of the named splits, ascending."""
    table = tables.read(splits)
    return table["image_id"].to_numpy()[np.isin(table["split"].to_numpy(), names)]


def split_captions(captions: Path, splits: Path, training: Path, development: Path) -> None:
    """Files without a caption of a validation image, for the stages that learn from captions."""
    table = tables.read(captions)
    for file, names in ((training, TRAINING), (development, ("development",))):
        chosen = np.isin(table["image_id"].to_numpy(), image_ids(splits, *names))
        tables.write(file, tables.CAPTIONS, table.filter(chosen))
