"""Generating Question Relevant Captions (Wu, Hu and Mooney 2019).

A captioner reads the regions that the question attends to, and the answer reads its captions.
docs/similar-captions.md says which details could be confirmed.
"""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vqaflow.captions.captioner.decoder import Decoder
from vqaflow.features.store import Regions
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.linear import classifier, linear
from vqaflow.layers.ragged import Ragged
from vqaflow.settings.models import GqrcSettings, ModelSettings
from vqaflow.text.recurrent import final_state, run_packed
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import UNK
from vqaflow.training.loop import Curves
from vqaflow.vqa.gqrc_training import learn_jointly
from vqaflow.vqa.model import Task, VqaModel


class Attended(NamedTuple):
    objects: Tensor  # [regions, width], weighted by the question: the paper's V^q
    image: Ragged
    question: Tensor  # [B, width]


def _f(inputs: int, outputs: int) -> nn.Module:
    """The paper's f."""
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LeakyReLU())


class RegionAttention(nn.Module):
    def __init__(self, guide_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.region, self.guide = _f(width, width), _f(guide_width, width)
        self.score = nn.Sequential(Dropout(dropout), linear(width, 1))

    def forward(self, objects: Tensor, image: Ragged, guide: Tensor) -> Tensor:
        """Weights [regions, 1] that sum to one in each image."""
        return image.softmax(self.score(self.region(objects) * image.spread(self.guide(guide))))


class CaptionEmbedding(nn.Module):
    """A Word GRU gates each word by the question and the image, and a Caption GRU reads them."""

    def __init__(self, word_width: int, width: int, caption_width: int) -> None:
        super().__init__()
        self.word = nn.Linear(word_width, caption_width)
        self.word_gru, self.caption_gru = (nn.GRU(caption_width, caption_width) for _ in range(2))
        self.image, self.question = (_f(width, caption_width) for _ in range(2))
        self.output = _f(caption_width, width)

    def forward(
        self, words: Tensor, text: Ragged, groups: Ragged, image: Tensor, question: Tensor
    ) -> Tensor:
        """The element-wise maximum over each question's group of captions, [B, width]."""
        words = self.word(words).float()
        guide = text.spread(groups.spread(self.image(image) + self.question(question)))
        gates = (run_packed(self.word_gru, words, text) * guide).sigmoid()
        states = run_packed(self.caption_gru, gates * words, text)
        last = text.offsets[1:] - 1
        return groups.pad(self.output(states.index_select(0, last)), -torch.inf).amax(1)


class GQRC(VqaModel):
    def __init__(
        self,
        region_width: int,
        answers: int,
        width: int,
        attention_dropout: float,
        classifier_dropout: float,
        caption_width: int,
        caption_layers: int,
        heads: int,
        caption_words: int,
        max_words: int,
        captions: int,
        caption_weight: float,
        **text: int,
    ) -> None:
        """The captioner writes the vocabulary's first `caption_words` tokens."""
        super().__init__(**text)
        self.captions, self.caption_weight = captions, caption_weight
        self.caption_words = min(caption_words, self.embedding.num_embeddings)
        self.gru = nn.GRU(self.embedding.embedding_dim, width)
        self.region = _f(region_width, width)
        self.by_question, self.by_captions = (
            RegionAttention(width, width, attention_dropout) for _ in range(2)
        )
        self.caption_embedding = CaptionEmbedding(
            self.embedding.embedding_dim, width, caption_width
        )
        self.question, self.image, self.caption = (_f(width, width) for _ in range(3))
        self.classifier = classifier(width, answers, classifier_dropout)
        self.to_captioner = nn.Sequential(
            nn.Linear(width, caption_width), nn.LayerNorm(caption_width)
        )
        self.captioner = Decoder(
            self.caption_words, caption_width, caption_layers, heads, 0.0, max_words
        )

    def attend(self, regions: Regions, questions: Sentences) -> Attended:
        image, question = regions.layout(), final_state(self.gru, self.embedding, questions)
        objects = regions.expand(self.region(regions.vectors))
        # The weights average one, so that the vectors keep their scale with any number of regions.
        weights = (
            self.by_question(objects, image, question) * image.spread(image.mask.sum(1))[:, None]
        )
        return Attended(weights * objects, image, question)

    def answer(self, seen: Attended, captions: Sentences, per_question: Tensor) -> Tensor:
        objects, image, question = seen
        text, groups = captions.layout(), Ragged(per_question, objects.device)
        mean = image.sum(objects) / image.mask.sum(1, keepdim=True)
        words = self.embedding(text.unpad(captions.tokens))
        caption = self.caption_embedding(words, text, groups, mean, question)
        attended = image.sum(self.by_captions(objects, image, caption) * objects)
        joint = self.question(question) * (self.image(attended) + self.caption(caption))
        return self.classifier(joint).float()

    def write(self, seen: Attended) -> Sentences:
        """`self.captions` captions for each question, in turn."""
        return self.captioner.write(self.to_captioner(seen.objects), seen.image, self.captions)

    def likelihood(self, objects: Tensor, image: Ragged, captions: Sentences) -> Tensor:
        """The log-probability of one caption for each image."""
        tokens = captions.tokens.masked_fill(captions.tokens >= self.caption_words, UNK)
        return self.captioner(
            self.to_captioner(objects),
            image,
            replace(captions, tokens=tokens),
            torch.ones_like(captions.lengths),
        )

    def forward(self, regions: Regions, questions: Sentences) -> Tensor:
        seen = self.attend(regions, questions)
        return self.answer(seen, self.write(seen), torch.full((len(questions),), self.captions))

    def learn(self, task: Task, settings: ModelSettings) -> Curves:
        assert isinstance(settings, GqrcSettings)
        return learn_jointly(self, task, settings)
