"""Runs a benchmark command at its tiny size."""

import subprocess
import sys
from pathlib import Path

from vqaflow import tables


def run_benchmark(module, results_file, *arguments):
    """Returns the rows of `results_file`, which the command writes."""
    command = [sys.executable, "-m", module, "--tiny", "--output", results_file.parent, *arguments]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    return tables.read(results_file).to_pylist()
