"""Runs the workflow in a folder, and collects its jobs' records."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import psutil

from vqaflow import tables
from vqaflow.settings.load import load_settings, merge

ROOT = Path(__file__).parents[2]
UNDER_WAY = re.compile(r"\[(.+?)\] (batches of|steps 0%)")


class Run:
    def __init__(self, folder: Path, cores: int, *layers: dict[str, Any]) -> None:
        self.folder, self.cores, self.config = folder, cores, reduce(merge, layers)
        self.settings = load_settings(self.config, ROOT / "config")
        self.results = Path("results", self.settings.name)

    def __call__(self, *targets: str) -> Iterator[dict[str, Any]]:
        return self._snakemake([self.results / name for name in targets])

    def again(self, *targets: str, stop: str = "") -> Iterator[dict[str, Any]]:
        """Remakes them from the inputs that exist. Jobs that match `stop` end once under way."""
        self.accept_outputs(*targets)
        for name in targets:
            (self.folder / self.results / name).unlink(missing_ok=True)
        return self._snakemake([self.results / name for name in targets], stop)

    def accept_outputs(self, *targets: str) -> None:
        """Records them and the files that they derive from as current, whatever wrote them."""
        command = self._prepare_command([*(self.results / name for name in targets), "--touch"])
        subprocess.run(command, cwd=self.folder, check=True)

    def _prepare_command(self, arguments: list[str | Path]) -> list[str | Path]:
        (self.folder / "config.json").write_text(json.dumps(self.config))
        command = [sys.executable, "-m", "snakemake", *arguments, "--configfile", "config.json"]
        return [*command, "-s", ROOT / "Snakefile", "--cores", str(self.cores), "--keep-going"]

    def _snakemake(self, arguments: list[str | Path], stop: str = "") -> Iterator[dict[str, Any]]:
        command = self._prepare_command(arguments)
        stopped = set()
        with psutil.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr:
                print(line, end="", file=sys.stderr)
                match = UNDER_WAY.match(line)
                if stop and match and re.match(stop, match[1]) and match[1] not in stopped:
                    stopped.add(match[1])
                    _terminate(process, match[1].replace(" ", "-").replace("/", "+"))
        for file in sorted((self.folder / self.results).glob("logs/**/*.json")):
            job = json.loads(file.read_bytes())
            file.unlink()
            if job["finished"] or f"{job['rule']} {job['wildcards']}".strip() in stopped:
                yield job
        if process.returncode and not stopped:
            sys.exit("The workflow failed")

    def copy_predictions(self, experiment: str) -> None:
        """Gives every other row and seed the results of this one, for the tables to digest."""
        models = self.folder / self.results / "vqa"
        real, rows = models / experiment / "seed0", self.settings.rows
        copies = {
            (name, seed): folder
            for name in rows
            for seed in self.settings.seeds_of(name)
            if not ((folder := models / name / f"seed{seed}") / "predictions.parquet").exists()
        }
        for folder in copies.values():
            shutil.copytree(real, folder, copy_function=shutil.copy, dirs_exist_ok=True)
        for file, column in ("curves.parquet", "model"), ("predictions.parquet", "experiment"):
            table = tables.read(real / file)
            for (name, seed), folder in copies.items():
                table = tables.with_column(table, column, [name] * len(table))
                table = tables.with_column(table, "seed", [seed] * len(table))
                tables.write(folder / file, table.schema, table)
        self.accept_outputs(
            *(f"vqa/{name}/seed{seed}/predictions.parquet" for name, seed in copies)
        )


def _terminate(workflow: psutil.Process, job: str) -> None:
    """A job's process is the one that holds its lock."""
    for child in workflow.children(recursive=True):
        if any(Path(file.path).name == job for file in child.open_files()):
            child.terminate()
