"""Adversarial training and feature extraction, written the obvious way.

These are the baselines where no peer exists, and the tests hold the fast versions to them.
"""

import torch
import torchvision
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision import transforms

from benchmarks.context import Context
from benchmarks.ours import load_generator_and_pairs
from benchmarks.timing import RecordStep
from vqaflow.features.extract import BATCH_SIZE
from vqaflow.generation.discriminators import PAIRED, REAL, Discriminators
from vqaflow.generation.generator import Generator, State
from vqaflow.generation.pairs import Examples
from vqaflow.settings.sections import AdversarialSettings
from vqaflow.text.vocabulary import BOS, EOS, PAD
from vqaflow.training.runtime import Runtime, runtime_for


def lengths_of(tokens: Tensor) -> Tensor:
    return ((tokens == EOS).cumsum(1) == 0).sum(1).add(1).clamp(max=tokens.shape[1])


@torch.no_grad()
def complete(generator: Generator, prefixes: Tensor, state: State) -> Tensor:
    """Samples the rest of prefixes of one length, until all have ended."""
    tokens = F.pad(prefixes, (0, generator.max_tokens - prefixes.shape[1]), value=PAD)
    for position in range(prefixes.shape[1], generator.max_tokens):
        if (ended := (tokens == EOS).any(1)).all():
            break
        state = generator.lstm(generator.embedding(tokens[:, position - 1]), state)
        drawn = torch.multinomial(generator.output(state[0]).float().softmax(1), 1)[:, 0]
        tokens[:, position] = drawn.masked_fill(ended, PAD)
    return tokens


def write(generator: Generator, images: Tensor) -> Tensor:
    start = torch.full((len(images), 1), BOS, device=images.device)
    return complete(generator, start, generator.initial_state(images))


def text_logits(judges: Discriminators, tokens: Tensor) -> Tensor:
    text = judges.text
    words = text.embedding(tokens).mT
    pooled = torch.cat([convolve(words).relu().amax(2) for convolve in text.convolutions], 1)
    change, gate = text.highway(pooled).chunk(2, 1)
    return text.classifier(gate.sigmoid() * change.relu() + (1 - gate.sigmoid()) * pooled)


def encode(judges: Discriminators, tokens: Tensor) -> Tensor:
    lengths = lengths_of(tokens)
    states, _ = judges.pair.lstm(judges.pair.embedding(tokens[:, : lengths.max()].T))
    return judges.pair.sentence(states[lengths - 1, torch.arange(len(tokens))]).tanh()


@torch.no_grad()
def reward(judges: Discriminators, images: Tensor, tokens: Tensor) -> Tensor:
    pair = judges.pair(judges.pair.encode_images(images), encode(judges, tokens))
    return pair.softmax(1)[:, PAIRED] * text_logits(judges, tokens).softmax(1)[:, REAL]


def policy_loss(
    generator: Generator, judges: Discriminators, images: Tensor, rollouts: int
) -> Tensor:
    """One position at a time. Its rollouts are one batch, and start from the prefix's state."""
    tokens, state, terms = write(generator, images), generator.initial_state(images), []
    lengths = lengths_of(tokens)
    for position in range(1, int(lengths.max())):
        state = generator.lstm(generator.embedding(tokens[:, position - 1]), state)
        logits = generator.output(state[0])
        prefixes, hidden, cell, seen = (
            part.repeat(rollouts, 1) for part in (tokens[:, : position + 1], *state, images)
        )
        finished = complete(generator, prefixes, (hidden, cell))
        values = reward(judges, seen, finished).view(rollouts, -1).mean(0)
        surprise = F.cross_entropy(logits, tokens[:, position], reduction="none")
        terms.append(values * surprise * (position < lengths))
    return torch.stack(terms).sum() / len(images)


def discriminator_loss(
    judges: Discriminators, images: Tensor, real: Tensor, fake: Tensor
) -> Tensor:
    both, size = torch.cat([real, fake]), len(real)
    classes, encoded = torch.arange(3 * size, device=real.device) // size, encode(judges, both)
    pair = judges.pair(judges.pair.encode_images(images), torch.cat([encoded[:size], encoded]))
    text = text_logits(judges, both)
    return F.cross_entropy(text, classes[: 2 * size]) + F.cross_entropy(pair, classes)


class Game:
    def __init__(
        self,
        generator: Generator,
        labelled: Examples,
        settings: AdversarialSettings,
        runtime: Runtime,
    ) -> None:
        self.generator, self.labelled = generator, labelled
        self.settings, self.runtime = settings, runtime
        sizes = generator.output.out_features, labelled.images.shape[1]
        self.judges = Discriminators(*sizes, settings.discriminators).to(runtime.device)
        self.optimisers: dict[nn.Module, torch.optim.Adam] = {
            model: torch.optim.Adam(model.parameters(), settings.learning_rate)
            for model in (generator, self.judges)
        }

    def iteration(self) -> None:
        self.judges.train()
        for _ in range(self.settings.discriminators.steps):
            (paired, real), (unpaired, _), (sources, _) = (self._draw() for _ in range(3))
            with self.runtime.autocast():
                with torch.no_grad():
                    fake = write(self.generator, sources)
                images = torch.cat([paired, unpaired, sources])
                loss = discriminator_loss(self.judges, images, real, fake)
            self._descend(self.judges, loss)
        self.train_generator()

    def train_generator(self) -> None:
        images, rollouts = self._draw()[0], self.settings.rollouts
        with self.runtime.autocast():
            loss = policy_loss(self.generator, self.judges.eval(), images, rollouts)
        self._descend(self.generator, loss)

    def _draw(self) -> tuple[Tensor, Tensor]:
        rows = torch.randint(len(self.labelled), (self.settings.batch_size,))
        images, sentences = self.labelled.batch(rows)
        return images, sentences.tokens

    def _descend(self, model: nn.Module, loss: Tensor) -> None:
        model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), self.settings.clip)
        self.optimisers[model].step()


def train_adversarially(context: Context, method: str, record_step: RecordStep) -> None:
    torch.manual_seed(0)
    runtime, settings = runtime_for(context.settings.compute), context.settings.adversarial
    game = Game(*load_generator_and_pairs(context, runtime.device), settings, runtime)
    while True:
        getattr(game, method)()
        record_step(1)


@torch.no_grad()
def extract_features(context: Context, record_step: RecordStep) -> None:
    runtime, settings = runtime_for(context.settings.compute), context.settings.features.resnet
    resnet, size = torchvision.models.get_model(settings.architecture), settings.size
    batch_size, file = BATCH_SIZE[runtime.device.type], context.directory / "image.jpg"
    resnet.fc = nn.Identity()
    resnet.eval().to(runtime.device)
    prepare = transforms.Compose(
        [
            transforms.Resize((size, size), transforms.InterpolationMode.BICUBIC),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    with runtime.autocast():
        while True:
            images = [Image.open(file).convert("RGB") for _ in range(batch_size)]
            pixels = torch.stack([prepare(image) for image in images])
            record_step(len(resnet(pixels.to(runtime.device)).cpu()))
