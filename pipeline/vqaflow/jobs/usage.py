"""A job's record: what it asked for, what it used, and with which packages."""

import json
import logging
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil

from vqaflow.atomic import replacing

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAMPLES = 0.1


def private_megabytes() -> int:
    """Without mapped files, whose pages jobs share and the system can take back."""
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) // 10**6


@contextmanager
def recorded(file: Path, job: Mapping[str, Any]) -> Iterator[None]:
    """Writes `job` as JSON with its use, also where it fails. `job` has the `mem_mb` it may use."""
    began, ended, finished, peak = time.monotonic(), Event(), False, 0

    def sample() -> None:
        nonlocal peak
        while not ended.wait(SECONDS_BETWEEN_SAMPLES):
            peak = max(peak, private_megabytes())

    Thread(target=sample, daemon=True).start()
    try:
        yield
        finished = True
    finally:
        ended.set()
        peak = max(peak, private_megabytes())
        if peak > job["mem_mb"]:
            log.warning("used %d MB, but asked for %d: see --set-resources", peak, job["mem_mb"])
        use = dict(finished=finished, seconds=round(time.monotonic() - began, 1), peak_mb=peak)
        # A full disk must not hide the job's own error.
        with suppress(OSError), replacing(file) as draft:
            draft.write_text(json.dumps({**job, **use, "packages": _imported()}, indent=1))


def _imported() -> dict[str, str]:
    outside = sorted(
        n for n in list(sys.modules) if "." not in n and n not in sys.stdlib_module_names
    )
    versions = {
        name: getattr(sys.modules[name], "__dict__", {}).get("__version__") for name in outside
    }
    return {name: str(version) for name, version in versions.items() if version}
