"""The labelled questions with the looks of their images, for new images to borrow from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from vqaflow import tables
from vqaflow.data.splits import TRAINING, image_ids
from vqaflow.errors import InputError, reading
from vqaflow.features.store import FeatureStore
from vqaflow.settings.sections import TeacherSettings
from vqaflow.teaching.likeness import BATCH_SIZE, Looks, draw, look_of, pool

CPU = torch.device("cpu")
SPARE = 4  # draws for each question that is wanted, as some will repeat


def write_question_bank(
    labelled: Path, splits: Path, features: list[Path], questions: Path, looks: Path
) -> None:
    table = tables.read(labelled)
    known, image_of = np.unique(table["image_id"].to_numpy(), return_inverse=True)
    ids = [*known.tolist(), *np.setdiff1d(image_ids(splits, *TRAINING), known).tolist()]
    seen = Looks(FeatureStore(features), ids, len(known), CPU)
    looks.write_bytes(save(dict(mean=seen.mean, scale=seen.scale, labelled=seen.labelled.half())))
    tables.write(
        questions, tables.QUESTION_BANK, pa.table({"look": image_of, "question": table["question"]})
    )


class QuestionBank:
    def __init__(self, folder: Path) -> None:
        with reading(f"the questions to borrow in {folder}", SafetensorError, KeyError, ValueError):
            table = tables.read(folder / "questions.parquet")
            self.looks = load_file(folder / "looks.safetensors")
            self.texts = table["question"].to_pylist()
            self.look = torch.tensor(table["look"].to_numpy())
            is_complete = self.look.unique().tolist() == list(range(len(self.looks["labelled"])))
            is_scaled = (self.looks["scale"] > 0).all()
        if not (is_complete and is_scaled):
            raise InputError(f"questions.parquet or looks.safetensors in {folder} is corrupt")

    def borrow(
        self, store: FeatureStore, ids: Sequence[int], count: int, seed: int
    ) -> Iterator[tuple[int, str]]:
        """For each image, at most `count` different questions, drawn as a teacher draws them."""
        known, generator = self.looks["labelled"].float(), torch.Generator().manual_seed(seed)
        for first in range(0, len(ids), BATCH_SIZE):
            batch = ids[first : first + BATCH_SIZE]
            new = look_of(pool(store.regions(batch, CPU)), self.looks["mean"], self.looks["scale"])
            logits = (new @ known.T)[:, self.look] / TeacherSettings.temperature
            drawn = draw(logits, min(SPARE * count, len(self.texts)), generator).tolist()
            for image_id, rows in zip(batch, drawn, strict=True):
                for question in list(dict.fromkeys(self.texts[row] for row in rows))[:count]:
                    yield image_id, question
