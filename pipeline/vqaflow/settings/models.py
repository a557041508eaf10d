"""The settings of each VQA model: its constructor's arguments, and how it trains."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from vqaflow.settings.fields import Count, Dropout, Limits, Positive, Section, require_whole_heads
from vqaflow.settings.sections import TrainingSettings

Model = Literal["butd", "mcan", "ban", "gqrc"]


@dataclass(frozen=True)
class ButdSettings(Section):
    name: ClassVar[Model] = "butd"
    max_tokens: Count = 14
    width: Count = 1024
    attention_dropout: Dropout = 0.2
    classifier_dropout: Dropout = 0.5
    training: TrainingSettings = TrainingSettings(
        batch_size=512, optimiser="adamax", learning_rate=2e-3, schedule="constant", clip=0.25
    )


@dataclass(frozen=True)
class McanSettings(Section):
    name: ClassVar[Model] = "mcan"
    max_tokens: Count = 14
    width: Count = 512
    layers: Count = 6
    heads: Count = 8
    dropout: Dropout = 0.1
    training: TrainingSettings = TrainingSettings(
        epochs=14, learning_rate=1e-4, schedule="mcan", beta2=0.98, clip=None, checkpoint="last"
    )

    def __post_init__(self) -> None:
        require_whole_heads(self.width, self.heads)


@dataclass(frozen=True)
class BanSettings(Section):
    name: ClassVar[Model] = "ban"
    max_tokens: Count = 14
    width: Count = 1280
    glimpses: Count = 8
    objects: Count = 10
    dropout: Dropout = 0.2
    classifier_dropout: Dropout = 0.5
    training: TrainingSettings = TrainingSettings(
        epochs=13,
        batch_size=256,
        cpu_rows=32,
        optimiser="adamax",
        learning_rate=2e-3,
        schedule="ban",
        clip=0.25,
        checkpoint="last",
    )


@dataclass(frozen=True)
class GqrcSettings(Section):
    name: ClassVar[Model] = "gqrc"
    max_tokens: Count = 14
    width: Count = 1280
    attention_dropout: Dropout = 0.2
    classifier_dropout: Dropout = 0.5
    caption_width: Count = 512
    caption_layers: Count = 2
    heads: Count = 8
    caption_words: Annotated[int, Limits(ge=6)] = 10_000
    max_words: Count = 16
    captions: Count = 5
    caption_weight: Positive = 1.0
    training: TrainingSettings = TrainingSettings(
        epochs=20,
        batch_size=384,
        cpu_rows=32,
        optimiser="adamax",
        learning_rate=2e-3,
        schedule="constant",
        clip=0.25,
        checkpoint="last",
    )
    fine_tuning: TrainingSettings = replace(training, epochs=10, learning_rate=5e-4)

    def __post_init__(self) -> None:
        require_whole_heads(self.caption_width, self.heads)


ModelSettings = ButdSettings | McanSettings | BanSettings | GqrcSettings
