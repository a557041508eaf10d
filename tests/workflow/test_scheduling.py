"""How many jobs start at once on one machine, and what each requests."""

import re

import psutil
import pytest

from fake_gpus import install_nvidia_smi
from scheduling_runs import list_targets, run_snakemake

GPU = "GPU-aaa, 32000, 32000, [N/A]"  # 33,554 MB


@pytest.fixture
def directory(tmp_path, monkeypatch):
    install_nvidia_smi(tmp_path, monkeypatch, GPU)
    (tmp_path / "job.sh").write_text('basename "$2" >"$1"')
    with (tmp_path / "features").open("wb") as file:
        file.truncate(3 * 10**9)  # sparse
    return tmp_path


def run_jobs(directory, prefix, *arguments, **options):
    """Returns how many of six jobs the scheduler starts together, and its output."""
    verbosity = "--quiet", "host", "--scheduler", "greedy"
    output = run_snakemake(directory, *list_targets(prefix, 6), *arguments, *verbosity, **options)
    return int(re.search(r"Execute (\d+) jobs", output)[1]), output


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--cores", 2, "--jobs", 5], 2),
        (["--cores", 8, "--jobs", 3], 3),
        (["--cores", 8, "--jobs", 4, "--set-threads", "cpu=2"], 2),
    ],
)
def test_jobs_does_not_lift_the_core_limit(directory, arguments, expected):
    assert run_jobs(directory, "cpu", *arguments)[0] == expected


@pytest.mark.parametrize(("share", "expected"), [(0.4, 2), (3, 1)])
def test_jobs_does_not_lift_the_memory_limit(directory, share, expected):
    request = f"cpu:mem_mb={int(share * psutil.virtual_memory().total / 1e6)}"
    arguments = "--cores", 8, "--jobs", 8, "--set-resources", request
    assert run_jobs(directory, "cpu", *arguments)[0] == expected


@pytest.mark.parametrize(
    ("prefix", "arguments", "expected_count", "expected_request"),
    [
        ("train", ["--jobs", 64], 3, "gpu_memory_mb=11000"),
        ("predict", [], 4, "gpu_memory_mb=8000"),
        ("train", ["--resources", "gpu=5"], 5, "jobs_per_gpu=5"),
    ],
)
def test_jobs_share_a_gpu(directory, prefix, arguments, expected_count, expected_request):
    job_count, output = run_jobs(directory, prefix, "--cores", 64, *arguments)
    assert job_count == expected_count
    assert expected_request in output


def test_a_failing_driver_gets_one_job(directory, monkeypatch):
    install_nvidia_smi(directory, monkeypatch, "Failed to initialize NVML", exit_code=18)
    assert run_jobs(directory, "train", "--cores", 8, "--jobs", 8)[0] == 1


def test_mps_has_no_gpu_limit(directory):
    assert run_jobs(directory, "train", "--cores", 64, device="mps")[0] == 6
