"""The deep Modular Co-Attention Network (Yu et al. 2019), in its encoder-decoder form."""

from torch import Tensor, nn

from vqaflow.features.store import Regions
from vqaflow.layers.attention import Attention, feed_forward
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.ragged import Ragged
from vqaflow.text.recurrent import every_state
from vqaflow.text.sentences import Sentences
from vqaflow.vqa.model import VqaModel


class AddAndNorm(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout, self.norm = Dropout(dropout), nn.LayerNorm(width, eps=1e-6)

    def forward(self, rows: Tensor, update: Tensor) -> Tensor:
        return self.norm(rows + self.dropout(update))


class SelfAttention(nn.Module):
    """The paper's SA unit."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, dropout)
        self.feed_forward = feed_forward(width, 4 * width, width, dropout)
        self.after_attention, self.after_feed_forward = (
            AddAndNorm(width, dropout) for _ in range(2)
        )

    def forward(self, rows: Tensor, layout: Ragged) -> Tensor:
        rows = self.after_attention(rows, self.attention(rows, layout))
        return self.after_feed_forward(rows, self.feed_forward(rows))


class SelfGuidedAttention(SelfAttention):
    """Its SGA unit: regions attend to each other, and then to the words."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__(width, heads, dropout)
        self.guided = Attention(width, heads, dropout)
        self.after_guided = AddAndNorm(width, dropout)

    def forward(self, rows: Tensor, layout: Ragged, words: Tensor, text: Ragged) -> Tensor:  # type: ignore[override]
        rows = self.after_attention(rows, self.attention(rows, layout))
        rows = self.after_guided(rows, self.guided(rows, layout, (words, text)))
        return self.after_feed_forward(rows, self.feed_forward(rows))


class AttentionalReduction(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.score = feed_forward(width, width, 1, dropout)
        self.merge = nn.Linear(width, 2 * width)

    def forward(self, rows: Tensor, layout: Ragged) -> Tensor:
        """[N, width] to [B, 2 width]."""
        return self.merge(layout.sum(layout.softmax(self.score(rows)) * rows))


class MCAN(VqaModel):
    def __init__(
        self,
        region_width: int,
        answers: int,
        width: int,
        layers: int,
        heads: int,
        dropout: float,
        **text: int,
    ) -> None:
        super().__init__(**text)
        self.lstm = nn.LSTM(self.embedding.embedding_dim, width)
        self.region = nn.Linear(region_width, width)
        self.encoder = nn.ModuleList(SelfAttention(width, heads, dropout) for _ in range(layers))
        self.decoder = nn.ModuleList(
            SelfGuidedAttention(width, heads, dropout) for _ in range(layers)
        )
        self.reduce_text, self.reduce_image = (
            AttentionalReduction(width, dropout) for _ in range(2)
        )
        self.classifier = nn.Sequential(
            nn.LayerNorm(2 * width, eps=1e-6), nn.Linear(2 * width, answers)
        )

    def forward(self, regions: Regions, questions: Sentences) -> Tensor:
        text, image = questions.layout(), regions.layout()
        words = every_state(self.lstm, self.embedding, questions).float()
        for layer in self.encoder:
            words = layer(words, text)
        objects = regions.expand(self.region(regions.vectors).float())
        for layer in self.decoder:
            objects = layer(objects, image, words, text)
        fused = self.reduce_text(words, text) + self.reduce_image(objects, image)
        return self.classifier(fused.float()).float()
