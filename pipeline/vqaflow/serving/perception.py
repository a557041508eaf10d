"""Turns new images and questions into a model's inputs, with the code that its run used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import pyarrow as pa

from vqaflow import tables
from vqaflow.captions.captioner.model import Captioner
from vqaflow.captions.captioner.stages import write_captions
from vqaflow.captions.matching import with_captions, with_tags
from vqaflow.errors import InputError, convert_errors
from vqaflow.features.extract import Extractor, Pixels, prepared, write_features
from vqaflow.features.store import FeatureStore
from vqaflow.serving.folder import Captioning, Card
from vqaflow.settings.sections import Tokeniser
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.runtime import Runtime

# transformers patches torch's global state while it loads a model, so loads must not overlap.
LOAD_LOCK = Lock()
# All models share one spaCy pipeline, whose string store grows with each call.
_SPACY_LOCK = Lock()

# From image ids, their pixels and their features to rows of the captions table.
CaptionFunction = Callable[[list[int], Pixels, FeatureStore], list[dict[str, Any]]]


@dataclass(frozen=True)
class _Components:
    extractors: dict[str, Extractor]
    generate_captions: CaptionFunction | None


class Perception:
    """Loads the extractors and the captioner on first use, as that takes seconds. Thread-safe."""

    def __init__(self, folder: Path, card: Card, runtime: Runtime) -> None:
        self.folder, self.card, self.runtime = folder, card, runtime
        self._components: _Components | None = None
        self._store_roles = {card.features: "features"}
        if (captioning := card.captioning) and captioning.source == "captioner":
            self._store_roles[captioning.features] = "features"
        elif captioning and captioning.source == "imported":
            self._store_roles["imported"] = "captions"
        if role := self._store_roles.get("imported"):
            raise InputError(
                f"{folder} reads imported {role}, which vqaflow cannot make for new "
                "images. Train a model without them."
            )

    def features(self, pixels: Pixels, name: str | None = None) -> FeatureStore:
        name = name or self.card.features
        extractor = self._get_components().extractors[name]
        with (
            convert_errors("Cannot write features to the temporary directory (TMPDIR)"),
            TemporaryDirectory() as directory,  # the memory map outlives the file's name
        ):
            write_features(extractor, pixels, Path(directory, name), self.runtime)
            return FeatureStore([Path(directory, name)])

    def captioned(
        self, questions: pa.Table, pixels: Pixels, store: FeatureStore, tokeniser: Tokeniser
    ) -> pa.Table:
        """With each question's caption, if the model reads captions."""
        captioning, generate = self.card.captioning, self._get_components().generate_captions
        if not (captioning and generate):
            return questions
        rows = generate(sorted(questions["image_id"].unique().to_pylist()), pixels, store)
        glove = Path(captioning.word_vectors) if captioning.word_vectors else None
        with _SPACY_LOCK:
            captions = pa.Table.from_pylist(with_tags(rows, tokeniser), tables.TAGGED_CAPTIONS)
            return with_captions(questions, captions, glove, tokeniser)

    def _get_components(self) -> _Components:
        """All load together, so that no thread runs one while another is loading."""
        if not self._components:
            with LOAD_LOCK, convert_errors(f"Cannot load the model {self.folder}"):
                self._components = self._components or _Components(
                    {n: prepared(self._load_extractor(n), self.runtime) for n in self._store_roles},
                    self._load_captioner(self.card.captioning) if self.card.captioning else None,
                )
        return self._components

    def _load_captioner(self, captioning: Captioning) -> CaptionFunction:
        if captioning.source == "pretrained":
            return self._load_pretrained_captioner(captioning.beams)
        captioner = Captioner.load(self.folder / "captioner/model.safetensors", self.runtime.device)
        words = Vocabulary.read(self.folder / "captioner/vocabulary.parquet")

        def generate_captions(
            image_ids: list[int], pixels: Pixels, store: FeatureStore
        ) -> list[dict[str, Any]]:
            if captioning.features != self.card.features:
                store = self.features(pixels, captioning.features)
            return write_captions(
                captioner, words, store, image_ids, captioning.beams, self.runtime
            )

        return generate_captions

    def _load_pretrained_captioner(self, beams: int) -> CaptionFunction:
        from vqaflow.captions.pretrained import caption_pixels, load_captioning_model

        model = load_captioning_model(*self._get_weights("pretrained"))
        lock = Lock()  # transformers does not promise that `generate` is thread-safe

        def generate_captions(
            _image_ids: list[int], pixels: Pixels, _store: FeatureStore
        ) -> list[dict[str, Any]]:
            with lock:
                return caption_pixels(model, pixels, beams, self.runtime)

        return generate_captions

    def _load_extractor(self, name: str) -> Extractor:
        weights, revision = self._get_weights(name)
        if name == "resnet" and self.card.resnet:
            from vqaflow.features.resnet import load_resnet

            return load_resnet(replace(self.card.resnet, weights=weights), revision)
        from vqaflow.features.detector import load_detector

        assert self.card.detector
        return load_detector(replace(self.card.detector, weights=weights), revision)

    def _get_weights(self, role: str) -> tuple[str, str | None]:
        """A hub name and its revision, or a local path and None."""
        weights = self.card.weights[role]
        name = weights.name if weights.revision else str(self.folder / weights.name)
        return name, weights.revision
