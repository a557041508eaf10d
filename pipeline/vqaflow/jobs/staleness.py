"""Decides from a job's record, and never from timestamps, whether its outputs are current."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from vqaflow.data.members import hash_path
from vqaflow.errors import InputError
from vqaflow.jobs.records import Record, RecordStore, hash_json

ChecksumGetter = Callable[[str, Path], str | None]  # of a file's key and path


def get_file_key(file: str | Path, run_directory: Path) -> str:
    """An absolute path is its own key."""
    return str(file) if Path(file).is_absolute() else os.path.relpath(file, run_directory)


@dataclass(frozen=True)
class JobSpec:
    """What a job computes. The scheduler and the job's own process derive equal ones."""

    store: RecordStore
    code: str
    settings: str
    inputs: dict[str, Path]  # by file key
    outputs: dict[str, Path]
    log: str

    @classmethod
    def from_job(cls, job: Any, workflow_directory: Path) -> Self:
        """`job` has Snakemake's `input`, `output`, `log` and `params.stage`."""
        stage = job.params.stage
        run_directory, workflow_directory = Path(stage["run"]), workflow_directory.resolve()

        def get_key(file: str) -> str:
            """The workflow's own files have keys without the installation path."""
            if Path(file).is_absolute() and Path(file).resolve().is_relative_to(workflow_directory):
                return f"workflow/{Path(file).resolve().relative_to(workflow_directory)}"
            return get_file_key(file, run_directory)

        def index_files(files: Iterable[str]) -> dict[str, Path]:
            return {get_key(str(file)): Path(file) for file in files}

        arguments = {
            name: [get_key(str(file)) for file in ([files] if isinstance(files, str) else files)]
            for name, files in sorted([*job.input.items(), *job.output.items()])
        }
        parameters = [stage["run"], stage["settings"], job.params.get("contents"), arguments]
        return cls(
            RecordStore(run_directory),
            stage["code"],
            hash_json(parameters),
            index_files([*job.input, *stage["sources"]]),
            index_files(job.output),
            get_key(str(job.log[0])),
        )

    @property
    def first_output(self) -> str:
        return next(iter(self.outputs))

    def read_record(self) -> Record | None:
        return self.store.read_record(self.first_output)

    def compare_definition(self, record: Record) -> str | None:
        """What differs between this job and `record`, apart from the content of files."""
        if record.code != self.code:
            return "code changed"
        if record.settings != self.settings:
            return "settings or source data changed"
        if ({*record.inputs}, {*record.outputs}) != ({*self.inputs}, {*self.outputs}):
            return "list of files changed"
        return None

    def find_change(self, get_checksum: ChecksumGetter) -> str | None:
        """Why the job is stale, or None if it is current."""
        if (record := self.read_record()) is None:
            return "no record"
        if change := self.compare_definition(record):
            return change
        checksums = record.inputs | record.outputs
        for key, path in (self.inputs | self.outputs).items():
            if get_checksum(key, path) != checksums[key]:
                return f"{path} changed"
        return None

    def hash_inputs(self) -> dict[str, str]:
        return _hash_files(self.inputs)

    def get_checkpoint_key(self, input_checksums: dict[str, str]) -> str:
        return hash_json([self.code, self.settings, sorted(input_checksums.items())])[:16]

    def restore_outputs(self, input_checksums: dict[str, str]) -> bool:
        """Reuses the outputs of an earlier execution with the same code, settings and inputs."""
        record = self.read_record()
        return (
            record is not None
            and self.compare_definition(record) is None
            and record.inputs == input_checksums
            and self.store.restore_outputs(record)
        )

    def verify_inputs(self, input_checksums: dict[str, str]) -> None:
        for key, path in self.inputs.items():
            if not path.exists() or hash_path(path) != input_checksums[key]:
                raise InputError(f"{path} changed while a job read it. Run the workflow again.")

    def record_outputs(self, input_checksums: dict[str, str]) -> None:
        outputs = _hash_files(self.outputs)
        self.store.write_record(
            Record(self.code, self.settings, input_checksums, outputs, self.log)
        )
        self.store.delete_superseded([*outputs, self.log])

    def accept_outputs(self, get_checksum: ChecksumGetter) -> None:
        """Records the existing outputs as current, unless one is missing."""
        inputs = {key: found for key, p in self.inputs.items() if (found := get_checksum(key, p))}
        if len(inputs) == len(self.inputs) and all(map(Path.exists, self.outputs.values())):
            self.record_outputs(inputs)


class ChecksumSnapshot:
    """Hashes each file of a run once.

    A deleted output keeps its recorded checksum, so deleting an archive or an intermediate file
    leaves the results derived from it current.
    """

    def __init__(self, store: RecordStore) -> None:
        self._producers = store.read_producers()
        self._checksums: dict[str, str | None] = {}

    def get_checksum(self, key: str, path: Path) -> str | None:
        if key not in self._checksums:
            recorded = self._producers[key].outputs[key] if key in self._producers else None
            self._checksums[key] = hash_path(path) if path.exists() else recorded
        return self._checksums[key]


def reject_foreign_outputs(store: RecordStore, specs: Iterable[JobSpec]) -> None:
    """Supersedes results that a job of an earlier invocation, or a changing input, has affected.

    Raises InputError if there are any.
    """
    outputs, invalid = list[str](), list[str]()
    for spec in specs:
        present = [key for key, path in spec.outputs.items() if path.exists()]
        outputs += present
        if (record := spec.read_record()) and spec.compare_definition(record):
            invalid += present
    store.supersede_outputs(invalid)
    store.supersede_consumers(conflicts := store.find_conflicts(outputs))
    if changed := invalid or conflicts:
        raise InputError(
            f"{os.path.normpath(store.run_directory / changed[0])} was changed during this run, "
            "by an edit or by a job of an earlier run. Run the workflow again."
        )


def _hash_files(files: Mapping[str, Path]) -> dict[str, str]:
    return {key: hash_path(path) for key, path in files.items()}
