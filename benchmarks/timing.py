"""Times targets in interleaved rounds, each in its own process, so that none affects another."""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch.profiler import profile

RecordStep = Callable[[int], None]  # to be called after each step, with its number of items
Target = Callable[[RecordStep], None]  # takes steps until its process is killed

MATRIX_PRODUCTS = {"aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm", "aten::conv2d"}


@dataclass(frozen=True)
class Profile:
    flops_per_item: float  # in matrix products
    table: str


@dataclass(frozen=True)
class Schedule:
    round_count: int
    round_seconds: float  # at least, as a round is whole steps
    warm_up_seconds: float  # after the first step, which includes the set-up


class _StepTimer:
    """Runs in a target's process, and blocks it between the requests that it gets."""

    def __init__(self, connection: Connection, schedule: Schedule) -> None:
        self._connection, self._schedule = connection, schedule
        self._profiler: profile | None = None
        self._start_time: float | None = None
        self._item_count, self._seconds = 0, schedule.warm_up_seconds

    def record_step(self, item_count: int) -> None:
        self._start_time = self._start_time or time.perf_counter()
        self._item_count += item_count
        if not self._profiler and time.perf_counter() - self._start_time < self._seconds:
            return
        synchronise_device()
        rate = self._item_count / (time.perf_counter() - self._start_time)
        self._connection.send(self._summarise_profile(self._profiler) if self._profiler else rate)
        self._profiler = profile(with_flops=True) if self._connection.recv() == "profile" else None
        if self._profiler:
            self._profiler.start()
        self._item_count, self._seconds = 0, self._schedule.round_seconds
        self._start_time = time.perf_counter()

    def _summarise_profile(self, profiler: profile) -> Profile:
        profiler.stop()
        order = "self_device_time_total" if torch.cuda.is_initialized() else "self_cpu_time_total"
        products = [e for e in profiler.events() if e.name in MATRIX_PRODUCTS and e.flops]
        # Under autocast a convolution is recorded twice, one within the other.
        flops = sum(e.flops for e in products if not (e.cpu_parent and e.cpu_parent.flops))
        table = profiler.key_averages().table(order, row_limit=40, max_name_column_width=100)
        return Profile(flops / self._item_count, table)


class TargetProcess:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._is_warm = connection, False

    def wait_for_warm_up(self) -> None:
        if not self._is_warm:
            self._connection.recv()
            self._is_warm = True

    def measure_rate(self) -> float:
        """Items a second, in one round."""
        return self._request("time")

    def profile_step(self) -> Profile:
        return self._request("profile")

    def _request(self, name: str) -> Any:
        self.wait_for_warm_up()
        self._connection.send(name)
        return self._connection.recv()


@contextmanager
def start_target(target: Target, schedule: Schedule) -> Iterator[TargetProcess]:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.workloads"])
    connection, child_connection = context.Pipe()
    process = context.Process(target=_run_target, args=(target, child_connection, schedule))
    process.start()
    child_connection.close()
    try:
        yield TargetProcess(connection)
    finally:
        process.kill()
        process.join()


def _run_target(target: Target, connection: Connection, schedule: Schedule) -> None:
    target(_StepTimer(connection, schedule).record_step)


def run_interleaved(
    processes: Mapping[str, TargetProcess], round_count: int
) -> dict[str, list[float]]:
    """Each target's rate in each round."""
    for process in processes.values():
        process.wait_for_warm_up()
    rounds = [
        [process.measure_rate() for process in processes.values()] for _ in range(round_count)
    ]
    return dict(zip(processes, map(list, zip(*rounds, strict=True)), strict=True))


def synchronise_device() -> None:
    if torch.cuda.is_initialized() or torch.mps.is_available():
        torch.accelerator.synchronize()


def measure_peak_flops(device: torch.device, dtype: torch.dtype, side: int) -> float:
    """The most floating-point operations a second that a product of square matrices reaches."""
    left, right, product = torch.randn(3, side, side, device=device, dtype=dtype)
    times = []
    for _ in range(10):
        synchronise_device()
        start_time = time.perf_counter()
        torch.mm(left, right, out=product)
        synchronise_device()
        times.append(time.perf_counter() - start_time)
    return 2 * side**3 / min(times)
