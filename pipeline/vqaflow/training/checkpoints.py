"""Saves a training now and then, and on SIGTERM, so that it can go on from there."""

import logging
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import torch

from vqaflow.atomic import replacing

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 15
SHARE_OF_TIME = 0.02  # at most, spent on saving


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> object: ...


class Checkpoint:
    """The state of some `parts` and of torch's random numbers. Without a file it keeps nothing."""

    def __init__(self, file: Path | None, parts: Mapping[str, Stateful]) -> None:
        self.file, self.parts = file, {**parts, "random": _RandomNumbers()}
        self._next = time.monotonic() + SECONDS_BETWEEN_SAVES
        self._terminated = False

    def restore(self) -> bool:
        if not (self.file and self.file.exists()):
            return False
        saved = torch.load(self.file, "cpu", weights_only=True)
        for name, part in self.parts.items():
            part.load_state_dict(saved[name])
        return True

    @property
    def due(self) -> bool:
        return self._terminated or time.monotonic() >= self._next

    def save(self) -> None:
        began = time.monotonic()
        if self.file:
            # Through a Python file, a full disk is an OSError.
            with replacing(self.file) as draft, draft.open("wb") as file:
                torch.save({name: part.state_dict() for name, part in self.parts.items()}, file)
        if self._terminated:
            log.info("stopped by SIGTERM, with a checkpoint")
            sys.exit(128 + signal.SIGTERM)
        now = time.monotonic()
        self._next = now + max(SECONDS_BETWEEN_SAVES, (now - began) / SHARE_OF_TIME)

    @contextmanager
    def awaiting_sigterm(self) -> Iterator[None]:
        """SIGTERM then makes a save due, and the process ends after that."""

        def note(*_: object) -> None:
            self._terminated = True

        if not self.file:
            yield
            return
        before = signal.signal(signal.SIGTERM, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, before)


class _RandomNumbers:
    def state_dict(self) -> dict[str, Any]:
        on_gpu = torch.cuda.is_initialized()
        return {
            "cpu": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state() if on_gpu else None,
        }

    def load_state_dict(self, state: dict[str, Any], /) -> None:
        torch.set_rng_state(state["cpu"])
        if state["cuda"] is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(state["cuda"])
