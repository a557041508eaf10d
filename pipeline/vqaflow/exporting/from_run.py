"""A run's human labels, its kept pseudo-labels, or its predictions."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from vqaflow.errors import InputError, reading
from vqaflow.evaluation.queries import connect, describe_unfinished, records, views_of
from vqaflow.exporting import Labels, Split
from vqaflow.exporting.pair import Pair

log = logging.getLogger(__name__)

# A teacher's own probability stands in where no filter has judged the pair.
_KEPT = """
SELECT image_id, question, answer, coalesce(confidence, guesses[answer]) AS sure
FROM pseudo_labels WHERE kept AND source = $name AND seed = $seed
    AND ($floor = 0 OR sure >= $floor)
ORDER BY image_id, sure DESC, question, answer"""
_PREDICTED = """
SELECT question_id, image_id, question, predictions.answer
FROM predictions JOIN questions USING (question_id) WHERE experiment = $name AND seed = $seed
ORDER BY question_id"""
# The questions of the split `unlabelled` are left out: the run hides their answers.
_HUMAN_LABELS = """
SELECT * REPLACE (if(split = 'labelled', 'train', split) AS split) FROM questions
WHERE split != 'unlabelled' ORDER BY image_id, question_id"""


class Export:
    """`images` is where the run's images are now, if they have moved."""

    def __init__(self, run: Path, images: Path | None = None) -> None:
        self.run, self.views = run, views_of(run)
        if message := describe_unfinished(run):
            raise InputError(message)
        self.database: DuckDBPyConnection = connect(self.views)
        with reading(run / "run.json", ValueError):
            self.record = json.loads((run / "run.json").read_bytes())
        home = run.resolve().parents[1]  # it holds results/, and the run's paths start there
        self.files = {
            row["image_id"]: row | {"location": str(images or home / row["location"])}
            for row in records(self.database, "FROM images")
        }

    def select_labels(
        self,
        labels: Labels,
        split: Split,
        source: str | None = None,
        seed: int | None = None,
        min_confidence: float = 0,
    ) -> list[Pair]:
        """Held-out labels are included only if `split` is not train."""
        if labels == "human" and (source or seed is not None or min_confidence):
            raise InputError("--labels human takes none of --source, --seed and --min-confidence")
        has_train = split in ("train", "all")
        if labels == "pseudo":
            if not has_train:
                raise InputError("Pseudo-labels are all in the split train. Add --labels human.")
            return self.pseudo_labels(source, seed, min_confidence)
        pairs = self._select_human_labels(split)
        if labels == "all" and has_train and (source or "pseudo_labels" in self.views):
            pairs += (
                replace(pair, answers=(pair.answer,), split="train", source="pseudo")
                for pair in self.pseudo_labels(source, seed, min_confidence)
            )
        return pairs

    def _select_human_labels(self, split: Split) -> list[Pair]:
        all_rows = records(self.database, _HUMAN_LABELS)
        rows = [row for row in all_rows if split in ("all", row["split"])]
        if not rows:
            raise InputError(f"{self.run} has no human labels in the split {split}")
        if omitted_count := len(all_rows) - len(rows):
            log.info("left out %d questions of other splits; --split all adds them", omitted_count)
        return [
            replace(pair, answers=tuple(row["answers"]), split=row["split"], source="human")
            for pair, row in zip(self._pairs(rows), rows, strict=True)
        ]

    def pseudo_labels(self, source: str | None, seed: int | None, floor: float) -> list[Pair]:
        if "pseudo_labels" not in self.views:
            raise InputError(f"{self.run} has no pseudo-labels")
        chosen = self._choose("pseudo_labels", "source", source or self._judged_source(), seed)
        rows = records(self.database, _KEPT, chosen | {"floor": floor})
        if not rows:
            raise InputError(f"{chosen['name']} kept no pair with a confidence of {floor} or more")
        log.info("the kept pairs of %(name)s, seed %(seed)d", chosen)
        # Their numbers follow the human questions', so that the two can be joined.
        [last] = records(self.database, "SELECT max(question_id) AS id FROM questions")
        return self._pairs(row | {"question_id": n} for n, row in enumerate(rows, last["id"] + 1))

    def predictions(self, experiment: str, seed: int | None) -> list[Pair]:
        chosen = self._choose("predictions", "experiment", experiment, seed)
        return self._pairs(records(self.database, _PREDICTED, chosen))

    def _judged_source(self) -> str | None:
        """That of the experiment which the verdict is about, if it has just one."""
        if "verdict" not in self.views:
            return None
        [row] = records(
            self.database, "SELECT experiment FROM verdict JOIN experiments USING (method)"
        )
        first, *others = self.record["settings"]["experiments"][row["experiment"]]["sources"]
        return None if others else first

    def _choose(self, view: str, column: str, name: str | None, seed: int | None) -> dict[str, Any]:
        query = f"SELECT {column} AS name, list(DISTINCT seed) AS seeds FROM {view} GROUP BY 1"
        seeds = {row["name"]: row["seeds"] for row in records(self.database, query)}
        name = name or (min(seeds) if len(seeds) == 1 else None)
        if name not in seeds:
            option = "--source" if column == "source" else "--predictions"
            raise InputError(f"Give {option} one of {', '.join(sorted(seeds))}")
        seed = self.record["seeds"][0] if seed is None else seed
        if seed not in seeds[name]:
            raise InputError(f"{name} has only the seeds {sorted(seeds[name])}")
        return {"name": name, "seed": seed}

    def _pairs(self, rows: Iterable[dict[str, Any]]) -> list[Pair]:
        return [
            Pair.about(
                self.files[r["image_id"]],
                r["question_id"],
                r["question"],
                r["answer"],
                r.get("sure"),
            )
            for r in rows
        ]
