"""Splits of own data. A hash of its group decides an image's split, not the other images."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow.errors import InputError
from vqaflow.settings.sections import SplitSettings

# What the verdict's three folds need.
MIN_LABELLED_GROUPS = 3
MIN_LABELLED_IMAGES = 6
HELD_OUT_SPLITS = ("development", "validation")


def hash_key(key: str) -> int:
    """A uniform 48-bit hash, which JavaScript and spreadsheets represent exactly."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6])


def _hash_to_unit_interval(group_ids: NDArray[np.int64], salt: object) -> NDArray[np.float64]:
    return np.array([hash_key(f"{salt}:{group_id}") for group_id in group_ids]) / 2**48


def find_prefix_length(counts: NDArray[np.int64], question_count: int, split: str) -> int:
    """The length of the non-empty prefix of `counts` whose sum is nearest to `question_count`."""
    if not len(counts) or counts.sum() < question_count:
        raise InputError(
            f"The {split} split needs {question_count} questions, but only {counts.sum()} "
            "are left for it. Lower splits.labelled, splits.validation or label_sweep.labels."
        )
    return int(np.abs(counts.cumsum() - question_count).argmin()) + 1


def assign_image_splits(
    image_ids: NDArray[np.int64], rows: pa.Table, settings: SplitSettings
) -> NDArray[np.object_]:
    """The split of each of the ascending `image_ids`, from `rows` of GROUPED_QUESTIONS.

    A row's `split` is null to take its group's, a held-out split that the user's tables impose
    on the group, or "unlabelled" to take the group's only if that is held out.
    """
    group_ids, group_of_row = np.unique(rows["group_id"].to_numpy(), return_inverse=True)
    image_of_row = np.searchsorted(image_ids, rows["image_id"].to_numpy())
    row_splits, is_question = rows["split"].to_numpy(), rows["question"].is_valid().to_numpy()
    _, first_rows = np.unique(image_of_row[is_question], return_index=True)
    question_counts = np.bincount(group_of_row[is_question], minlength=len(group_ids))
    image_counts = np.bincount(group_of_row[is_question][first_rows], minlength=len(group_ids))

    group_splits = np.full(len(group_ids), "unlabelled", dtype=object)
    for split in HELD_OUT_SPLITS:
        group_splits[group_of_row[row_splits == split]] = split
    _draw_splits(group_splits, group_ids, question_counts, image_counts, settings)

    image_splits = np.full(len(image_ids), "unlabelled", dtype=object)
    inherits = (row_splits != "unlabelled") | (group_splits[group_of_row] != "labelled")
    image_splits[image_of_row[inherits]] = group_splits[group_of_row[inherits]]
    if settings.labelled and "unlabelled" not in image_splits:
        raise InputError("No image is left unlabelled. Lower splits.labelled.")
    return image_splits


def _draw_splits(
    splits: NDArray[np.object_],
    group_ids: NDArray[np.int64],
    question_counts: NDArray[np.int64],
    image_counts: NDArray[np.int64],
    settings: SplitSettings,
) -> None:
    """Fills `splits` in place: development takes the lowest hashes, and validation the highest."""
    hashes = _hash_to_unit_interval(group_ids, settings.seed)
    order = np.argsort(hashes)
    order = order[(splits[order] == "unlabelled") & (question_counts[order] > 0)]
    hashes, counts = hashes[order], question_counts[order]

    validation_share, validation_size = 0.0, 0  # sizes count groups
    if isinstance(settings.validation, float):
        validation_share = settings.validation
        validation_size = max(1, int(np.sum(hashes >= 1 - validation_share)))
    elif settings.validation:
        validation_size = find_prefix_length(counts[::-1], settings.validation, "validation")
    elif not question_counts[splits == "validation"].any():
        raise InputError("No validation image is in use. Check max_images and exclude_images.")

    if question_counts[splits == "development"].any():
        development_size = 0
    elif settings.labelled:
        question_count = round(settings.labelled * settings.development)
        development_size = find_prefix_length(counts, question_count, "development")
    else:
        threshold = settings.development * (1 - validation_share)
        development_size = max(1, int(np.sum(hashes < threshold)))

    while True:
        labelled = order[development_size : max(0, len(order) - validation_size)]
        image_count = image_counts[labelled].sum()
        if len(labelled) >= MIN_LABELLED_GROUPS and image_count >= MIN_LABELLED_IMAGES:
            break
        if development_size > 1:
            development_size -= 1
        elif validation_size > 1:
            validation_size -= 1
        else:
            raise InputError(
                f"The labelled split needs {MIN_LABELLED_IMAGES} images in {MIN_LABELLED_GROUPS} "
                f"groups, but only {image_count} in {len(labelled)} are left for it. Label more "
                "images, or name a finer group column."
            )

    if settings.labelled:
        question_count = settings.labelled - int(counts[:development_size].sum())
        length = find_prefix_length(question_counts[labelled], question_count, "labelled")
        labelled = labelled[:length]
    splits[order[:development_size]] = "development"
    splits[order[len(order) - validation_size :]] = "validation"
    splits[labelled] = "labelled"


def assign_folds(row_group_ids: NDArray[np.int64], fold_count: int) -> NDArray[Any]:
    """The fold of each row. Groups move only to give each fold two, where there are enough."""
    group_ids, group_of_row = np.unique(row_group_ids, return_inverse=True)
    if len(group_ids) < fold_count:
        raise InputError(
            f"verdict.folds is {fold_count}, but the labelled images form only {len(group_ids)} "
            "groups. Lower it, or set verdict.experiments to []."
        )
    hashes = _hash_to_unit_interval(group_ids, "fold")
    folds = (hashes * fold_count).astype(np.int64)
    min_size = min(2, len(group_ids) // fold_count)
    while (sizes := np.bincount(folds, minlength=fold_count)).min() < min_size:
        folds[np.where(folds == sizes.argmax(), hashes, -1).argmax()] = sizes.argmin()
    return folds[group_of_row]
