"""Assigns a machine's GPUs to the jobs that run on it, by memory and without initialising CUDA."""

import json
import logging
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import count, filterfalse
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)

# A job's GPU memory without the feature store: CUDA context, weights, optimiser and activations.
WORKING_SET_MB = 8000
MEMORY_VARIABLE = "VQAFLOW_GPU_MEMORY_MB"  # the job's reservation; unset means the whole GPU
DEVICES_VARIABLE = "CUDA_VISIBLE_DEVICES"
NO_GPU_EXIT_CODES = (6, 9, 12)  # of nvidia-smi: no device, no loaded driver, no NVML library
QUERY_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 1.0


@dataclass(frozen=True)
class Gpu:
    """Memory is 0 where nvidia-smi does not report it, as for a MIG instance."""

    identifier: str  # its entry in CUDA_VISIBLE_DEVICES; empty if the driver fails
    total_mb: int = 0
    free_mb: int = 0


@dataclass(frozen=True)
class Reservation:
    identifier: str
    memory_mb: int
    capacity_mb: int  # the GPU's memory that other programs leave to the workflow's jobs


def list_gpus() -> list[Gpu]:
    """Lists the visible GPUs.

    A failing driver counts as one GPU, so that one job at a time reports its error.
    """
    if (visible := os.environ.get(DEVICES_VARIABLE)) is None:
        return _query_nvidia_smi()
    identifiers = [name for name in map(str.strip, visible.split(",")) if name not in ("", "-1")]
    installed = _query_nvidia_smi() if identifiers else []
    return [_resolve_identifier(identifier, installed) for identifier in identifiers]


def has_nvidia_gpu() -> bool:
    """Whether the driver reports a GPU or fails, and CUDA_VISIBLE_DEVICES does not hide all."""
    return bool(list_gpus() and _query_nvidia_smi())


def _query_nvidia_smi() -> list[Gpu]:
    """Lists the installed GPUs, in PCI bus order."""
    if not shutil.which("nvidia-smi"):
        return []
    fields = "uuid,memory.total,memory.free,mig.mode.current"
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, timeout=QUERY_TIMEOUT_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return [Gpu("")]
    if result.returncode:
        return [] if result.returncode in NO_GPU_EXIT_CODES else [Gpu("")]
    return [_parse_gpu(row) for row in result.stdout.splitlines() if row.startswith("GPU-")]


def _parse_gpu(row: str) -> Gpu:
    uuid, total_mib, free_mib, mig_mode = map(str.strip, row.split(","))
    if mig_mode == "Enabled" or not (total_mib.isdigit() and free_mib.isdigit()):
        return Gpu(uuid)
    return Gpu(uuid, int(total_mib) * 2**20 // 10**6, int(free_mib) * 2**20 // 10**6)


def _resolve_identifier(identifier: str, installed: Sequence[Gpu]) -> Gpu:
    """Finds the memory of an entry of CUDA_VISIBLE_DEVICES: an index, or a prefix of a UUID."""
    # By default CUDA sorts by speed, which equals the bus order only among GPUs of one model.
    in_bus_order = (
        os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
        or len({gpu.total_mb for gpu in installed}) == 1
    )
    for index, gpu in enumerate(installed):
        if gpu.identifier.startswith(identifier) or (in_bus_order and identifier == str(index)):
            return Gpu(identifier, gpu.total_mb, gpu.free_mb)
    return Gpu(identifier)


def select_gpu(
    gpus: Sequence[Gpu], active: Sequence[Reservation], request_mb: int, jobs_per_gpu: int
) -> Reservation | None:
    """Returns a reservation on the least loaded GPU with enough memory, or None if there is none.

    A request above a GPU's capacity takes all of it. A nonzero `jobs_per_gpu` overrides
    `request_mb`: each job gets an equal share of a GPU, and is never refused.
    """
    candidates = []
    for gpu in gpus:
        others = [other for other in active if other.identifier == gpu.identifier]
        # free_mb excludes what the active jobs have allocated, so their earlier readings count.
        capacity_mb = max([gpu.free_mb, *(other.capacity_mb for other in others)])
        unreserved_mb = capacity_mb - sum(other.memory_mb for other in others)
        memory_mb = capacity_mb // jobs_per_gpu if jobs_per_gpu else min(request_mb, capacity_mb)
        if jobs_per_gpu or not others or 0 < memory_mb <= unreserved_mb:
            is_capped = not jobs_per_gpu and memory_mb < request_mb
            rank = (is_capped, len(others), -unreserved_mb)
            candidates.append((rank, Reservation(gpu.identifier, memory_mb, capacity_mb)))
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


@contextmanager
def reserve_gpu(lock_directory: Path, resources: Mapping[str, Any]) -> Iterator[None]:
    """Waits for a GPU with enough memory, then exports its identifier and the reserved memory.

    `resources` has the job's `gpu_memory_mb` and `jobs_per_gpu`. A cluster's job has neither,
    and keeps the GPU that it was allocated.
    """
    request_mb, jobs_per_gpu = resources.get("gpu_memory_mb", 0), resources.get("jobs_per_gpu", 0)
    with ExitStack() as stack:
        if request_mb or jobs_per_gpu:
            attempt = partial(_try_reserve, lock_directory, request_mb, jobs_per_gpu, stack)
            if not (reservation := attempt()):
                log.info("waiting for a GPU with %d MB of unreserved memory", request_mb)
            while not reservation:
                time.sleep(POLL_INTERVAL_SECONDS)
                reservation = attempt()
            if reservation.identifier:
                os.environ[DEVICES_VARIABLE] = reservation.identifier
            if reservation.memory_mb:
                os.environ[MEMORY_VARIABLE] = str(reservation.memory_mb)
        yield


def _try_reserve(
    directory: Path, request_mb: int, jobs_per_gpu: int, stack: ExitStack
) -> Reservation | None:
    """Stores a reservation in a numbered slot, whose lock is held until `stack` closes.

    The system releases the lock of a killed job, which frees its memory for others.
    """
    gpus = list_gpus() or [Gpu("")]  # the job itself reports a GPU that has disappeared
    with FileLock(directory / "slots.lock"):
        active = []
        for file in sorted(directory.glob("*.json")):
            try:
                with FileLock(file.with_suffix(".lock"), blocking=False):
                    file.unlink()
            except Timeout:
                active.append(Reservation(**json.loads(file.read_bytes())))
        if reservation := select_gpu(gpus, active, request_mb, jobs_per_gpu):
            file = next(filterfalse(Path.exists, (directory / f"{n}.json" for n in count())))
            file.write_text(json.dumps(asdict(reservation)))
            stack.enter_context(FileLock(file.with_suffix(".lock")))
        return reservation
