"""Device, precision, memory and seeding."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import torch

from vqaflow.settings.sections import ComputeSettings
from vqaflow.training.devices import has_native_bfloat16, select_device
from vqaflow.training.memory import reuse_memory


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype  # of matrix products; weights and losses stay in float32
    checkpoints: Iterator[Path | None]  # a file for each of the stage's trainings, in turn
    fixed_shapes: bool = False  # if set, no shape in a training step depends on a device value

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)


def start(compute: ComputeSettings, seed: int = 0, checkpoints: Path | None = None) -> Runtime:
    """For a process of our own: it also seeds torch and tunes the allocator."""
    torch.manual_seed(seed)
    reuse_memory()
    return runtime_for(compute, checkpoints)


def runtime_for(compute: ComputeSettings, checkpoints: Path | None = None) -> Runtime:
    """Settles `auto`: a GPU if present, and bfloat16 where the hardware has it."""
    device = select_device(compute.device)
    native = has_native_bfloat16(device)
    half = native if compute.precision == "auto" else compute.precision == "bfloat16"
    files = (checkpoints and checkpoints / f"{number}.pt" for number in count())
    return Runtime(device, torch.bfloat16 if half else torch.float32, files, device.type == "cuda")
