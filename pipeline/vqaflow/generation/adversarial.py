"""Adversarial training (section 4.1.3): the discriminators and the generator take turns."""

import logging
from pathlib import Path

import torch
from torch import Tensor

from vqaflow.data.splits import image_ids
from vqaflow.errors import InputError
from vqaflow.features.store import FeatureStore
from vqaflow.generation.discriminators import Discriminators
from vqaflow.generation.generator import Generator
from vqaflow.generation.pairs import Examples, hash_questions, read_pairs, split_pair
from vqaflow.generation.policy_gradient import policy_loss
from vqaflow.generation.pretrain import mean_loss
from vqaflow.layers.transfer import select_rows
from vqaflow.settings.sections import AdversarialSettings, ComputeSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.backward import Metrics, build_backward
from vqaflow.training.checkpoints import Stateful
from vqaflow.training.loop import train, write_curves
from vqaflow.training.optimiser import Optimiser
from vqaflow.training.runtime import Runtime, start

log = logging.getLogger(__name__)

POINTS = 20  # on each curve
SAMPLE = 512  # pairs on which diversity is measured


class Game:
    """The generator stays in evaluation mode, so that one policy writes and is differentiated."""

    def __init__(
        self,
        generator: Generator,
        labelled: Examples,
        unlabelled: Tensor,
        settings: AdversarialSettings,
        runtime: Runtime,
        novel: bool = False,
    ) -> None:
        self.generator, self.unlabelled = generator.eval(), unlabelled
        self.labelled = labelled.to(runtime.device, runtime.fixed_shapes)
        self.settings, self.runtime, self.novel = settings, runtime, novel
        self._known_hashes = hash_questions(self.labelled.sentences).sort().values
        self.discriminators = Discriminators(
            generator.output.out_features, unlabelled.shape[1], settings.discriminators
        ).to(runtime.device)
        self.generator_optimiser = Optimiser(generator, settings.learning_rate, settings.clip)
        self.discriminator_optimiser = Optimiser(
            self.discriminators, settings.discriminators.learning_rate, settings.clip
        )
        self._run_generator_backward = build_backward(generator, self._compute_policy_loss, runtime)
        self._run_discriminator_backward = build_backward(
            self.discriminators, self._compute_discriminator_loss, runtime
        )

    def state(self) -> dict[str, Stateful]:
        names = "generator", "discriminators", "generator_optimiser", "discriminator_optimiser"
        return {name: getattr(self, name) for name in names}

    def iteration(self) -> dict[str, Tensor]:
        return self.train_discriminators() | self.train_generator()

    def train_discriminators(self) -> dict[str, Tensor]:
        """One turn of several steps. The generator stands still, so it writes for all at once."""
        steps, size = self.settings.discriminators.steps, self.settings.batch_size
        labelled, known = self.labelled, len(self.labelled.images)
        # Were all generated pairs about unlabelled images, recognising the image would be enough.
        sources = self._unlabelled(steps * size)
        sources[1::2] = _draw(labelled.images, steps * size // 2)
        generated = self._write_sentences(sources)

        self.discriminators.train()
        turn = []
        for start_row in range(0, steps * size, size):
            fake, real = slice(start_row, start_row + size), torch.randint(len(labelled), (size,))
            paired = labelled.image_of[real]
            unpaired = (paired + torch.randint(1, known, (size,))) % known
            real_images = select_rows(labelled.images, torch.cat([paired, unpaired]))
            batch = (
                torch.cat([real_images, sources[fake]]),
                labelled.sentences[real],
                generated[fake],
            )
            turn.append(self._run_discriminator_backward(*batch))
            self.discriminator_optimiser.update()
        return {name: torch.stack([step[name] for step in turn]).mean() for name in turn[0]}

    def train_generator(self) -> dict[str, Tensor]:
        self.discriminators.eval()
        metrics = self._run_generator_backward(self._unlabelled(self.settings.batch_size))
        self.generator_optimiser.update()
        return metrics

    def reward(self, images: Tensor, image_of: Tensor, sentences: Sentences) -> Tensor:
        """Copying a labelled question fools the discriminators best. With `novel` it costs that."""
        rewards = self.discriminators.reward(images, image_of, sentences)
        return torch.where(self._is_known(sentences), -rewards, rewards) if self.novel else rewards

    def diversity(self) -> dict[str, float]:
        """The shares of fresh pairs that are distinct, new and well formed. A collapse shows."""
        sentences = self.generator.write(self._unlabelled(SAMPLE))
        pairs = [split_pair(tuple(sentence)) for sentence in sentences.tolist()]
        return {
            "distinct_questions": len({question for question, _, _ in pairs}) / SAMPLE,
            "novel_questions": 1 - int(self._is_known(sentences).sum()) / SAMPLE,
            "well_formed": sum(well_formed for _, _, well_formed in pairs) / SAMPLE,
        }

    def _write_sentences(self, images: Tensor) -> Sentences:
        with self.runtime.autocast():
            if self.runtime.fixed_shapes:
                return self.generator.write_fixed_shape(images)
            return self.generator.write(images)

    def _compute_discriminator_loss(
        self, images: Tensor, real: Sentences, fake: Sentences
    ) -> tuple[Tensor, Metrics]:
        metrics = self.discriminators(images, real, fake)
        return metrics["discriminator_loss"], metrics

    def _compute_policy_loss(self, images: Tensor) -> tuple[Tensor, Metrics]:
        rollouts, fixed_shape = self.settings.rollouts, self.runtime.fixed_shapes
        loss, mean_reward = policy_loss(
            self.generator, images, self.reward, rollouts, self.novel, fixed_shape
        )
        return loss, {"reward": mean_reward}

    def _is_known(self, sentences: Sentences) -> Tensor:
        """Whether each question is a labelled one. `torch.isin` would synchronise with the host."""
        hashes, known = hash_questions(sentences), self._known_hashes
        return known[torch.searchsorted(known, hashes).clamp(max=len(known) - 1)] == hashes

    def _unlabelled(self, count: int) -> Tensor:
        return _draw(self.unlabelled, count)


def _draw(images: Tensor, count: int) -> Tensor:
    return select_rows(images, torch.randint(len(images), (count,)))


def train_adversarially(
    pretrained: Path,
    labelled: Path,
    development: Path,
    splits: Path,
    features: list[Path],
    vocabulary: Path,
    model: Path,
    curves: Path,
    seed: int,
    settings: AdversarialSettings,
    compute: ComputeSettings,
    source: str = "adversarial",
    checkpoints: Path | None = None,
) -> None:
    """The source `adversarial` is the paper's, and `novel` is also rewarded for new questions."""
    runtime = start(compute, seed, checkpoints)
    generator = Generator.load(pretrained, runtime.device)
    store, words = FeatureStore(features), Vocabulary.read(vocabulary)
    training, held_out = (
        read_pairs(file, store, words, generator.max_tokens).to(runtime.device)
        for file in (labelled, development)
    )
    if len(training.images) < 2:
        raise InputError("Adversarial training needs two labelled images. Raise splits.labelled.")
    unlabelled = store.pooled(image_ids(splits, "unlabelled")).to(runtime.device)
    game = Game(generator, training, unlabelled, settings, runtime, novel=source == "novel")

    def evaluate() -> dict[str, float]:
        with runtime.autocast():
            return game.diversity() | {"development_loss": mean_loss(generator, held_out)}

    with torch.no_grad():
        history = {0: evaluate()}
    turns = -(-settings.discriminators.warmup_steps // settings.discriminators.steps)
    train(game.train_discriminators, turns, 1, game.state(), runtime, what="discriminator warm-up")
    every = max(1, settings.iterations // POINTS)
    history |= train(
        game.iteration, settings.iterations, every, game.state(), runtime, evaluate, "iterations"
    )

    before, after = (history[step]["distinct_questions"] for step in (0, settings.iterations))
    if after < before / 2:
        log.warning("collapsed: %.0f%% of questions differ, from %.0f%%", 100 * after, 100 * before)
    generator.save(model)
    write_curves(curves, history, f"{source}_generator", seed)
