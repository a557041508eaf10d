"""Trains captioners, and captions each training image with one that has not seen it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from vqaflow import tables
from vqaflow.captions.captioner.examples import CaptionExamples
from vqaflow.captions.captioner.model import Captioner
from vqaflow.data.splits import TRAINING, image_ids
from vqaflow.errors import InputError
from vqaflow.features.store import FeatureStore
from vqaflow.progress import in_batches
from vqaflow.settings.sections import CaptionerSettings, ComputeSettings, Tokeniser
from vqaflow.text.vocabulary import Vocabulary, count_tokens
from vqaflow.training.loop import Criterion, fit, write_curves
from vqaflow.training.runtime import Runtime, start

BATCH_SIZE = 128


def held_out(splits: Path, fold: int, folds: int) -> list[int]:
    """The training images that a captioner leaves out: a share each for folds 1 to `folds`."""
    ids = np.random.default_rng(0).permutation(image_ids(splits, *TRAINING))
    return sorted(ids[fold - 1 :: folds].tolist()) if fold else []


def train_captioner(
    training: Path,
    development: Path,
    splits: Path,
    features: list[Path],
    model: Path,
    vocabulary: Path,
    curves: Path,
    fold: int,
    folds: int,
    settings: CaptionerSettings,
    compute: ComputeSettings,
    checkpoints: Path | None = None,
    tokeniser: Tokeniser = "words",
) -> None:
    runtime, store = start(compute, 0, checkpoints), FeatureStore(features)
    table = tables.read(training)
    table = table.filter(~np.isin(table["image_id"].to_numpy(), held_out(splits, fold, folds)))
    if not len(table):
        raise InputError("Too few training images have a human caption to train the captioner")
    counts = count_tokens(table["caption"].to_pylist(), settings.vocabulary_size, tokeniser)
    words = Vocabulary.write(vocabulary, counts, tokeniser)
    taught, unseen = (
        CaptionExamples(part, words, settings.max_words)
        for part in (table, tables.read(development))
    )
    captioner = Captioner(
        len(words),
        store.width,
        settings.width,
        settings.layers,
        settings.heads,
        settings.dropout,
        settings.region_dropout,
        settings.max_words,
    ).to(runtime.device)

    def loss(examples: CaptionExamples, rows: Tensor) -> tuple[Tensor, int]:
        """The summed loss of some images' captions, and their number of tokens."""
        ids = examples.image_ids[rows.numpy()].tolist()
        captions, per_image = examples.batch(ids, runtime.device)
        scores = captioner(store.regions(ids, runtime.device), captions, per_image)
        return -scores.sum(), int(captions.lengths.sum())

    def development_loss() -> float:
        batches = torch.arange(len(unseen)).split(BATCH_SIZE)
        losses, tokens = zip(*(loss(unseen, rows) for rows in batches), strict=True)
        return float(sum(losses)) / sum(tokens)

    criterion = Criterion("development_loss", development_loss, False) if len(unseen) else None
    history = fit(
        captioner,
        lambda rows: torch.div(*loss(taught, rows)),
        len(taught),
        settings.training,
        runtime,
        criterion,
    )
    captioner.save(model)
    write_curves(curves, history, f"captioner_fold{fold}" if fold else "captioner", 0)


def caption_images(
    model: Path,
    vocabulary: Path,
    splits: Path,
    features: list[Path],
    captions: Path,
    fold: int,
    folds: int,
    beams: int,
    compute: ComputeSettings,
) -> None:
    """Fold 0 captions every image, and the others those that they left out."""
    runtime, store = start(compute), FeatureStore(features)
    captioner, words = Captioner.load(model, runtime.device), Vocabulary.read(vocabulary)
    ids = held_out(splits, fold, folds) if fold else tables.read(splits)["image_id"].to_pylist()
    rows = write_captions(captioner, words, store, ids, beams, runtime)
    tables.write(captions, tables.CAPTIONS, rows)


def write_captions(
    captioner: Captioner,
    words: Vocabulary,
    store: FeatureStore,
    ids: list[int],
    beams: int,
    runtime: Runtime,
) -> list[dict[str, object]]:
    written = []
    with torch.no_grad(), runtime.autocast():
        for batch in in_batches(len(ids), BATCH_SIZE, "batches of images"):
            written += captioner.write(store.regions(ids[batch], runtime.device), beams).tolist()
    return [
        {"image_id": image_id, "source": "captioner", "caption": words.decode(tokens[:-1])}
        for image_id, tokens in zip(ids, written, strict=True)
    ]


def merge_folds(folds: list[Path], captions: Path) -> None:
    """Fold 0's captions, but for the images that another fold has captioned."""
    everything, *others = map(tables.read, folds)
    for other in others:
        everything = everything.filter(
            pc.invert(pc.is_in(everything["image_id"], other["image_id"]))
        )
    tables.write(
        captions, tables.CAPTIONS, pa.concat_tables([everything, *others]).sort_by("image_id")
    )
