"""A gradient step's clipping, update and schedule."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

Schedule = Callable[[int], float]  # a step's multiple of the learning rate
WARMUP = 0.05  # the share of a cosine schedule
NOAM_WARMUP = 10_000  # steps


class Optimiser:
    def __init__(
        self,
        model: nn.Module,
        learning_rate: float,
        clip: float | None,
        kind: str = "adam",
        schedule: Schedule = lambda _: 1.0,
        beta2: float = 0.999,
    ) -> None:
        self.parameters = [p for p in model.parameters() if p.requires_grad]
        self.clip = clip
        self.optimiser = (
            torch.optim.Adam(self.parameters, learning_rate, (0.9, beta2), fused=True)
            if kind == "adam"
            else torch.optim.Adamax(self.parameters, learning_rate, (0.9, beta2))
        )
        self.scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimiser, schedule)

    def update(self) -> None:
        if self.clip:
            nn.utils.clip_grad_norm_(self.parameters, self.clip)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.scheduler.step()

    def state_dict(self) -> dict[str, Any]:
        return {"optimiser": self.optimiser.state_dict(), "schedule": self.scheduler.state_dict()}

    def load_state_dict(self, state: dict[str, Any], /) -> None:
        self.optimiser.load_state_dict(state["optimiser"])
        self.scheduler.load_state_dict(state["schedule"])


def schedule_of(name: str, epochs: int, steps_per_epoch: int) -> Schedule:
    steps = epochs * steps_per_epoch

    def step_down(step: int) -> float:
        """As in Chen et al. (2017)."""
        return 0.8 ** (step // (3 * steps_per_epoch))

    def cosine(step: int) -> float:
        return min(1, (step + 1) / (WARMUP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

    def noam(step: int) -> float:
        return min((step + 1) / NOAM_WARMUP, (NOAM_WARMUP / (step + 1)) ** 0.5)

    def up_and_down(decay: float) -> Schedule:
        """Up by quarters for four epochs, and down every two epochs after the tenth."""

        def multiple(step: int) -> float:
            epoch = step // steps_per_epoch + 1
            return min(epoch / 4, 1) * decay ** max(0, (epoch - 9) // 2)

        return multiple

    return {
        "constant": lambda _: 1.0,
        "step": step_down,
        "cosine": cosine,
        "noam": noam,
        "mcan": up_and_down(0.2),
        "ban": up_and_down(0.25),
    }[name]
