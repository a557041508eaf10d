"""Progress as log lines, which stay readable when jobs run side by side or on a cluster."""

import logging
import time
from collections.abc import Callable, Collection, Iterator

from tqdm import tqdm

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10
_FORMAT = "{desc} {percentage:.0f}% {n_fmt}/{total_fmt} [{elapsed}<{remaining}]{postfix}"


class Meter:
    """Logs how far work has got, with `note()`, now and then and at the end."""

    def __init__(
        self, what: str, total: int, before: int = 0, note: Callable[[], str] = str
    ) -> None:
        self.what, self.total, self.before, self.note = what, total, before, note
        self.start = self.shown = time.monotonic()

    def show(self, done: int) -> None:
        now = time.monotonic()
        if now - self.shown >= SECONDS_BETWEEN_LINES or done == self.total:
            self.shown = now
            log.info(
                tqdm.format_meter(
                    done,
                    self.total,
                    now - self.start,
                    prefix=self.what,
                    bar_format=_FORMAT,
                    postfix=self.note(),
                    initial=self.before,
                )
            )


def progress[T](items: Collection[T], what: str) -> Iterator[T]:
    meter = Meter(what, len(items))
    for done, item in enumerate(items, 1):
        yield item
        meter.show(done)


def in_batches(count: int, size: int, what: str) -> Iterator[slice]:
    """Slices that cover `count` items, with progress."""
    return (slice(start, start + size) for start in progress(range(0, count, size), what))
