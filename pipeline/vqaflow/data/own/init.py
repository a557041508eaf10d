"""Checks a user's data, and writes the settings of a run on it."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from vqaflow.atomic import writing
from vqaflow.data.own.dataset import Dataset
from vqaflow.data.own.findings import iter_findings
from vqaflow.data.own.inputs import OwnInputs
from vqaflow.errors import InputError
from vqaflow.settings.sections import OwnSettings
from vqaflow.text.language import describe_unknown_language


def describe_data(own: OwnSettings) -> Iterator[str]:
    """What was found, line by line. Any fault raises InputError."""
    inputs = OwnInputs(own)
    labels, collection = inputs.read_labels(), inputs.open_images()
    dataset = Dataset(labels, collection.get_rows(), own.table, caption_files=inputs.captions())

    yield from iter_findings(dataset, show_rows=True)
    if others := collection.other_files:
        yield f"Not images: {len(others):,} other files are left out, such as {others[0]}."
    if own.ignore_files:
        ignored = collection.ignored_files
        example = f", such as {ignored[0]}" if ignored else ""
        yield f"Ignored: {len(ignored):,} files match {' or '.join(own.ignore_files)}{example}."
    if message := describe_unknown_language([row["question"] for row in dataset.training]):
        yield message
    if not dataset.validation:
        yield f"Validation: about {own.validation_share:.0%} of the labelled images are held out."
    for file, found in dataset.captions.items():
        yield f"Captions: {len(found):,} on {len(dict(found)):,} images in {file.name}."
    if not dataset.captions:
        yield "Captions: none, so the steps that need them will be left out."
    if not dataset.unlabelled:
        yield "Pseudo-labels need images without questions. Until you add some, they are left out."


def write_settings(file: Path, name: str, own: OwnSettings, force: bool) -> None:
    chosen = {
        "preset": "own",
        "name": name,
        "own": _drop_defaults(asdict(own), asdict(OwnSettings())),
    }
    text = "# `vqaflow run` reads this. Any other setting can be added.\n"
    text += yaml.safe_dump(chosen, sort_keys=False)  # in ASCII, which any locale reads
    if file.exists() and not force and file.read_bytes() != text.encode():
        raise InputError(f"{file} exists and has other settings. Add --force to replace it.")
    with writing(file, force=force or file.exists()) as draft:
        draft.write_text(text, "utf-8")


def _drop_defaults(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _drop_defaults(value, defaults[key]) if isinstance(value, dict) else value
        for key, value in values.items()
        if value != defaults[key]
    }
