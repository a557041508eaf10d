"""The training loop."""

import logging
import math
import sys
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from vqaflow import tables
from vqaflow.errors import InputError
from vqaflow.progress import Meter
from vqaflow.settings.sections import TrainingSettings
from vqaflow.training.backward import Metrics, build_backward
from vqaflow.training.checkpoints import Checkpoint, Stateful
from vqaflow.training.optimiser import Optimiser, schedule_of
from vqaflow.training.runtime import Runtime

log = logging.getLogger(__name__)

Curves = dict[int, dict[str, float]]  # each metric's value at each step where it was taken


@dataclass(frozen=True)
class Criterion:
    """A measure of the model on the development slice."""

    name: str
    measure: Callable[[], float]
    higher_is_better: bool


class _Fields:
    """For a dataclass of tensors and plain values, which a checkpoint holds as they are."""

    def state_dict(self) -> dict[str, Any]:
        return vars(self)

    def load_state_dict(self, state: dict[str, Any], /) -> None:
        vars(self).update(state)


@dataclass
class _Record(_Fields):
    done: int = 0
    curves: Curves = field(default_factory=dict)
    totals: dict[str, Tensor] = field(default_factory=dict)  # since the last point of the curves

    def add(self, metrics: Mapping[str, Tensor]) -> None:
        """The values stay on their device, so that a step never waits."""
        self.done += 1
        for name, value in metrics.items():
            self.totals[name] = self.totals.get(name, 0) + value.detach().float()

    def means(self) -> dict[str, float]:
        steps = self.done - max(self.curves, default=0)
        return {name: total.item() / steps for name, total in self.totals.items()}

    def require_finite(self) -> None:
        for name, mean in self.means().items():
            if not math.isfinite(mean):
                raise InputError(
                    f"Training diverged by step {self.done}: its {name} is {mean}. "
                    "Lower its learning_rate."
                )

    def latest(self) -> str:
        point = next(reversed(self.curves.values()), {})
        return ", ".join(f"{name} {value:.3g}" for name, value in point.items())


def train(
    step: Callable[[], Mapping[str, Tensor]],
    steps: int,
    every: int,
    state: Mapping[str, Stateful],
    runtime: Runtime,
    evaluate: Callable[[], Mapping[str, float]] = dict,
    what: str = "steps",
) -> Curves:
    """Calls `step`, and records `evaluate()` and the steps' mean metrics every so many steps.

    `state` is all that the two change. After an interruption it is restored, and they go on.
    """
    record = _Record()
    checkpoint = Checkpoint(next(runtime.checkpoints), {**state, "record": record})
    how = "resuming" if checkpoint.restore() else "starting"
    meter = Meter(what, steps, record.done, record.latest)
    with checkpoint.awaiting_sigterm():
        log.info("%s at %d of %d %s", how, record.done, steps, what)
        for done in range(record.done + 1, steps + 1):
            record.add(step())
            if done % every == 0 or done == steps:
                record.require_finite()
                with torch.no_grad():
                    record.curves[done], record.totals = record.means() | dict(evaluate()), {}
            if checkpoint.due or done == steps:
                record.require_finite()
                checkpoint.save()
            meter.show(done)
    return record.curves


@dataclass
class _Batches(_Fields):
    """The examples' row numbers, in a new order for each epoch."""

    examples: int
    per_epoch: int
    left: list[Tensor] = field(default_factory=list)  # of this epoch, the last one first

    def __next__(self) -> Tensor:
        self.left = self.left or [*torch.randperm(self.examples).tensor_split(self.per_epoch)][::-1]
        return self.left.pop()


@dataclass
class _Best(_Fields):
    merit: float = -math.inf
    weights: dict[str, Tensor] | None = None


def fit(
    model: nn.Module,
    loss_of: Callable[..., Tensor],
    examples: int,
    settings: TrainingSettings,
    runtime: Runtime,
    criterion: Criterion | None = None,
    load_batch: Callable[[Tensor], tuple[Any, ...]] | None = None,
) -> Curves:
    """Minimises `loss_of(rows)`, a mean over the examples with those row numbers.

    With `load_batch`, that is `loss_of(*load_batch(rows))`. It must honour `runtime.fixed_shapes`.
    Leaves `model` in evaluation mode, at the epoch that `settings.checkpoint` asks for.
    """
    per_epoch = math.ceil(examples / settings.batch_size)
    epochs = max(settings.epochs, math.ceil(settings.min_steps / per_epoch))
    schedule = schedule_of(settings.schedule, epochs, per_epoch)
    optimiser = Optimiser(
        model, settings.learning_rate, settings.clip, settings.optimiser, schedule, settings.beta2
    )
    batches, best = _Batches(examples, per_epoch), _Best()
    accumulates = runtime.device.type == "cpu" and not runtime.fixed_shapes
    at_once = settings.cpu_rows if accumulates else None
    steps = min(epochs * per_epoch, settings.max_steps or sys.maxsize)

    def compute_loss(weight: float, *batch: Any) -> tuple[Tensor, Metrics]:
        loss = loss_of(*batch) * weight
        return loss, {"loss": loss}

    if load_batch is None:
        runtime = replace(runtime, fixed_shapes=False)
    run_backward = build_backward(model, compute_loss, runtime)

    def step() -> Metrics:
        batch, losses = next(batches), []
        for rows in batch.tensor_split(math.ceil(len(batch) / (at_once or len(batch)))):
            arguments = load_batch(rows) if load_batch else (rows,)
            losses.append(run_backward(len(rows) / len(batch), *arguments)["loss"])
        optimiser.update()
        return {"loss": torch.stack(losses).sum()}

    def evaluate() -> dict[str, float]:
        if criterion is None:
            return {}
        model.eval()
        with runtime.autocast():
            value = criterion.measure()
        model.train()
        merit = value if criterion.higher_is_better else -value
        if settings.checkpoint == "best" and merit >= best.merit:
            best.merit, best.weights = merit, deepcopy(model.state_dict())
        return {criterion.name: value}

    model.train()
    state: dict[str, Stateful] = dict(model=model, optimiser=optimiser, batches=batches, best=best)
    curves = train(step, steps, per_epoch, state, runtime, evaluate)
    if best.weights:
        model.load_state_dict(best.weights)
    model.eval()
    return curves


def write_curves(path: Path, curves: Curves, model: str, seed: int) -> None:
    rows = (
        {"model": model, "seed": seed, "step": step, "metric": metric, "value": value}
        for step, point in curves.items()
        for metric, value in point.items()
    )
    tables.write(path, tables.CURVES, rows)
