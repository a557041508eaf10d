"""Resampled accuracies, from which the tables take their intervals."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from vqaflow import tables

RESAMPLES = 2000


def resample(scores: NDArray[np.float64], questions: NDArray[np.int64]) -> NDArray[np.float64]:
    """Accuracies [resamples, experiments] with both seeds and images drawn with replacement.

    `scores` [experiments, seeds, images] sums over each image's `questions` [images]. All
    experiments get the same draws, so their differences are paired.
    """
    rng = np.random.default_rng(0)

    def draw(size: int) -> NDArray[np.float64]:
        return np.bincount(rng.integers(size, size=size), minlength=size) / size

    draws = ((draw(scores.shape[1]), draw(scores.shape[2])) for _ in range(RESAMPLES))
    return np.stack(
        [100 * scores @ images @ seeds / (questions @ images) for seeds, images in draws]
    )


def bootstrap(predictions: Path, prompts: Path, resamples: Path) -> None:
    questions = tables.read(prompts)
    _, image_of, counts = np.unique(questions["image_id"], return_inverse=True, return_counts=True)
    totals: defaultdict[tuple[str, int], NDArray[np.float64]] = defaultdict(
        lambda: np.zeros(len(counts))
    )
    for batch in pq.ParquetFile(predictions).iter_batches(len(questions)):
        images = image_of[pc.index_in(batch["question_id"], questions["question_id"]).to_numpy()]
        part = pa.table(batch).append_column("image", [images])
        models = part.group_by(["experiment", "seed"], use_threads=False)
        for row in models.aggregate([("image", "list"), ("score", "list")]).to_struct_array():
            model = row["experiment"].as_py(), row["seed"].as_py()
            np.add.at(totals[model], row["image_list"].values, row["score_list"].values)

    (names, experiment), (seeds, seed) = (
        np.unique(column, return_inverse=True) for column in zip(*totals, strict=True)
    )
    scores = np.zeros((len(names), len(seeds), len(counts)))
    present = np.zeros(scores.shape[:2], bool)
    scores[experiment, seed], present[experiment, seed] = list(totals.values()), True

    # Rows are compared on the seeds that both have, so each is also resampled on fewer seeds.
    rows = []
    for used in np.unique(present, axis=0):
        among = present[:, used].all(1)
        rows += [
            {"experiment": name, "seeds": int(used.sum()), "resample": number, "accuracy": accuracy}
            for number, accuracies in enumerate(resample(scores[among][:, used], counts))
            for name, accuracy in zip(names[among], accuracies, strict=True)
        ]
    tables.write(resamples, tables.RESAMPLES, rows)
