"""How many of each source's answers are true of the demo's scenes."""

from collections import defaultdict
from pathlib import Path

from vqaflow import tables
from vqaflow.data.demo.truth import is_true


def measure_truth(filtered: list[Path], scenes: Path, truth: Path) -> None:
    """Percentages of the sound pairs that can be read, over all seeds."""
    items = defaultdict(list)
    before, after = (defaultdict[str, list[bool | None]](list) for _ in range(2))
    for row in tables.read(scenes).to_pylist():
        items[row["image_id"]].append({row["shape"], row["colour"], row["place"]})
    for row in tables.read(*filtered).drop_columns("guesses").to_pylist():
        if row["flaw"] is None:
            true = is_true(row["question"], row["answer"], items[row["image_id"]])
            before[row["source"]].append(true)
            after[row["source"]] += [true] * row["kept"]
    rows = (
        {
            "source": source,
            "pairs": len(found),
            "readable": _percent([true is not None for true in found]),
            "true_before_filter": _percent(found),
            "true_after_filter": _percent(after[source]),
        }
        for source, found in before.items()
    )
    tables.write(truth, tables.TRUTH, rows)


def _percent(values: list[bool | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(100 * sum(known) / len(known), 2) if known else None
