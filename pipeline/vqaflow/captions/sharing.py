"""Finds the experiments whose thresholds come to the same training."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path

from vqaflow import tables
from vqaflow.captions.appending import selected
from vqaflow.settings.experiments import Experiment


def share_models(
    matched: list[Path],
    shared: Path,
    experiments: dict[str, Experiment],
    swept: list[str],
    files: dict[str, list[int]],
) -> None:
    """Names, for each `swept` row, the first that trains alike and selects the same captions.

    `files` has the places in `matched` of what each trains on. They hold no validation question:
    there each experiment still selects by its own threshold.
    """
    read, first, rows = cache(tables.read), dict[object, str](), []
    for name in sorted(experiments, key=swept.__contains__):  # other rows train in any case
        row = experiments[name]
        assert row.captions
        selection = hashlib.sha256()
        for place in files[name]:
            selection.update(selected(read(matched[place]), row.captions).tobytes())
        words = replace(row.captions, similarity="question", threshold=None)
        recipe = row.model, row.labels, row.sources, row.filter, row.random, row.blank_images, words
        trained_as = first.setdefault((recipe, selection.digest()), name)
        if name in swept:
            rows.append({"experiment": name, "trained_as": trained_as})
    tables.write(shared, tables.SHARED_MODELS, rows)
