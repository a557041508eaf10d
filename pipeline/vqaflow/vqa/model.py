"""What all VQA models have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor, nn

from vqaflow.features.store import Regions
from vqaflow.layers.transfer import to_device
from vqaflow.settings.models import ModelSettings
from vqaflow.settings.sections import TrainingSettings
from vqaflow.text.sentences import Sentences
from vqaflow.training.loop import Criterion, Curves, fit
from vqaflow.training.runtime import Runtime
from vqaflow.training.weights import StoredModel
from vqaflow.vqa.inputs import Inputs


@dataclass(frozen=True)
class Task:
    """What a model learns from."""

    inputs: Inputs
    loss: Callable[[Tensor, Tensor], Tensor]  # of logits and their examples' row numbers
    criterion: Criterion
    runtime: Runtime
    human_captions: Path | None


class VqaModel(StoredModel):
    """Maps regions and questions to logits [B, answers]."""

    def __init__(self, vocabulary_size: int, word_width: int, max_tokens: int) -> None:
        super().__init__()
        self.max_tokens = max_tokens
        # Pretrained vectors replace these. They come from a generator of their own, so that a
        # seed gives the other layers the same start with any vocabulary.
        vectors = torch.randn(vocabulary_size, word_width, generator=torch.Generator())
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False)

    def learn(self, task: Task, settings: ModelSettings) -> Curves:
        inputs, runtime = task.inputs, task.runtime

        def load_batch(rows: Tensor) -> tuple[Regions, Sentences, Tensor]:
            rows = rows if runtime.fixed_shapes else inputs.by_size(rows)
            return *inputs.load_batch(rows, runtime.fixed_shapes), to_device(rows, runtime.device)

        def compute_loss(regions: Regions, questions: Sentences, rows: Tensor) -> Tensor:
            return task.loss(self(regions.to_float32(), questions), rows)

        return fit(
            self, compute_loss, len(inputs), settings.training, runtime, task.criterion, load_batch
        )


def model_class(name: str) -> type[VqaModel]:
    """Found by name, so that editing one model reruns none of the others' jobs."""
    return getattr(import_module(f"vqaflow.vqa.{name}"), name.upper())


def new_model(settings: ModelSettings, **sizes: int) -> VqaModel:
    """`sizes` are what follows from the data, and go before the settings."""
    arguments = {k: v for k, v in vars(settings).items() if not isinstance(v, TrainingSettings)}
    return model_class(settings.name)(**arguments | sizes)
