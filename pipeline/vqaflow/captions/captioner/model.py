"""The standard transformer of Herdade et al. (2019): regions are the encoder's tokens."""

from torch import Tensor, nn

from vqaflow.captions.captioner.decoder import Decoder
from vqaflow.features.store import Regions
from vqaflow.layers.attention import Attention, feed_forward
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.ragged import Ragged
from vqaflow.text.sentences import Sentences
from vqaflow.training.weights import StoredModel


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = Attention(width, heads, dropout)
        self.feed_forward = feed_forward(width, 4 * width, width, dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = Dropout(dropout)

    def forward(self, regions: Tensor, layout: Ragged) -> Tensor:
        regions = regions + self.dropout(self.attention(self.norms[0](regions), layout))
        return regions + self.dropout(self.feed_forward(self.norms[1](regions)))


class Captioner(StoredModel):
    def __init__(
        self,
        vocabulary_size: int,
        region_width: int,
        width: int,
        layers: int,
        heads: int,
        dropout: float,
        region_dropout: float,
        max_words: int,
    ) -> None:
        super().__init__()
        self.region = nn.Sequential(
            nn.Linear(region_width, width), nn.ReLU(), Dropout(region_dropout)
        )
        self.encoder = nn.ModuleList(EncoderLayer(width, heads, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.decoder = Decoder(vocabulary_size, width, layers, heads, dropout, max_words)

    def encode(self, regions: Regions) -> tuple[Tensor, Ragged]:
        layout, rows = regions.layout(), self.region(regions.vectors).float()
        for layer in self.encoder:
            rows = layer(rows, layout)
        return self.norm(rows), layout

    def forward(self, regions: Regions, captions: Sentences, per_image: Tensor) -> Tensor:
        """The log-probability of each caption. Each image has `per_image` of them, in turn."""
        return self.decoder(*self.encode(regions), captions, per_image)

    def write(self, regions: Regions, beams: int) -> Sentences:
        """Each image's best caption."""
        return self.decoder.write(*self.encode(regions), beams)[::beams]
