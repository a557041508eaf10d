"""What a VQA model is shown: questions, tokenised once, and their images' regions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from vqaflow.captions.appending import appended
from vqaflow.features.store import FeatureStore, Regions
from vqaflow.layers.fixed_ragged import Capacity
from vqaflow.settings.experiments import CaptionUse
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import UNK, Vocabulary


@dataclass(frozen=True)
class Presentation:
    """An experiment's changes to the inputs, alike in training and prediction."""

    captions: CaptionUse | None = None
    blank_images: bool = False


class Inputs:
    def __init__(
        self,
        questions: pa.Table,
        store: FeatureStore,
        words: Vocabulary,
        max_tokens: int,
        presentation: Presentation,
        device: torch.device,
    ) -> None:
        self.captions = appended(questions, presentation.captions, words.tokeniser)
        ids = [
            words.encode(f"{question} {caption or ''}") or [UNK]
            for question, caption in zip(
                questions["question"].to_pylist(), self.captions, strict=True
            )
        ]
        self.questions = Sentences.of(ids, max_tokens).trim_padding()
        self.image_ids = questions["image_id"].to_numpy()
        self.store, self.words, self.device = store, words, device
        self.blank_images = presentation.blank_images

    def __len__(self) -> int:
        return len(self.questions)

    def by_size(self, rows: Tensor) -> Tensor:
        """The rows by their number of regions, so that neighbours need little padding."""
        if self.blank_images:
            return rows
        ids = self.image_ids[rows.numpy()]
        return rows[np.lexsort((ids, [len(self.store.vectors(i)) for i in ids.tolist()]))]

    def batch(self, rows: Tensor, shared: bool = False) -> tuple[Regions, Sentences]:
        """`shared` is for evaluation: an image's questions would also share its dropout."""
        if self.blank_images or not shared:
            regions, questions = self.load_batch(rows)
            return regions.to_float32(), questions
        ids, image_of = np.unique(self.image_ids[rows.numpy()], return_inverse=True)
        regions = self.store.regions(ids.tolist(), self.device).repeated(torch.tensor(image_of))
        return regions, self.questions[rows].to(self.device)

    def load_batch(self, rows: Tensor, fixed_shape: bool = False) -> tuple[Regions, Sentences]:
        """With the regions' vectors in their stored type."""
        if self.blank_images:  # one region each, as even their number tells something
            vectors, boxes = (
                torch.zeros(len(rows), width, device=self.device) for width in (self.store.width, 4)
            )
            counts = torch.ones_like(rows, device=self.device if fixed_shape else None)
            capacity = Capacity(len(rows), 1) if fixed_shape else None
            regions = Regions(vectors, counts, boxes, capacity=capacity)
        else:
            ids = self.image_ids[rows.numpy()].tolist()
            regions = self.store.load_regions(ids, self.device, fixed_shape)
        return regions, self.questions[rows].to(self.device, fixed_shape)
