"""A trained model as one folder, which refers to nothing else of its run."""

import json
import shutil
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from vqaflow.data.files import read_json
from vqaflow.errors import InputError
from vqaflow.serving.integrity import compute_checksums, verify_checksums, verify_content
from vqaflow.settings.experiments import CaptionUse
from vqaflow.settings.models import Model
from vqaflow.settings.run import Settings
from vqaflow.settings.sections import (
    CaptionSource,
    ComputeSettings,
    DetectorSettings,
    ResNetSettings,
    Store,
    VqaSettings,
)

FORMAT = 2  # format 1 has no checksums
CARD = "model.json"


@dataclass(frozen=True)
class Weights:
    """A hub repository at a revision or, without one, a path within the model's folder."""

    name: str
    revision: str | None = None


@dataclass(frozen=True)
class Captioning:
    use: CaptionUse
    source: CaptionSource
    features: Store
    beams: int
    word_vectors: str | None  # a GloVe file, which is too large to copy


@dataclass(frozen=True)
class Card:
    """The content of model.json."""

    method: str
    seed: int
    architecture: Model
    vqa: VqaSettings
    features: Store
    blank_images: bool
    captioning: Captioning | None
    resnet: ResNetSettings | None
    detector: DetectorSettings | None
    compute: ComputeSettings
    weights: dict[str, Weights] = field(default_factory=dict)  # of extractors and hub captioners
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256, by relative path
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> Self:
        if read_json(folder / CARD, _Version).format > FORMAT:
            raise InputError(f"{folder} is from a later version of vqaflow. Upgrade to use it.")
        return read_json(folder / CARD, cls)


@dataclass
class _Version:
    format: int


def card_of(settings: Settings, experiment: str) -> Card:
    row, captions, extractors = settings.rows[experiment], settings.captions, settings.features
    features, for_captions = map(extractors.store_of, (settings.vqa.features, captions.features))
    source = row.captions and captions.source
    read = {features, for_captions} if source == "captioner" else {features}
    names = {
        "resnet": "resnet" in read and extractors.resnet.weights,
        "detector": "detector" in read and extractors.detector.weights,
        "pretrained": source == "pretrained" and captions.model,
    }
    glove = settings.text.vectors and str(Path(settings.text.vectors).expanduser().absolute())
    return Card(
        row.title,
        settings.seeds[0],
        row.model,
        settings.vqa,
        features,
        row.blank_images,
        Captioning(row.captions, captions.source, for_captions, captions.beams, glove)
        if row.captions
        else None,
        extractors.resnet if names["resnet"] else None,
        extractors.detector if names["detector"] else None,
        settings.compute,
        {role: Weights(name) for role, name in names.items() if name},
    )


def pack(
    files: list[Path], captioner: list[Path], receipts: list[Path], folder: Path, card: Card
) -> None:
    """Weights from the hub are pinned to their revision, and any others are copied."""
    for place, parts in ((folder, files), (folder / "captioner", captioner)):
        for file in parts:
            place.mkdir(exist_ok=True)
            shutil.copyfile(file, place / file.name)
    fetched = (json.loads(file.read_bytes()) for file in receipts)
    revisions = {receipt["repository"]: receipt["revision"] for receipt in fetched}
    weights = {}
    for role, given in card.weights.items():
        if given.name in revisions:
            weights[role] = Weights(given.name, revisions[given.name])
        else:
            source = Path(given.name).expanduser()
            weights[role] = Weights(role if source.is_dir() else f"{role}.safetensors")
            copy = shutil.copytree if source.is_dir() else shutil.copyfile
            copy(source, folder / weights[role].name)
    card = replace(card, weights=weights, checksums=compute_checksums(folder))
    (folder / CARD).write_text(json.dumps(asdict(card), indent=2) + "\n")


def verify_model(directory: Path) -> Card:
    """Returns the card, or raises an InputError that names a missing or corrupt file."""
    card = Card.read(directory)
    if card.checksums:
        verify_checksums(directory, card.checksums)
    else:
        verify_content(
            directory,
            has_captioner=card.captioning is not None and card.captioning.source == "captioner",
            has_caption_vocabulary=card.captioning is not None or card.architecture == "gqrc",
        )
    return card


def find_model(path: Path) -> Path:
    """A model's folder, or that of the model which the run at `path` handed over."""
    for folder in (path, path / "model"):
        if (folder / CARD).is_file():
            return folder
    if others := sorted(path.glob(f"models/*/{CARD}")):
        raise InputError(f"{path} handed over no model. Name one, such as {others[0].parent}.")
    raise InputError(
        f"{path} has no {CARD}. Name a model's folder or a finished run, such as results/demo."
    )
