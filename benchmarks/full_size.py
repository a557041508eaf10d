"""Files with the sizes of VQA v2, for the stages that read, count and match."""

import json
from collections import deque
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import torch

from benchmarks.inputs import (
    PER_IMAGE,
    WIDTH,
    question_rows,
    read_texts,
    write_images,
    write_regions,
)
from benchmarks.sizes import Sizes
from vqaflow import tables
from vqaflow.captions.captioner.model import Captioner
from vqaflow.data.coco import CaptionFile
from vqaflow.data.files import read_json
from vqaflow.settings.sections import CaptionerSettings
from vqaflow.text.resources import stop_words
from vqaflow.text.tokens import tokenise
from vqaflow.text.vocabulary import Vocabulary, count_tokens


def write_full_size(folder: Path, questions: Path, captions: Path, sizes: Sizes) -> None:
    """Real text, repeated as often as it takes, each time from another word on."""
    question_texts = varied_questions(questions, sizes.question_count)
    rows = list(question_rows(question_texts, sizes.question_count))
    write_vqa(folder, rows, sizes.validation_count)
    _write_tables(folder, rows, sizes)
    texts = read_captions(captions)
    rounds = range(sizes.image_count // len(texts) + 1)
    repeated = [_turned(text, n) for n in rounds for text in texts][: sizes.image_count]
    _write_captions(folder, repeated, sizes.caption_counts)
    _write_models_inputs(folder, read_texts(questions), texts, sizes.teacher_label_counts)
    for count in sizes.detected_image_counts:
        (folder / f"pictures{count}").mkdir()
        write_images(folder / f"pictures{count}", count)


def varied_questions(file: Path, min_count: int) -> list[tuple[str, list[str]]]:
    real = read_texts(file)
    rounds = range(min_count // len(real) + 1)
    return [(_turned(text, n), answers) for n in rounds for text, answers in real]


def read_captions(file: Path) -> list[str]:
    found = read_json(file, CaptionFile, "captions_train2014.json").annotations
    return [row.caption for row in found]


def _turned(text: str, places: int) -> str:
    words = deque(text.split())
    words.rotate(places)
    return " ".join(words)


def write_vqa(folder: Path, rows: list[dict[str, Any]], validation: int) -> None:
    for origin, part in ("Train", rows[:-validation]), ("Val", rows[-validation:]):
        asked = [{key: row[key] for key in ("image_id", "question", "question_id")} for row in part]
        answered = [
            {key: row[key] for key in ("question_type", "answer_type", "image_id", "question_id")}
            | {
                "multiple_choice_answer": row["answer"],
                "answers": [
                    {"answer": answer, "answer_confidence": "yes", "answer_id": number}
                    for number, answer in enumerate(row["answers"], 1)
                ],
            }
            for row in part
        ]
        for name, content in ("questions", asked), ("annotations", answered):
            file = folder / f"v2_{name.title()}_{origin}_mscoco.zip"
            with ZipFile(file, "w", ZIP_DEFLATED, True, 1) as archive:
                archive.writestr(f"{name}.json", json.dumps({name: content}))


def _write_tables(folder: Path, rows: list[dict[str, Any]], sizes: Sizes) -> None:
    tables.write(
        folder / "images", tables.IMAGES, ({"image_id": i} for i in range(sizes.image_count))
    )
    tables.write(folder / "questions", tables.QUESTIONS, rows)
    tables.write(folder / "validation", tables.QUESTIONS, rows[-sizes.validation_count :])

    # About half are right: every other question gets the answer to an earlier one.
    results = [
        {"question_id": number, "answer": rows[number - number % 2 * 99]["answer"]}
        for number in range(len(rows) - sizes.validation_count, len(rows))
    ]
    (folder / "results.json").write_text(json.dumps(results))
    tables.write(folder / "predictions", tables.PREDICTIONS, results)
    (folder / "tables").mkdir()
    (folder / "tables/questions.parquet").symlink_to(folder / "questions")


def _write_captions(folder: Path, texts: list[str], counts: tuple[int, ...]) -> None:
    """One caption for each image, and some without repeats for the stages that parse them."""
    rows = [
        {"image_id": image, "source": "human", "caption": text}
        | {
            "caption_words": [
                dict(word=w, tag="NN", stop=w in stop_words()) for w in tokenise(text)
            ]
        }
        for image, text in enumerate(texts)
    ]
    tables.write(folder / "tagged", tables.TAGGED_CAPTIONS, rows)
    for count in counts:
        tables.write(folder / f"captions{count}", tables.CAPTIONS, rows[:count])


def _write_models_inputs(
    folder: Path,
    texts: list[tuple[str, list[str]]],
    captions: list[str],
    label_counts: tuple[int, ...],
) -> None:
    """Labels, as many unlabelled images as labelled ones, and an untrained captioner."""
    for count in label_counts:
        tables.write(folder / f"labels{count}", tables.QUESTIONS, question_rows(texts, count))
        known = int(count / PER_IMAGE) + 1
        splits = ({"image_id": i, "split": "unlabelled"} for i in range(known, 2 * known))
        tables.write(folder / f"splits{count}", tables.IMAGE_SPLITS, splits)
    write_regions(folder / "regions", np.full(2 * known, 32).tolist())

    settings = CaptionerSettings()
    counts = count_tokens(captions + [question for question, _ in texts], settings.vocabulary_size)
    sizes = len(Vocabulary.write(folder / "caption_vocabulary", counts)), WIDTH
    torch.manual_seed(0)
    shape = settings.width, settings.layers, settings.heads
    Captioner(*sizes, *shape, 0, 0, settings.max_words).save(folder / "captioner")
