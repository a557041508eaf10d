"""How alike two questions are, and two images. Both measures are kernels."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from vqaflow.features.store import FeatureStore, Regions
from vqaflow.teaching.lexicon import Lexicon, mean_over
from vqaflow.text.vocabulary import PAD

OPENING = 3  # words, which tell the kind of question
BATCH_SIZE = 256


class QuestionLikeness:
    """Compares any questions with the labelled ones, from 0 to 1."""

    def __init__(self, labelled: Tensor, lexicon: Lexicon) -> None:
        self.labelled, self.lexicon = labelled, lexicon
        self.centre = F.normalize(mean_over(labelled, lexicon.vectors)).mean(0)
        self.topics = self._topics(labelled)
        earlier = (labelled[:, :, None] == labelled[:, None]).tril(-1).any(2)
        self.words = labelled.masked_fill(earlier, PAD)  # each once

    def __call__(self, questions: Tensor, among: Tensor | slice = slice(None)) -> Tensor:
        """[questions, labelled]: the mean agreement of their openings, words and word vectors."""
        others, words = self.labelled[among], self.words[among]
        same = questions[:, :1] == others[:, 0]
        opening = same.float()
        for place in range(1, OPENING):
            same &= questions[:, place, None] == others[:, place]
            opening += same

        bags, sizes = self.lexicon.bags(questions), words.count_nonzero(1)
        overlap = mean_over(words, F.normalize(bags).T).T.square() * sizes  # a cosine, squared
        topic = (2 * (self._topics(questions) @ self.topics[among].T - 1)).exp()
        return (opening / OPENING + overlap + topic) / 3

    def _topics(self, questions: Tensor) -> Tensor:
        return F.normalize(F.normalize(mean_over(questions, self.lexicon.vectors)) - self.centre)


class Looks:
    """A unit vector for each image, from the mean and the maximum of its regions.

    Only those of the first `labelled` images are kept: all of VQA v2's would take 2 GB.
    """

    def __init__(
        self, store: FeatureStore, image_ids: Sequence[int], labelled: int, device: torch.device
    ) -> None:
        self.store, self.image_ids, self.device = store, image_ids, device
        places = torch.arange(len(image_ids))
        moments = torch.zeros(2, 2, store.width, dtype=torch.float64, device=device)
        for batch in places.split(BATCH_SIZE):
            values = self._pooled(batch).double()
            moments += torch.stack([values.sum(0), values.square().sum(0)])
        mean, square = moments / len(places)
        spread = ((square - mean**2).relu() * len(places) / (len(places) - 1)).sqrt().float()
        self.mean, self.scale = mean.float(), spread + spread.mean(1, keepdim=True) / 2 + 1e-6
        self.labelled = torch.cat([self._of(part) for part in places[:labelled].split(BATCH_SIZE)])

    def likeness(self, images: Tensor) -> Tensor:
        """Cosines, [images, labelled images]."""
        return self._of(images) @ self.labelled.T

    def _of(self, images: Tensor) -> Tensor:
        return look_of(self._pooled(images), self.mean, self.scale)

    def _pooled(self, images: Tensor) -> Tensor:
        return pool(self.store.regions([self.image_ids[i] for i in images.tolist()], self.device))


def pool(regions: Regions) -> Tensor:
    """The mean and the maximum of each image's regions, [images, 2, width]."""
    each = regions.vectors.split(regions.counts.tolist())
    return torch.stack([torch.stack([part.mean(0), part.amax(0)]) for part in each])


def look_of(pooled: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return F.normalize(F.normalize((pooled - mean) / scale, dim=2).flatten(1))


def draw(logits: Tensor, count: int, generator: torch.Generator | None = None) -> Tensor:
    """So many columns for each row, by their softmax and without replacement."""
    gumbel = -torch.empty_like(logits).exponential_(generator=generator).log()
    return (logits + gumbel).topk(count).indices
