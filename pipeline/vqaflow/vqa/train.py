"""Trains a VQA model on human labels and pseudo-labels."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from vqaflow import tables
from vqaflow.evaluation.metric import score
from vqaflow.evaluation.normalise import KEYS, Key
from vqaflow.features.store import FeatureStore
from vqaflow.settings.models import ModelSettings
from vqaflow.settings.sections import ComputeSettings, TrainingSettings, VqaSettings
from vqaflow.text.vectors import read_word_vectors
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.devices import get_spare_bytes
from vqaflow.training.loop import Criterion, write_curves
from vqaflow.training.runtime import start
from vqaflow.vqa.answers import Targets, count_answers, scores_of, write_answers
from vqaflow.vqa.inputs import Inputs, Presentation
from vqaflow.vqa.model import Task, new_model
from vqaflow.vqa.predict import best_answers

log = logging.getLogger(__name__)


def train_vqa(
    labels: list[Path],
    pseudo_labels: list[Path],
    development: Path,
    features: list[Path],
    vocabulary: Path,
    word_vectors: Path,
    model: Path,
    answers: Path,
    curves: Path,
    experiment: str,
    seed: int,
    settings: VqaSettings,
    architecture: ModelSettings,
    presentation: Presentation,
    compute: ComputeSettings,
    human_captions: Path | None = None,
    checkpoints: Path | None = None,
) -> None:
    runtime, key = start(compute, seed, checkpoints), KEYS[settings.matching]
    human, held_out = tables.read(*labels), tables.read(development)
    pairs = [table.filter(table["kept"]) for table in map(tables.read, pseudo_labels)]
    training = pa.concat_tables([human, *pairs], promote_options="default")
    counts = count_answers(tables.each(training["answer"]), settings.answers, key)
    choices = list(counts)
    log.info("%d questions, %d answers", len(training), len(choices))

    store, words = FeatureStore(features), Vocabulary.read(vocabulary)
    max_tokens = max(architecture.max_tokens, (presentation.captions or architecture).max_tokens)
    inputs, held_out_inputs = (
        Inputs(table, store, words, max_tokens, presentation, runtime.device)
        for table in (training, held_out)
    )
    targets = Targets(_worths(human, pairs, key), choices, key).to(runtime.device)
    image_ids = np.union1d(inputs.image_ids, held_out_inputs.image_ids).tolist()
    store.copy_to_device(image_ids, runtime.device, get_spare_bytes(runtime.device))

    vectors = torch.from_numpy(read_word_vectors(word_vectors))
    network = new_model(
        architecture,
        vocabulary_size=len(vectors),
        word_width=vectors.shape[1],
        region_width=store.width,
        answers=len(choices),
        max_tokens=max_tokens,
    )
    network.embedding.load_state_dict({"weight": vectors})
    network.embedding.requires_grad_(settings.train_word_vectors)
    network.to(runtime.device)

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return LOSSES[settings.loss](logits, targets.dense(rows, runtime.device)) / len(rows)

    def accuracy() -> float:
        given = (choices[index] for index in best_answers(network, held_out_inputs, quiet=True))
        return 100 * fmean(map(partial(score, key=key), given, held_out["answers"].to_pylist()))

    criterion = Criterion("development_accuracy", accuracy, higher_is_better=True)
    task = Task(inputs, loss, criterion, runtime, human_captions)
    history = network.learn(task, within_budget(architecture, human, training))
    with runtime.autocast():
        history[max(history)]["final_development_accuracy"] = accuracy()
    made = len(training) - len(human)
    history = {0: {"human_labels": len(human), "pseudo_labels": made}, **history}
    network.save(model)
    write_answers(answers, counts)
    write_curves(curves, history, experiment, seed)


def within_budget(settings: ModelSettings, human: pa.Table, training: pa.Table) -> ModelSettings:
    """Cuts epochs, so that pseudo-labels train no longer than human ones in their place would."""
    labelled, all_ = (len(table) / len(table["image_id"].unique()) for table in (human, training))
    phases: dict[str, Any] = {
        name: replace(phase, epochs=max(1, round(phase.epochs * min(1, labelled / all_))))
        for name, phase in vars(settings).items()
        if isinstance(phase, TrainingSettings)
    }
    return replace(settings, **phases)


def _worths(human: pa.Table, pairs: list[pa.Table], key: Key) -> Iterator[dict[str, float]]:
    """What the answers to the human questions are worth, and then those of the pairs."""
    yield from (scores_of(references, key) for references in tables.each(human["answers"]))
    for table in pairs:
        for row in tables.each(table.select(["answer", "guesses"])):
            yield dict(row["guesses"] or [(row["answer"], 1.0)])


def _binary_cross_entropy(logits: Tensor, scores: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, scores, reduction="sum")


def _cross_entropy(logits: Tensor, scores: Tensor) -> Tensor:
    shares = scores / scores.sum(1, keepdim=True).clamp(min=1)
    return F.cross_entropy(logits, shares, reduction="sum")


LOSSES = {"binary_cross_entropy": _binary_cross_entropy, "cross_entropy": _cross_entropy}
