"""The files that the settings under `own` name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vqaflow.data.own.image_collection import ImageCollection, list_embedded_members
from vqaflow.data.own.rows import LABEL_ROLES, Table, read_table
from vqaflow.data.own.split_column import validate_split_column
from vqaflow.errors import InputError
from vqaflow.settings.sections import OwnSettings, TableSettings


@dataclass(frozen=True)
class OwnInputs:
    """Has the methods of data.layout.Layout that a run's plan calls."""

    own: OwnSettings

    def images(self) -> list[Path]:
        """`own.images`, and each table that has its images inside."""
        tables = [*self.get_label_files(), *self.get_validation_files()]
        return list_image_locations(
            next(iter(_to_paths(self.own.images)), None), tables, self.own.table
        )

    def questions(self) -> list[Path]:
        """Every file that questions and answers are read from."""
        others = _to_paths(self.own.validation, *self.own.table.join_files)
        return list(dict.fromkeys([*self.get_label_files(), *others]))

    def annotations(self) -> list[Path]:
        return []

    def captions(self) -> list[Path]:
        for file in (files := _to_paths(self.own.captions)):
            if not file.is_file():
                raise InputError(f"There is no file of captions {file}")
        return files

    def visual_genome(self) -> dict[str, Path]:
        raise InputError("Own data has no region descriptions to train a region captioner on")

    def test_split(self) -> dict[str, Path]:
        return {}

    def has_captions(self) -> bool:
        return bool(self.own.captions)

    def has_region_descriptions(self) -> bool:
        return False

    def get_label_files(self) -> list[Path]:
        labels = self.own.labels
        return list(dict.fromkeys(_to_paths(*(labels if isinstance(labels, tuple) else [labels]))))

    def get_validation_files(self) -> list[Path]:
        return _to_paths(self.own.validation)

    def open_images(self) -> ImageCollection:
        own = self.own
        return ImageCollection(*self.images(), table=own.table, ignore_files=own.ignore_files)

    def read_labels(self) -> "Labels":
        return read_labels(self.get_label_files(), self.get_validation_files(), self.own.table)


@dataclass(frozen=True)
class Labels:
    training: list[Table]
    validation: list[Table]  # at most one

    @property
    def tables(self) -> list[Table]:
        return self.training + self.validation


def read_labels(
    label_files: Sequence[Path], validation_files: Sequence[Path], settings: TableSettings
) -> Labels:
    """Configured columns are required in the first file, and preferred in the others."""
    training: list[Table] = []
    for file in label_files:
        table = read_table(file, LABEL_ROLES, settings, ["group", "split"], bool(training))
        validate_split_column(table, is_explicit=bool(settings.split_column))
        training.append(table)
        # Group names are comparable only within one column, so later files prefer that one.
        if table.columns["group"] and not settings.group_column:
            settings = replace(settings, group_column=table.columns["group"][0])
    settings = replace(settings, group_column=settings.group_column or "")
    validation = [read_table(f, LABEL_ROLES, settings, ["group"], True) for f in validation_files]
    return Labels(training, validation)


def list_image_locations(
    images: Path | None, tables: Sequence[Path], settings: TableSettings
) -> list[Path]:
    embedded = [file for file in tables if list_embedded_members(file, settings)]
    if not (images or embedded):
        raise InputError(f"{tables[0]} has no images inside. Name their directory or zip as well.")
    return list(dict.fromkeys([images, *embedded] if images else embedded))


def _to_paths(*names: str | None) -> list[Path]:
    return [Path(name).expanduser() for name in names if name]
