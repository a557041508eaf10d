"""Fits a run to the user's own data: rows that the data cannot feed are left out."""

from dataclasses import replace

import numpy as np

from vqaflow.data.group_splits import assign_image_splits
from vqaflow.data.own.dataset import Dataset
from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.inputs import OwnInputs
from vqaflow.errors import InputError
from vqaflow.settings.experiments import Experiment
from vqaflow.settings.run import Settings

_FROM_PEOPLE = {"human", "captioner"}  # the captioner learns from human captions


def fit_to_data(settings: Settings, images: ImageCollection) -> tuple[Settings, list[str]]:
    """The settings that will run, and notes on what they lack."""
    own, splits = settings.own, settings.splits
    labels, excluded = OwnInputs(own).read_labels(), set(settings.exclude_images)
    dataset = Dataset(labels, images.get_rows("own"), own.table, excluded)
    # Named explicitly, the joined files become sources of the job that reads them.
    if joined := [str(t.joined_file) for t in labels.tables if t.joined_file not in (None, t.file)]:
        table = replace(own.table, join_files=tuple(dict.fromkeys(joined)))
        settings = replace(settings, own=replace(own, table=table))
    if (most := max(settings.label_sweep.labels, default=0)) >= len(dataset.training):
        raise InputError(f"label_sweep needs more than {most} labels, of which it tries fewer")
    if dataset.validation and splits.validation is not None:
        raise InputError(
            "splits.validation conflicts with the split column of the labels. Remove it, "
            "or set own.table.split_column to ''."
        )
    if not dataset.validation and splits.validation is None:
        settings = replace(settings, splits=replace(splits, validation=own.validation_share))
    image_ids = sorted({row["image_id"] for row in dataset.images} - excluded)
    image_splits = assign_image_splits(
        np.array(image_ids), dataset.to_table(set(image_ids)), settings.splits
    )

    notes = []
    if not own.captions:
        unfed = [name for name, row in settings.experiments.items() if _reads(row, settings)]
        settings, note = _without(settings, unfed, "there are no captions")
        notes += note
    if "unlabelled" not in image_splits:
        unfed = [name for name, row in settings.experiments.items() if row.sources]
        settings, note = _without(settings, unfed, "no image is without a question")
        notes += note
    return settings, notes


def _reads(row: Experiment, settings: Settings) -> bool:
    """Whether it needs captions that people wrote."""
    teachers = [settings.teachers[name] for name in row.sources if name in settings.teachers]
    origins: set[str] = {origin for teacher in teachers for origin in teacher.captions}
    origins |= {settings.captions.source} if row.captions else set()
    origins |= {settings.filter.captions} if row.filter != "none" else set()
    return row.model == "gqrc" or bool(origins & _FROM_PEOPLE)


def _without(settings: Settings, names: list[str], reason: str) -> tuple[Settings, list[str]]:
    kept = {name: row for name, row in settings.experiments.items() if name not in names}
    try:
        fitted = replace(settings, experiments=kept)
    except ValueError as error:
        raise InputError(f"As {reason}, {error}") from None
    gone = [row.title for name, row in settings.rows.items() if name not in fitted.rows]
    return fitted, [f"Left out, as {reason}: {', '.join(gone)}."] * bool(gone)
