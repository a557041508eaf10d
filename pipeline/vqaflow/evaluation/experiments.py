"""The rows of the results tables, as a table for their queries to join."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from vqaflow import tables
from vqaflow.settings.experiments import Experiment


def list_experiments(
    table: Path,
    experiments: dict[str, Experiment],
    labelled: int | None,
    dense_captions: str,
    filter_captions: str,
    teacher_captions: dict[str, list[str]],
    appended_captions: str,
    imported_features: bool,
    shared: list[Path],
) -> None:
    """Each row gets the names of the captions that it uses, which for teachers go by source."""
    trained_as = {
        row["experiment"]: row["trained_as"]
        for file in shared
        for row in tables.read(file).to_pylist()
    }
    rows = (
        asdict(row)
        | {
            "position": position,
            "experiment": name,
            "trained_as": trained_as.get(name, name),
            "method": row.title,
            "series": row.method,
            "labels": {"labelled": labelled, "all": None}.get(str(row.labels), row.labels),
            "oracle": row.oracle,
            "threshold": row.captions and row.captions.threshold,
            "dense_captions": dense_captions if "densecap" in row.sources else None,
            "filter_captions": filter_captions if row.filter != "none" else None,
            "teacher_captions": _listed(teacher_captions.get(s, []) for s in row.sources),
            "appended_captions": row.captions and appended_captions,
            "imported_features": imported_features,
        }
        for position, (name, row) in enumerate(experiments.items())
    )
    tables.write(table, tables.EXPERIMENTS, rows)


def _listed(groups: Iterable[list[str]]) -> str | None:
    return " and ".join(dict.fromkeys(name for group in groups for name in group)) or None
