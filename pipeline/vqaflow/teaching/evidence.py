"""Words that speak for an image: those of its captions, or those that its look suggests."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Protocol

import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vqaflow import tables
from vqaflow.teaching.lexicon import MAX_TOKENS, Lexicon
from vqaflow.teaching.likeness import Looks
from vqaflow.teaching.ridge import Ridge

FADING = 0.8  # for each word of distance within a caption


class Evidence(Protocol):
    def __call__(self, images: Tensor) -> Tensor:
        """The weight of each word for each of the images, [images, words]."""


class CaptionWords:
    """A word weighs the root of the share of the image's captions that have it."""

    def __init__(self, captions: pa.Table, place_of: Mapping[int, int], lexicon: Lexicon) -> None:
        groups = defaultdict(list)
        for row in tables.each(captions):
            groups[place_of[row["image_id"]]].append(row["caption"])
        self.lexicon = lexicon
        self.captions = [lexicon.encode(groups[place] or [""]) for place in range(len(place_of))]

    def __call__(self, images: Tensor) -> Tensor:
        shares = [self.lexicon.bags(self.captions[image]).mean(0) for image in images.tolist()]
        return torch.stack(shares).sqrt() * self.lexicon.content

    def beside(self, asked: Tensor, images: Tensor) -> Tensor:
        """How much of a question stands near each word in some caption, [questions, words].

        `asked` weighs each question's words. This tells "red" from "blue" for a question about the
        bus in "a red bus passes a blue car".
        """
        texts = pad_sequence([self.captions[image] for image in images.tolist()], batch_first=True)
        places = torch.arange(MAX_TOKENS, device=texts.device)
        closeness = FADING ** (places[:, None] - places).abs()
        near = asked.gather(1, texts.flatten(1)).view(texts.shape) @ closeness
        words = torch.zeros_like(asked).scatter_reduce_(
            1, texts.flatten(1), near.flatten(1), "amax"
        )
        return words * self.lexicon.content


class Tags:
    """Predicts the words that people would use in questions and answers about an image.

    "What color is the bus?" says that there is a bus, whatever its answer. So each label teaches
    much more than one answer, and images that look alike share it.
    """

    def __init__(self, texts: Tensor, image_of: Tensor, looks: Looks, lexicon: Lexicon) -> None:
        """`texts` are about the images `image_of`, which are the labelled ones."""
        self.looks, known = looks, looks.labelled
        said = known.new_zeros(len(known), len(lexicon), dtype=torch.bool)
        said[image_of[:, None].expand(-1, MAX_TOKENS), texts] = True
        self.words = (said.any(0) & lexicon.content).nonzero()[:, 0]
        self.size, said = len(lexicon), said[:, self.words].float()
        self.scale = 0.3 / (said.mean(0) + 0.005).sqrt()  # so that rare words weigh as much
        images = torch.arange(len(known), device=known.device)
        self.ridge = Ridge(lambda rows: known[rows] @ known[rows].T, said - said.mean(0), images)

    def __call__(self, images: Tensor) -> Tensor:
        """A labelled image is tagged without its own labels."""
        likeness, own = self.looks.likeness(images), images < len(self.looks.labelled)
        weights = self.ridge(likeness)
        weights[own] = self.ridge(likeness[own], images[own])
        tags = weights.new_zeros(len(images), self.size)
        return tags.index_copy_(1, self.words, weights * self.scale)
