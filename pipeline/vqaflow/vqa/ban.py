"""Bilinear Attention Networks (Kim, Jun and Zhang 2018), with the counting module."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from vqaflow.features.store import Regions
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.linear import classifier, linear, projection
from vqaflow.layers.ragged import Ragged
from vqaflow.layers.transfer import cast_to_autocast_type
from vqaflow.settings.models import ModelSettings
from vqaflow.text.recurrent import every_state
from vqaflow.text.sentences import Sentences
from vqaflow.training.loop import Curves
from vqaflow.vqa.counting import Counter
from vqaflow.vqa.model import Task, VqaModel

RANK = 3  # of the attention, in widths
CENTRE_SAMPLE = 1000  # training questions


def _projection(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(Dropout(dropout), projection(inputs, outputs))


class BilinearAttention(nn.Module):
    def __init__(
        self, region_width: int, width: int, glimpses: int, dropout: float, joint_dropout: float
    ) -> None:
        super().__init__()
        self.region = nn.Sequential(
            _projection(region_width, RANK * width, dropout), Dropout(joint_dropout)
        )
        self.word = _projection(width, RANK * width, dropout)
        # Scaled down: with the authors' unit deviation, a glimpse soon fixes on one region.
        self.weight = nn.Parameter(torch.randn(glimpses, 1, RANK * width) / (RANK * width) ** 0.5)
        self.bias = nn.Parameter(torch.randn(glimpses, 1, 1))
        weight_norm(self, dim=None)  # type: ignore[arg-type]

    def forward(self, regions: Regions, image: Ragged, words: Tensor, text: Ragged) -> Tensor:
        """Logits [B, glimpses, words, regions], which are -inf for padding."""
        objects = image.pad(regions.expand(self.region(regions.vectors)))
        words = text.pad(self.word(words))
        weighted = words[:, None] * self.weight.to(words.dtype)
        logits = (weighted.flatten(1, 2) @ objects.mT).unflatten(1, weighted.shape[1:3])
        real = text.mask[:, None, :, None] & image.mask[:, None, None, :]
        return (logits.float() + self.bias).masked_fill(~real, -torch.inf)


class Glimpse(nn.Module):
    def __init__(self, region_width: int, width: int, objects: int, dropout: float) -> None:
        super().__init__()
        self.region = _projection(region_width, width, dropout)
        self.word = _projection(width, width, dropout)
        self.joint = nn.Sequential(Dropout(dropout), linear(width, width))
        self.count = projection(objects + 1, width)

    def forward(
        self,
        regions: Regions,
        image: Ragged,
        words: Tensor,
        text: Ragged,
        attention: Tensor,
        count: Tensor,
    ) -> Tensor:
        """What is added to each word of a question, [B, width]."""
        objects = image.pad(regions.expand(self.region(regions.vectors)))
        seen = text.unpad(attention @ objects)  # [words, width]
        return self.joint(text.sum(seen * self.word(words))) + self.count(count)


class BAN(VqaModel):
    centre: Tensor

    def __init__(
        self,
        region_width: int,
        answers: int,
        width: int,
        glimpses: int,
        objects: int,
        dropout: float,
        classifier_dropout: float,
        **text: int,
    ) -> None:
        super().__init__(**text)
        self.register_buffer("centre", torch.zeros(region_width))
        self.gru = nn.GRU(self.embedding.embedding_dim, width)
        self.attention = BilinearAttention(
            region_width, width, glimpses, dropout, classifier_dropout
        )
        self.counter = Counter(objects)
        self.glimpses = nn.ModuleList(
            Glimpse(region_width, width, objects, dropout) for _ in range(glimpses)
        )
        self.classifier = classifier(width, answers, classifier_dropout)

    def forward(self, regions: Regions, questions: Sentences) -> Tensor:
        text, image = questions.layout(), regions.layout()
        words = every_state(self.gru, self.embedding, questions).float()
        regions = replace(regions, vectors=cast_to_autocast_type(regions.vectors - self.centre))
        logits = self.attention(regions, image, words, text)
        maps = logits.flatten(2).softmax(2).view_as(logits)  # one softmax over words x regions
        counts = self.counter(image.pad(regions.boxes), logits.amax(2))
        for glimpse, attention, count in zip(
            self.glimpses, maps.unbind(1), counts.unbind(1), strict=True
        ):
            words = words + text.spread(glimpse(regions, image, words, text, attention, count))
        return self.classifier(text.sum(words)).float()

    def learn(self, task: Task, settings: ModelSettings) -> Curves:
        """Centres the regions first. Their shared mean would drown what sets them apart."""
        regions, _ = task.inputs.batch(torch.randperm(len(task.inputs))[:CENTRE_SAMPLE])
        self.centre = regions.vectors.mean(0)
        return super().learn(task, settings)
