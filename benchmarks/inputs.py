"""Inputs with the shapes of VQA v2, in the files that the stages read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from PIL import Image

from vqaflow import tables
from vqaflow.features.store import region_batch, write_shard
from vqaflow.text.vocabulary import SPECIALS, Vocabulary, count_tokens

TOKENS, ANSWERS, WORD_WIDTH, WIDTH = 10_067, 3129, 300, 2048
PER_IMAGE = 5.4  # questions
# How many of 147,452 real questions have 3, 4, 5 and more words.
LENGTHS = (4260, 18315, 37480, 29466, 25611, 15496, 7660, 4190, 2333, 1153, 623, 865)


def read_texts(file: Path | None, count: int = 50_000) -> list[tuple[str, list[str]]]:
    """Questions and their answers: real ones, or else made-up words with the real lengths."""
    if file:
        real = tables.read(file).to_pydict()
        return list(zip(real["question"], real["answers"], strict=True))
    rng = np.random.default_rng(0)
    lengths = 3 + rng.choice(len(LENGTHS), count, p=np.divide(LENGTHS, sum(LENGTHS)))
    ranks = 1 / np.arange(1, 2 * TOKENS)  # Zipf's law
    words = iter(rng.choice(len(ranks), lengths.sum() + 3 * count, p=ranks / ranks.sum()))

    def some(number: int) -> list[str]:
        return [f"w{next(words)}" for _ in range(number)]

    return [(" ".join(some(length)) + "?", some(1) * 8 + some(2)) for length in lengths.tolist()]


def question_rows(texts: list[tuple[str, list[str]]], count: int) -> Iterator[dict[str, Any]]:
    """Rows of the questions table. An image's questions are adjacent, as in VQA v2."""
    for number in range(count):
        question, answers = texts[number % len(texts)]
        yield {
            "question_id": number,
            "image_id": int(number / PER_IMAGE),
            "question": question,
            "answers": answers,
            "answer": answers[0],
            "answer_type": "other",
            "question_type": "what",
        }


def write_inputs(folder: Path, texts: list[tuple[str, list[str]]], questions: int) -> None:
    """Also writes three feature stores: `ragged`, `fixed` (36 regions) and `pooled`."""
    rng = np.random.default_rng(0)
    counts = count_tokens((" ".join([question, *answers]) for question, answers in texts), TOKENS)
    words = Vocabulary.write(folder / "vocabulary", counts).tokens[len(SPECIALS) :]
    vectors = rng.standard_normal((len(counts), WORD_WIDTH), np.float32) / 3
    table = pa.table({"id": np.arange(len(vectors)), "vector": list(vectors)})
    tables.write(folder / "word_vectors", tables.WORD_VECTORS, table)

    # So few real questions would have too few distinct answers for a classifier of full size.
    rows: list[dict[str, Any]] = [
        row | {"answer": (answer := words[-1 - number % ANSWERS]), "answers": [answer] * 10}
        for number, row in enumerate(question_rows(texts, questions))
    ]
    tables.write(folder / "labelled", tables.QUESTIONS, rows)
    tables.write(folder / "pairs", tables.QUESTIONS, question_rows(texts, questions))
    tables.write(folder / "development", tables.QUESTIONS, rows[:8])

    images = rows[-1]["image_id"] + 1
    ragged = ragged_counts(rng, images)
    for name, sizes in {"ragged": ragged, "fixed": [36] * images, "pooled": [1] * images}.items():
        write_regions(folder / name, sizes)


def ragged_counts(rng: np.random.Generator, images: int) -> list[int]:
    """10 to 100 regions for each image, and 32 on average."""
    return np.minimum(10 + rng.gamma(2, 11.3, images).astype(int), 100).tolist()


def write_regions(file: Path, sizes: list[int]) -> None:
    """A store with so many random regions for each image."""
    batches = (
        region_batch(
            np.full(size, image),
            torch.rand(size, 2, 2).sort(1).values.flatten(1),
            torch.rand(size, WIDTH),
        )
        for image, size in enumerate(sizes)
    )
    write_shard(file, WIDTH, batches)


def write_images(folder: Path, count: int) -> None:
    """A table that lists one 640 x 480 JPEG `count` times."""
    noise = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((640, 480)).save(folder / "image.jpg", quality=90)
    rows = ({"image_id": i, "location": str(folder), "member": "image.jpg"} for i in range(count))
    tables.write(folder / "images", tables.IMAGES, rows)
