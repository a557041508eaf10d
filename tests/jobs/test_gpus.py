import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fake_gpus import install_nvidia_smi
from vqaflow.jobs import gpus
from vqaflow.jobs.gpus import Gpu, has_nvidia_gpu, list_gpus, reserve_gpu, select_gpu

# 20,000 MiB are 20,971 MB, and 10,000 MiB are 10,485 MB.
LARGE = "GPU-aaa, 20000, 20000, [N/A]"
SMALL = "GPU-bbb, 10000, 10000, Disabled"


@pytest.fixture
def install(tmp_path, monkeypatch):
    return partial(install_nvidia_smi, tmp_path, monkeypatch)


@pytest.fixture
def start_job(tmp_path):
    def start_job(stack, **resources):
        """Returns the job's GPU and reservation, and restores the environment for the next job."""
        stack.enter_context(reserve_gpu(tmp_path / "locks", resources))
        names = "CUDA_VISIBLE_DEVICES", "VQAFLOW_GPU_MEMORY_MB"
        return tuple(os.environ.pop(name, None) for name in names)

    return start_job


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [Gpu("GPU-aaa", 20971, 20971), Gpu("GPU-bbb", 10485, 10485)]),
        ({"CUDA_VISIBLE_DEVICES": ""}, []),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, []),
        ({"CUDA_VISIBLE_DEVICES": "GPU-b"}, [Gpu("GPU-b", 10485, 10485)]),
        ({"CUDA_VISIBLE_DEVICES": "MIG-c"}, [Gpu("MIG-c")]),
        ({"CUDA_VISIBLE_DEVICES": "1"}, [Gpu("1")]),  # CUDA's order of two models is unknown
        (
            {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"},
            [Gpu("1", 10485, 10485)],
        ),
    ],
)
def test_visible_gpus_are_listed_with_their_memory(install, variables, expected):
    install(LARGE, SMALL)
    os.environ.update(variables)
    assert list_gpus() == expected
    assert has_nvidia_gpu() == bool(expected)


@pytest.mark.parametrize("row", ["GPU-a, [N/A], [N/A], [N/A]", "GPU-a, 81559, 81559, Enabled"])
def test_memory_is_unknown_if_it_is_unified_or_partitioned(install, row):
    install(row)
    assert list_gpus() == [Gpu("GPU-a")]


@pytest.mark.parametrize(
    ("message", "exit_code", "expected"),
    [
        ("No devices were found", 6, False),
        ("NVIDIA-SMI has failed because it could not communicate with the driver", 9, False),
        ("Failed to initialize NVML: Driver/library version mismatch", 18, True),
        ("Unable to determine the device handle for GPU0: Unknown Error", 255, True),
    ],
)
def test_a_failing_driver_counts_as_a_gpu(install, message, exit_code, expected):
    install(message, exit_code=exit_code)
    assert has_nvidia_gpu() == expected


def test_without_nvidia_smi_there_is_no_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert not has_nvidia_gpu()


def test_a_failing_driver_stays_visible_to_the_job(install, start_job):
    install("Failed to initialize NVML", exit_code=18)
    with ExitStack() as stack:
        assert start_job(stack, jobs_per_gpu=1) == (None, None)


def test_jobs_share_gpus_by_memory_and_wait_when_none_has_enough(install, start_job, monkeypatch):
    install(LARGE, SMALL)
    with ExitStack() as running, ExitStack() as finishing:
        assert start_job(running, gpu_memory_mb=8000) == ("GPU-aaa", "8000")
        assert start_job(finishing, gpu_memory_mb=8000) == ("GPU-bbb", "8000")
        assert start_job(running, gpu_memory_mb=8000) == ("GPU-aaa", "8000")
        monkeypatch.setattr(gpus, "time", SimpleNamespace(sleep=lambda _: finishing.close()))
        assert start_job(running, gpu_memory_mb=15000) == ("GPU-bbb", "10485")


def test_memory_of_other_programs_is_excluded_and_that_of_jobs_is_not(install, start_job):
    install("GPU-aaa, 80000, 20000, [N/A]")
    with ExitStack() as stack:
        assert start_job(stack, gpu_memory_mb=30000) == ("GPU-aaa", "20971")
    with ExitStack() as stack:
        start_job(stack, gpu_memory_mb=10000)
        install("GPU-aaa, 80000, 11000, [N/A]")
        assert start_job(stack, gpu_memory_mb=10900) == ("GPU-aaa", "10900")


def test_a_fixed_job_count_splits_gpus_evenly(install, start_job):
    install(LARGE, SMALL)
    with ExitStack() as stack:
        assigned = [start_job(stack, jobs_per_gpu=4) for _ in range(8)]
    assert sorted(assigned) == 4 * [("GPU-aaa", "5242")] + 4 * [("GPU-bbb", "2621")]


def test_a_cluster_job_keeps_its_allocation(install, start_job):
    install(LARGE, SMALL)
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    with ExitStack() as stack:
        assert start_job(stack, gpu=1) == ("1", None)


def test_a_killed_job_frees_its_reservation(install, start_job, tmp_path, monkeypatch):
    install(LARGE, SMALL)
    program = (
        "import os, pathlib, sys; from vqaflow.jobs.gpus import reserve_gpu\n"
        "with reserve_gpu(pathlib.Path(sys.argv[1]), {'gpu_memory_mb': 20000}):\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "locks"]).returncode == -9
    with ExitStack() as stack:
        assert start_job(stack, gpu_memory_mb=20000) == ("GPU-aaa", "20000")


@given(
    st.lists(st.integers(1, 80), min_size=1, max_size=4), st.lists(st.integers(1, 99), max_size=20)
)
def test_a_gpu_is_never_overcommitted_and_no_job_waits_while_one_has_room(sizes, requests):
    cards = [Gpu(str(index), size, size) for index, size in enumerate(sizes)]
    active, unreserved = [], list(sizes)
    for request in requests:
        if reservation := select_gpu(cards, active, request, jobs_per_gpu=0):
            index = int(reservation.identifier)
            assert reservation.memory_mb == (
                request if max(unreserved) >= request else sizes[index]
            )
            unreserved[index] -= reservation.memory_mb
            active.append(reservation)
        else:
            assert all(
                left < min(request, size) for left, size in zip(unreserved, sizes, strict=True)
            )
    assert min(unreserved) >= 0
