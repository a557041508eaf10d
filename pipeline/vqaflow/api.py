"""The Python interface: a trained model, used on new images."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import get_args

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from vqaflow import tables
from vqaflow.atomic import writing
from vqaflow.data.images import ImageFiles, decoding
from vqaflow.data.own.cells import to_text
from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.image_scan import drop_damaged_images
from vqaflow.data.own.prompts import Prompts, read_prompts
from vqaflow.data.pixels import as_shown, load, squeeze
from vqaflow.errors import InputError, reading
from vqaflow.exporting.guard import check_output
from vqaflow.exporting.pair import Pair
from vqaflow.features.extract import Pixels, pixels_of
from vqaflow.features.store import FeatureStore
from vqaflow.serving.attention import SIDE, draw_attention, region_weights
from vqaflow.serving.folder import find_model, verify_model
from vqaflow.serving.perception import LOAD_LOCK, Perception
from vqaflow.serving.question_bank import QuestionBank
from vqaflow.settings.sections import Device, TableSettings, TeacherSettings
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.runtime import runtime_for
from vqaflow.vqa.inputs import Inputs, Presentation
from vqaflow.vqa.model import model_class
from vqaflow.vqa.predict import reduced_logits

__all__ = ["Answer", "InputError", "Model", "Pair", "TableSettings"]

# Pillow decodes an opened file on first use, which fails if threads share the image.
_DECODE_LOCK = Lock()


@dataclass(frozen=True)
class Answer:
    answer: str
    confidence: float  # the model's own, from 0 to 1


class Model:
    """Loads a model directory, or the model that a run selected. Bad input raises InputError.

    An instance is thread-safe, and no call affects the result of another.
    """

    def __init__(self, folder: str | Path, device: Device = "auto") -> None:
        _require(device in get_args(Device), f"device is one of {', '.join(get_args(Device))}")
        self.folder = find_model(Path(folder).expanduser().absolute())
        self.card = verify_model(self.folder)
        self._runtime = runtime_for(replace(self.card.compute, device=device))
        self._perception = Perception(self.folder, self.card, self._runtime)
        with LOAD_LOCK, reading(f"the model {self.folder}", KeyError, ValueError):
            self._network = model_class(self.card.architecture).load(
                self.folder / "model.safetensors", self._runtime.device
            )
            self._words = Vocabulary.read(self.folder / "vocabulary.parquet")
            answers = tables.read(self.folder / "answers.parquet")["answer"]
        self.answers: list[str] = answers.to_pylist()

    def ask(
        self,
        image: str | Path | Image.Image,
        question: str,
        top: int = 5,
        attention: str | Path | None = None,
        force: bool = False,
    ) -> list[Answer]:
        """The `top` likeliest answers.

        `attention` names a file for the attention map, and `force` permits replacing that file.
        """
        with reading("the question", ValueError):
            if not (question := to_text(question)):
                raise ValueError("it is empty")
        _require(top > 0, "top is at least 1")
        _require(isinstance(image, str | Path | Image.Image), "image is a path or a Pillow image")
        if attention:
            _check_attention_output(Path(attention), force, self.folder, image)

        def pixels(size: int) -> list[tuple[list[int], NDArray[np.uint8]]]:
            return [([0], squeeze(_opened(image, size), size)[None])]

        store = self._perception.features(pixels)
        inputs = self._inputs([0], [question], pixels, store)
        [answers] = self._ranked(inputs, top)
        if attention:
            regions, words = inputs.batch(torch.tensor([0]))
            with self._runtime.autocast():
                weights = region_weights(self._network, regions, words)
            attention_map = draw_attention(_opened(image, SIDE), regions.boxes, weights)
            with writing(Path(attention), ValueError, force=force) as draft:
                attention_map.save(draft)
        return answers

    def predict(
        self,
        questions: str | Path,
        images: str | Path | None = None,
        table: TableSettings | None = None,
    ) -> list[Pair]:
        """Answers a table of questions in its order. A Parquet table can hold the `images`."""
        location = Path(images) if images else None
        return self.answer(read_prompts(Path(questions), location, table or TableSettings()))

    def label(
        self,
        images: str | Path,
        per_image: int = TeacherSettings.per_image,
        min_confidence: float = 0,
        seed: int = 0,
    ) -> list[Pair]:
        """Asks about each image what was asked about labelled ones like it, and answers."""
        _require(per_image > 0, "per_image is at least 1")
        _require(0 <= seed < 2**63, "seed is from 0 to 2**63 - 1")
        bank = QuestionBank(self.folder)
        rows = drop_damaged_images(ImageCollection(Path(images)).get_rows())
        pixels, ids = self._pixels(rows)
        store, asked = self._perception.features(pixels), dict[int, list[str]]()
        for image_id, question in bank.borrow(store, ids, per_image, seed):
            asked.setdefault(image_id, []).append(question)
        about = [row for row in rows for _ in asked[row["image_id"]]]
        questions = [question for row in rows for question in asked[row["image_id"]]]
        prompts = Prompts([*range(1, len(about) + 1)], about, questions)
        pairs = self._pairs(prompts, pixels, store)
        return [pair for pair in pairs if (pair.confidence or 0) >= min_confidence]

    def answer(self, prompts: Prompts) -> list[Pair]:
        pixels, _ = self._pixels(prompts.images)
        return self._pairs(prompts, pixels, self._perception.features(pixels))

    def _pixels(self, rows: list[dict[str, object]]) -> tuple[Pixels, list[int]]:
        distinct = list({row["image_id"]: row for row in rows}.values())
        table = pa.Table.from_pylist(distinct, tables.IMAGES).sort_by("image_id")
        return pixels_of(table, self._runtime), table["image_id"].to_pylist()

    def _pairs(self, prompts: Prompts, pixels: Pixels, store: FeatureStore) -> list[Pair]:
        ids = [row["image_id"] for row in prompts.images]
        ranked = self._ranked(self._inputs(ids, prompts.questions, pixels, store), 1)
        return [
            Pair.about(row, number, question, best.answer, best.confidence)
            for number, row, question, [best] in zip(
                prompts.ids, prompts.images, prompts.questions, ranked, strict=True
            )
        ]

    def _inputs(
        self, image_ids: list[int], questions: list[str], pixels: Pixels, store: FeatureStore
    ) -> Inputs:
        card, table = self.card, pa.table({"image_id": image_ids, "question": questions})
        return Inputs(
            self._perception.captioned(table, pixels, store, self._words.tokeniser),
            store,
            self._words,
            self._network.max_tokens,
            Presentation(card.captioning.use if card.captioning else None, card.blank_images),
            self._runtime.device,
        )

    def _ranked(self, inputs: Inputs, top: int) -> list[list[Answer]]:
        def likeliest(logits: Tensor) -> Tensor:
            shares = (
                logits.softmax(1) if self.card.vqa.loss == "cross_entropy" else logits.sigmoid()
            )
            # Stable, so that a tie goes to the first answer, as in a run.
            numbers = logits.argsort(dim=1, descending=True, stable=True)[:, :top]
            return torch.stack([numbers, shares.gather(1, numbers)], 2)

        with self._runtime.autocast():
            ranked = reduced_logits(self._network, inputs, likeliest).tolist()
        if any(math.isnan(share) for row in ranked for _, share in row):
            raise InputError(f"{self.folder} outputs NaN: its weights are corrupt or have diverged")
        return [[Answer(self.answers[int(n)], share) for n, share in row] for row in ranked]


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise InputError(rule)


def _opened(image: str | Path | Image.Image, size: int) -> Image.Image:
    if isinstance(image, Image.Image):
        with reading("the image", ValueError):
            with _DECODE_LOCK:
                copy = image.copy()
            return as_shown(copy, original=image)
    if not (file := Path(image)).is_file():
        raise InputError(f"There is no image {file}")
    row = {"origin": None, "location": str(file.parent), "member": file.name}
    with ImageFiles([row]) as files, decoding(row):
        return load(files.read(row), size)


def _check_attention_output(
    output: Path, force: bool, model_directory: Path, image: str | Path | Image.Image
) -> None:
    source = getattr(image, "filename", None) if isinstance(image, Image.Image) else image
    check_output(output, force, [model_directory, *([Path(source)] if source else [])])
    if Image.registered_extensions().get(output.suffix.lower()) not in Image.SAVE:
        raise InputError(f"Cannot write {output}: it needs an image extension, such as .png")
