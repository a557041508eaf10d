"""Pseudo-labels from a generator."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vqaflow.data.splits import image_ids
from vqaflow.features.store import FeatureStore
from vqaflow.generation.generator import Generator
from vqaflow.generation.pairs import split_pair
from vqaflow.generation.pseudo_labels import Pair, pairs_per_image, write_pseudo_labels
from vqaflow.progress import in_batches
from vqaflow.settings.sections import ComputeSettings, Matching, PseudoLabelSettings
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.runtime import start


def label_images(
    model: Path,
    labelled: Path,
    splits: Path,
    features: list[Path],
    vocabulary: Path,
    pairs: Path,
    source: str,
    seed: int,
    settings: PseudoLabelSettings,
    compute: ComputeSettings,
    matching: Matching = "official",
) -> None:
    runtime = start(compute, seed)
    generator = Generator.load(model, runtime.device)
    store, words = FeatureStore(features), Vocabulary.read(vocabulary)
    unlabelled, rng = image_ids(splits, "unlabelled"), np.random.default_rng(seed)
    counts = pairs_per_image(len(unlabelled), labelled, settings.per_image, rng)
    ids = unlabelled.repeat(counts).tolist()

    def written() -> Iterator[Pair]:
        for batch in in_batches(len(ids), 1024, "batches of pairs"):
            images = store.pooled(ids[batch]).to(runtime.device)
            sentences = generator.write(images, settings.temperature).tolist()
            for image_id, sentence in zip(ids[batch], sentences, strict=True):
                question, answer, well_formed = split_pair(sentence)
                yield Pair(image_id, words.decode(question), words.decode(answer), well_formed)

    with runtime.autocast():
        write_pseudo_labels(pairs, written(), source, seed, words.tokeniser, matching)
