"""Captions as token ids, grouped by their image."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from vqaflow import tables
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import EOS, Vocabulary


class CaptionExamples:
    def __init__(self, captions: pa.Table, words: Vocabulary, max_words: int) -> None:
        self.max_words = max_words
        by_image = defaultdict(list)
        for row in tables.each(captions):
            by_image[row["image_id"]].append([*words.encode(row["caption"])[:max_words], EOS])
        self.by_image = dict(by_image)
        self.image_ids = np.array(list(by_image))

    def __len__(self) -> int:
        return len(self.image_ids)

    def batch(self, image_ids: Iterable[int], device: torch.device) -> tuple[Sentences, Tensor]:
        """The images' captions in turn, and how many each has. One without gets the empty one."""
        groups = [self.by_image.get(image_id, [[EOS]]) for image_id in image_ids]
        captions = Sentences.of([ids for group in groups for ids in group], self.max_words + 1)
        return captions.to(device), torch.tensor([len(group) for group in groups])
