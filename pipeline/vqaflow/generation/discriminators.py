"""The text and pair discriminators (section 3.1.2), built as in Chen et al. (2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqaflow.layers.transfer import cast_to_autocast_type
from vqaflow.settings.sections import DiscriminatorSettings
from vqaflow.text.recurrent import final_state
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import PAD

REAL, FAKE = range(2)
PAIRED, UNPAIRED, GENERATED = range(3)


class TextDiscriminator(nn.Module):
    """Real or fake: convolutions of many widths, max-pooling over time, and a highway layer."""

    def __init__(self, vocabulary_size: int, settings: DiscriminatorSettings) -> None:
        super().__init__()
        width, pooled = settings.width, settings.filters * len(settings.kernels)
        self.embedding = nn.Embedding(vocabulary_size, width, padding_idx=PAD)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, settings.filters, kernel) for kernel in settings.kernels
        )
        self.highway = nn.Linear(pooled, 2 * pooled)
        self.classifier = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(pooled, 2))

    def forward(self, sentences: Sentences) -> Tensor:
        pooled = torch.cat(self._pool(sentences), 1).float().relu()
        change, gate = self.highway(pooled).float().chunk(2, 1)
        return self.classifier(torch.lerp(pooled, change.relu(), gate.sigmoid())).float()

    def _pool(self, sentences: Sentences) -> list[Tensor]:
        """Each convolution's maximum over time, [B, filters]."""
        tokens = sentences.tokens
        if not sentences.is_dynamic_on_cpu:
            # [B, width, 1, max_tokens] with channels last, which tensor cores read as it lies.
            words = cast_to_autocast_type(self.embedding(tokens))[:, None].permute(0, 3, 1, 2)
            return [
                F.conv2d(words, layer.weight[:, :, None]).amax((2, 3)) + layer.bias  # type: ignore[index, operator]
                for layer in self.convolutions
            ]
        # Words recur, so each meets a filter once, and a window sums what its words gave.
        distinct, places = tokens.unique(return_inverse=True)
        words, pooled = self.embedding(distinct), []
        for convolution in self.convolutions:
            assert isinstance(convolution, nn.Conv1d) and convolution.bias is not None
            filters, _, size = convolution.weight.shape
            table = F.linear(words, convolution.weight.permute(2, 0, 1).flatten(0, 1))
            rows = places.unfold(1, size, 1) * size + torch.arange(size)  # [B, windows, size]
            real = tokens.unfold(1, size, 1) != PAD  # whose embedding is zero
            counts = real.sum(2).flatten()
            sums = F.embedding_bag(
                rows[real], table.view(-1, filters).float(), counts.cumsum(0) - counts, mode="sum"
            )
            pooled.append(sums.view(len(tokens), -1, filters).amax(1) + convolution.bias)
        return pooled


class PairDiscriminator(nn.Module):
    """Paired, unpaired or generated, from the product of a sentence's and an image's encoding."""

    def __init__(
        self, vocabulary_size: int, image_width: int, settings: DiscriminatorSettings
    ) -> None:
        super().__init__()
        width = settings.width
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.lstm = nn.LSTM(width, width)
        self.sentence = nn.Linear(width, width)
        self.image = nn.Linear(image_width, width)
        self.classifier = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(width, 3))

    def encode_sentences(self, sentences: Sentences) -> Tensor:
        return self.sentence(final_state(self.lstm, self.embedding, sentences)).tanh()

    def encode_images(self, images: Tensor) -> Tensor:
        return self.image(F.layer_norm(images.float(), images.shape[1:])).tanh()

    def forward(self, encoded_images: Tensor, encoded_sentences: Tensor) -> Tensor:
        return self.classifier(encoded_images * encoded_sentences).float()


class Discriminators(nn.Module):
    def __init__(
        self, vocabulary_size: int, image_width: int, settings: DiscriminatorSettings
    ) -> None:
        super().__init__()
        self.text = TextDiscriminator(vocabulary_size, settings)
        self.pair = PairDiscriminator(vocabulary_size, image_width, settings)

    def reward(self, images: Tensor, image_of: Tensor, sentences: Sentences) -> Tensor:
        """R = P(paired) x P(real) for each sentence, which is about `images[image_of]`."""
        encoded = self.pair.encode_images(images)[image_of], self.pair.encode_sentences(sentences)
        return self.pair(*encoded).softmax(1)[:, PAIRED] * self.text(sentences).softmax(1)[:, REAL]

    def forward(self, images: Tensor, real: Sentences, fake: Sentences) -> dict[str, Tensor]:
        """Loss and accuracies. `images` holds B paired, B unpaired and B generated examples'."""
        both, size = real + fake, len(real)
        encoded = self.pair.encode_sentences(both)
        encoded = torch.cat([encoded[:size], encoded])  # the real sentences serve twice
        logits = {
            "text": self.text(both),
            "pair": self.pair(self.pair.encode_images(images), encoded),
        }
        metrics, losses = {}, []
        for name, scores in logits.items():
            classes = torch.arange(len(scores), device=scores.device) // size
            losses.append(F.cross_entropy(scores, classes))
            metrics[f"{name}_accuracy"] = (scores.argmax(1) == classes).float().mean()
        return metrics | {"discriminator_loss": torch.stack(losses).sum()}
