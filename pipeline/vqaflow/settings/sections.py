"""The settings of each stage. Defaults are the papers'; docs/settings.md describes them."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from vqaflow.settings.fields import (
    Count,
    Dropout,
    Limits,
    Natural,
    NonNegative,
    Positive,
    Section,
    Share,
    require_whole_heads,
)

Extractor = Literal["resnet", "detector"]
Store = Literal[Extractor, "imported"]
CaptionSource = Literal["captioner", "imported", "pretrained"]
Matching = Literal["official", "literal"]
Tokeniser = Literal["words", "symbols"]
ChoiceKey = Literal["text", "from-0", "from-1", "letter"]
ListCells = Literal["parse", "literal"]
Device = Literal["auto", "cpu", "cuda", "mps"]
DenseSource = Literal["region_captioner", "detector_phrases", "densecap_file"]


@dataclass(frozen=True)
class ComputeSettings(Section):
    device: Device = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


@dataclass(frozen=True)
class DemoSettings(Section):
    train_images: Count = 1600
    validation_images: Count = 400
    seed: Natural = 0


@dataclass(frozen=True)
class TableSettings(Section):
    """How to read a user's table, where its usual forms do not tell."""

    image_column: str | None = None
    question_column: str | None = None
    answer_columns: tuple[str, ...] = ()
    caption_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None  # None detects it for each file
    group_column: str | None = None  # None detects the column, and "" disables detection
    split_column: str | None = None
    choices_column: str | None = None
    choice_key: ChoiceKey | None = None
    list_cells: ListCells | None = None
    join_files: tuple[str, ...] = ()  # by default, they are searched for beside the table
    skip_missing_images: bool = False
    ignore_image_directories: bool = False


@dataclass(frozen=True)
class OwnSettings(Section):
    labels: str | tuple[str, ...] | None = None
    images: str | None = None  # optional if Parquet tables hold the images
    validation: str | None = None
    captions: str | None = None
    validation_share: Annotated[float, Limits(gt=0, lt=1)] = 0.2
    table: TableSettings = TableSettings()
    ignore_files: tuple[str, ...] = ()  # glob patterns within `images`


@dataclass(frozen=True)
class DownloadSettings(Section):
    folder: str = "downloads"
    mirror: Annotated[str, Limits(pattern=r"^https?://")] | None = None
    checksums: dict[str, Annotated[str, Limits(pattern=r"^[0-9a-f]{64}$")]] = field(
        default_factory=dict
    )
    spare_gigabytes: NonNegative = 0


@dataclass(frozen=True)
class SplitSettings(Section):
    seed: Natural = 0
    labelled: Count | None = 30_000
    development: Annotated[float, Limits(gt=0, lt=1)] = 0.1
    validation: Count | Annotated[float, Limits(gt=0, lt=1)] | None = 53_171  # or a share


@dataclass(frozen=True)
class ResNetSettings(Section):
    architecture: Literal["resnet18", "resnet34", "resnet50", "resnet101", "resnet152"] = (
        "resnet101"
    )
    weights: str = "timm/resnet101.tv_in1k"
    size: Annotated[int, Limits(ge=32)] = 224
    stages: Annotated[int, Limits(ge=1, le=4)] = 4
    grid: Count = 1


@dataclass(frozen=True)
class DetectorSettings(Section):
    weights: str = "facebook/detr-resnet-50"
    size: Annotated[int, Limits(ge=32)] = 640
    confidence: Share = 0.5
    min_regions: Count = 10
    max_regions: Count = 100

    def __post_init__(self) -> None:
        if self.min_regions > self.max_regions:
            raise ValueError("min_regions is above max_regions")


@dataclass(frozen=True)
class FeatureSettings(Section):
    shards: Count = 32
    imported: str | None = None
    resnet: ResNetSettings = ResNetSettings()
    detector: DetectorSettings = DetectorSettings()

    def store_of(self, extractor: Extractor) -> Store:
        """Imported regions take the place of the detector's."""
        return "imported" if extractor == "detector" and self.imported else extractor


@dataclass(frozen=True)
class TextSettings(Section):
    vocabulary_size: Annotated[int, Limits(ge=6)] = 10_067
    vectors: str | None = None
    common_words: Natural = 0
    tokeniser: Tokeniser = "words"


@dataclass(frozen=True)
class TrainingSettings(Section):
    epochs: Count = 30
    min_steps: Natural = 0
    batch_size: Count = 64
    optimiser: Literal["adam", "adamax"] = "adam"
    learning_rate: Positive = 5e-4
    schedule: Literal["constant", "step", "cosine", "noam", "mcan", "ban"] = "step"
    beta2: Annotated[float, Limits(gt=0, lt=1)] = 0.999
    clip: Positive | None = 5.0
    checkpoint: Literal["best", "last"] = "best"
    max_steps: Count | None = None
    cpu_rows: Count | None = None


@dataclass(frozen=True)
class GeneratorSettings(Section):
    width: Count = 512
    dropout: Dropout = 0.3
    max_tokens: Annotated[int, Limits(ge=5)] = 24
    training: TrainingSettings = TrainingSettings()


@dataclass(frozen=True)
class DiscriminatorSettings(Section):
    width: Count = 512
    kernels: Annotated[tuple[Count, ...], Limits(min_length=1)] = (*range(1, 11), 16)
    filters: Count = 128
    dropout: Dropout = 0.25
    learning_rate: Positive = 5e-5
    warmup_steps: Natural = 2000
    steps: Count = 20


@dataclass(frozen=True)
class AdversarialSettings(Section):
    iterations: Count = 2000
    batch_size: Count = 64
    rollouts: Count = 3
    learning_rate: Positive = 5e-5
    clip: Positive = 5.0
    discriminators: DiscriminatorSettings = DiscriminatorSettings()


@dataclass(frozen=True)
class RegionCaptionerSettings(Section):
    features: Extractor = "detector"
    min_overlap: Share = 0.3
    vocabulary_size: Annotated[int, Limits(ge=6)] = 10_000
    model: GeneratorSettings = GeneratorSettings(
        max_tokens=12, training=TrainingSettings(epochs=5, batch_size=256, checkpoint="last")
    )


@dataclass(frozen=True)
class ThinningSettings(Section):
    free: Natural = 100
    decay: Positive = 200.0


@dataclass(frozen=True)
class DensecapSettings(Section):
    captions: Literal["auto", DenseSource] = "auto"
    file: str | None = None
    captions_per_image: Count = 10
    phrase_confidence: Share = 0.9
    captioner: RegionCaptionerSettings = RegionCaptionerSettings()
    thinning: ThinningSettings = ThinningSettings()


@dataclass(frozen=True)
class PseudoLabelSettings(Section):
    per_image: Positive | None = None
    temperature: NonNegative = 1.0


@dataclass(frozen=True)
class TeacherSettings(Section):
    captions: tuple[Literal["human", DenseSource, CaptionSource], ...] = ()
    ask: bool = True
    per_image: Natural = 12
    temperature: Positive = 0.06
    guesses: Count = 10
    tags: bool = True

    def __post_init__(self) -> None:
        if len(set(self.captions)) < len(self.captions):
            raise ValueError("a source of captions is listed twice")
        if not (self.per_image or (self.ask and self.captions)):
            raise ValueError("it would write no pairs: raise per_image, or ask about captions")


@dataclass(frozen=True)
class FilterSettings(Section):
    captions: Literal["dense", "human", CaptionSource] = "dense"
    keep: Share = 0.3
    min_confidence: Share = 0.3


@dataclass(frozen=True)
class VerdictSettings(Section):
    experiments: tuple[str, ...] = ("ours_captions", "ours_detections", "ours_labels")
    folds: Annotated[int, Limits(ge=2)] = 3
    questions: Count = 3000


@dataclass(frozen=True)
class LabelSweepSettings(Section):
    labels: tuple[Count, ...] = ()
    experiments: tuple[str, ...] = ("ours_labels", "ours_captions")


@dataclass(frozen=True)
class CaptionerSettings(Section):
    width: Count = 512
    layers: Count = 6
    heads: Count = 8
    dropout: Dropout = 0.1
    region_dropout: Dropout = 0.5
    vocabulary_size: Annotated[int, Limits(ge=6)] = 10_000
    max_words: Count = 16
    training: TrainingSettings = TrainingSettings(
        batch_size=15, learning_rate=4.4e-4, schedule="noam", beta2=0.98
    )

    def __post_init__(self) -> None:
        require_whole_heads(self.width, self.heads)


@dataclass(frozen=True)
class CaptionSettings(Section):
    source: CaptionSource = "captioner"
    file: str | None = None
    model: str | None = None
    features: Extractor = "detector"
    folds: Natural = 4
    beams: Count = 3
    captioner: CaptionerSettings = CaptionerSettings()

    def __post_init__(self) -> None:
        if self.folds == 1:
            raise ValueError("folds is at least 2, or 0 for none")


@dataclass(frozen=True)
class VqaSettings(Section):
    """What all VQA models share."""

    features: Extractor = "detector"
    answers: Count = 3129
    train_word_vectors: bool = True
    loss: Literal["binary_cross_entropy", "cross_entropy"] = "binary_cross_entropy"
    matching: Matching = "official"
