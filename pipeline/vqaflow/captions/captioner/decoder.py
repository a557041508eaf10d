"""A pre-norm transformer decoder, which scores captions and writes them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqaflow.captions.captioner.beam_search import beam_search
from vqaflow.layers.attention import Attention, Memory, feed_forward
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.ragged import Ragged
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.to_words, self.to_regions = (Attention(width, heads, dropout) for _ in range(2))
        self.feed_forward = feed_forward(width, 4 * width, width, dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = Dropout(dropout)

    def forward(
        self,
        words: Tensor,
        by_caption: Ragged,
        by_image: Ragged,
        regions: Memory,
        past: Memory | None = None,
    ) -> tuple[Tensor, Memory]:
        """Takes whole captions, or each one's next word and its `past`. Also returns their memory.

        All captions of an image attend to one copy of its regions.
        """
        normed = self.norms[0](words)
        written = self.to_words.remember(normed, by_caption)
        written = past + written if past else written
        words = words + self.dropout(self.to_words.recall(normed, by_caption, written, not past))
        normed = self.norms[1](words)
        words = words + self.dropout(self.to_regions.recall(normed, by_image, regions))
        return words + self.dropout(self.feed_forward(self.norms[2](words))), written


class Decoder(nn.Module):
    """A caption is its words and then EOS."""

    positions: Tensor

    def __init__(
        self,
        vocabulary_size: int,
        width: int,
        layers: int,
        heads: int,
        dropout: float,
        max_words: int,
    ) -> None:
        super().__init__()
        self.max_words = max_words
        self.embedding = nn.Embedding(vocabulary_size, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.register_buffer("positions", _sinusoids(max_words + 1, width), persistent=False)
        self.dropout = Dropout(dropout)
        self.layers = nn.ModuleList(DecoderLayer(width, heads, dropout) for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary_size))

    def _embed(self, tokens: Tensor, positions: Tensor | int) -> Tensor:
        scale = self.embedding.embedding_dim**0.5
        return self.dropout(scale * self.embedding(tokens) + self.positions[positions])

    def _remember(self, regions: Tensor, layout: Ragged) -> list[Memory]:
        return [layer.to_regions.remember(regions, layout) for layer in self.layers]  # type: ignore[operator, union-attr]

    def forward(
        self, regions: Tensor, layout: Ragged, captions: Sentences, per_image: Tensor
    ) -> Tensor:
        """The log-probability of each caption. Each image has `per_image` of them, in turn."""
        by_caption = captions.layout()
        lengths = Ragged(per_image, torch.device("cpu")).sum(captions.lengths).long()
        by_image = Ragged(lengths, regions.device)
        previous = by_caption.unpad(F.pad(captions.tokens, (1, 0), value=BOS))
        words = self._embed(previous, by_caption.positions)
        for layer, memory in zip(self.layers, self._remember(regions, layout), strict=True):
            words, _ = layer(words, by_caption, by_image, memory)
        logits, targets = self.output(words).float(), by_caption.unpad(captions.tokens)
        return -by_caption.sum(F.cross_entropy(logits, targets, reduction="none"))

    @torch.no_grad()
    def write(self, regions: Tensor, layout: Ragged, beams: int) -> Sentences:
        """Each image's `beams` likeliest captions, the best first."""
        images, device = len(layout.lengths), regions.device
        by_caption = Ragged(torch.ones(images * beams, dtype=torch.long), device)
        by_image = Ragged(torch.full((images,), beams), device)
        memories = self._remember(regions, layout)
        cache: list[Memory | None] = [None] * len(self.layers)

        def step(tokens: Tensor, parents: Tensor) -> Tensor:
            words = self._embed(tokens[:, -1], tokens.shape[1] - 1)
            for depth, (layer, past) in enumerate(zip(self.layers, cache, strict=True)):
                words, cache[depth] = layer(
                    words, by_caption, by_image, memories[depth], past and past.select(parents)
                )
            return self.output(words).float().log_softmax(1)

        return beam_search(step, images, beams, self.max_words, device)


def _sinusoids(length: int, width: int) -> Tensor:
    channels = torch.arange(width)
    angles = torch.arange(length)[:, None] / 10_000 ** (channels // 2 * 2 / width)
    return torch.where(channels % 2 == 0, angles.sin(), angles.cos())
