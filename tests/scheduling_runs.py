"""Runs tests/workflow/scheduling.smk with the project's profiles."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


@contextmanager
def start_snakemake(directory, *arguments, profile="default", device="auto", version="1"):
    """Each job runs `directory`/job.sh with its output, its conda environment and `version`."""
    command = [sys.executable, "-m", "snakemake", *map(str, arguments)]
    command += ["--snakefile", ROOT / "tests/workflow/scheduling.smk"]
    command += ["--workflow-profile", ROOT / "profiles" / profile]
    command += ["--config", f"device={device}", f"version={version}"]
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_success(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0, output
    return output


def run_snakemake(directory, *arguments, **options):
    with start_snakemake(directory, *arguments, **options) as process:
        return wait_for_success(process)


def list_targets(prefix, count):
    return [f"results/{prefix}{index}" for index in range(count)]
