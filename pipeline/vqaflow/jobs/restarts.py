"""Makes a job safe to kill and to start again."""

import logging
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import psutil
from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


def end_with_the_workflow() -> None:
    """SIGTERM unwinds the job. It also gets one if the process that started it is killed."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    starter = next(parent for parent in psutil.Process().parents() if parent.name() != "bash")

    def wait() -> None:
        with suppress(psutil.NoSuchProcess):
            while starter.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    Thread(target=wait, daemon=True).start()


@contextmanager
def alone(lock_file: Path) -> Iterator[None]:
    """Waits for any other process that does the same work."""
    lock = FileLock(lock_file)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("waiting for another process that holds %s", lock_file)
        held = lock.acquire()
    with held:
        yield


@contextmanager
def use_checkpoint_directory(job_directory: Path, key: str) -> Iterator[Path]:
    """Yields the subdirectory for `key`. Success removes those of all keys."""
    yield job_directory / key
    shutil.rmtree(job_directory, ignore_errors=True)
