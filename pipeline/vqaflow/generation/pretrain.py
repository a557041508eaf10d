"""Pretraining by likelihood (section 4.1.2). The result is the paper's Baseline."""

from functools import partial
from pathlib import Path

import torch

from vqaflow.features.store import FeatureStore
from vqaflow.generation.generator import Generator
from vqaflow.generation.pairs import Examples, read_pairs
from vqaflow.settings.sections import ComputeSettings, GeneratorSettings
from vqaflow.text.vectors import read_word_vectors
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.loop import Criterion, fit, write_curves
from vqaflow.training.runtime import start


def pretrain(
    labelled: Path,
    development: Path,
    features: list[Path],
    vocabulary: Path,
    word_vectors: Path,
    model: Path,
    curves: Path,
    seed: int,
    settings: GeneratorSettings,
    compute: ComputeSettings,
    checkpoints: Path | None = None,
) -> None:
    runtime = start(compute, seed, checkpoints)
    store, words = FeatureStore(features), Vocabulary.read(vocabulary)
    training, held_out = (
        read_pairs(file, store, words, settings.max_tokens).to(runtime.device, runtime.fixed_shapes)
        for file in (labelled, development)
    )
    vectors = torch.from_numpy(read_word_vectors(word_vectors))
    generator = new_generator(len(words), vectors.shape[1], store.width, settings)
    generator.embedding.load_state_dict({"weight": vectors})

    criterion = Criterion("development_loss", partial(mean_loss, generator, held_out), False)
    history = fit(
        generator.to(runtime.device),
        generator.compute_loss,
        len(training),
        settings.training,
        runtime,
        criterion,
        training.batch,
    )
    generator.save(model)
    write_curves(curves, history, "baseline_generator", seed)


def new_generator(
    vocabulary_size: int, word_width: int, image_width: int, settings: GeneratorSettings
) -> Generator:
    own = settings.width, settings.dropout, settings.max_tokens
    return Generator(vocabulary_size, word_width, image_width, *own)


def mean_loss(generator: Generator, examples: Examples) -> float:
    """The negative log-likelihood of a token."""
    batches = torch.arange(len(examples)).split(256)
    scores = [generator(*examples.batch(rows)).log_probability for rows in batches]
    return -(torch.cat(scores).sum() / (examples.sentences.lengths - 1).sum()).item()
