"""The files and settings that a benchmark target runs with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from benchmarks.timing import RecordStep
from vqaflow.settings.models import BanSettings, ButdSettings, McanSettings
from vqaflow.settings.run import Settings
from vqaflow.settings.sections import (
    AdversarialSettings,
    DiscriminatorSettings,
    FeatureSettings,
    GeneratorSettings,
    ResNetSettings,
    TrainingSettings,
)

_SMALL_BATCHES = TrainingSettings(batch_size=8)
TINY_SETTINGS = Settings(
    features=FeatureSettings(resnet=ResNetSettings("resnet18", size=32)),
    generator=GeneratorSettings(width=8, max_tokens=6),
    adversarial=AdversarialSettings(
        batch_size=2, discriminators=DiscriminatorSettings(8, (1, 2), 8, steps=2)
    ),
    butd=ButdSettings(width=8, training=_SMALL_BATCHES),
    mcan=McanSettings(width=8, layers=1, heads=1, training=_SMALL_BATCHES),
    ban=BanSettings(width=8, glimpses=1, objects=2, training=_SMALL_BATCHES),
)


@dataclass(frozen=True)
class Context:
    directory: Path  # of the generated inputs
    settings: Settings

    def replace_compute(self, **changes: Any) -> Self:
        compute = replace(self.settings.compute, **changes)
        return replace(self, settings=replace(self.settings, compute=compute))

    def get_files(self, names: str) -> dict[str, Any]:
        return {name: self.directory / name for name in names.split()}

    def call_target(self, target: Callable[..., None], record_step: RecordStep) -> None:
        target(self, record_step=record_step)
