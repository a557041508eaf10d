"""Answers questions with a trained model."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from vqaflow import tables
from vqaflow.features.store import FeatureStore
from vqaflow.progress import progress
from vqaflow.settings.models import Model
from vqaflow.settings.sections import ComputeSettings
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.runtime import start
from vqaflow.vqa.inputs import Inputs, Presentation
from vqaflow.vqa.model import VqaModel, model_class

BATCH_SIZE = defaultdict(lambda: 512, cpu=128)  # by device type


def best_answers(model: VqaModel, inputs: Inputs, quiet: bool = False) -> list[int]:
    """The number of each question's highest-scoring answer."""
    return reduced_logits(model, inputs, lambda logits: logits.argmax(1), quiet).tolist()


@torch.no_grad()
def reduced_logits(
    model: VqaModel, inputs: Inputs, reduce: Callable[[Tensor], Tensor], quiet: bool = False
) -> Tensor:
    """`reduce` of each question's logits, in the questions' order and on the CPU."""
    order = inputs.by_size(torch.arange(len(inputs)))
    batches = order.split(BATCH_SIZE[inputs.device.type])
    parts = [
        reduce(model(*inputs.batch(rows, shared=True)))
        for rows in (batches if quiet else progress(batches, "batches of questions"))
    ]
    return torch.cat(parts).cpu()[order.argsort()]


def predict(
    model: Path,
    answers: Path,
    prompts: Path,
    features: list[Path],
    vocabulary: Path,
    predictions: Path,
    experiment: str,
    seed: int,
    architecture: Model,
    presentation: Presentation,
    compute: ComputeSettings,
) -> None:
    runtime, questions = start(compute), tables.read(prompts)
    network = model_class(architecture).load(model, runtime.device)
    store, words = FeatureStore(features), Vocabulary.read(vocabulary)
    inputs = Inputs(questions, store, words, network.max_tokens, presentation, runtime.device)
    with runtime.autocast():
        chosen = tables.read(answers)["answer"].take(best_answers(network, inputs))
    rows = (
        dict(experiment=experiment, seed=seed, question_id=number, caption=caption, answer=answer)
        for number, caption, answer in zip(
            questions["question_id"].to_pylist(), inputs.captions, chosen.to_pylist(), strict=True
        )
    )
    tables.write(predictions, tables.PREDICTIONS, rows)
