"""Job records: the code, settings and input content that produced each output of a run."""

import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vqaflow.atomic import replacing
from vqaflow.data.members import hash_path
from vqaflow.errors import InputError


@dataclass(frozen=True)
class Record:
    """`inputs` and `outputs` map file keys to checksums. The first output identifies the job."""

    code: str
    settings: str
    inputs: dict[str, str]
    outputs: dict[str, str]
    log: str


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


class RecordStore:
    """The records of one run directory, and its superseded outputs.

    A file's key is its path relative to the run directory, so a run can be moved.
    """

    def __init__(self, run_directory: Path) -> None:
        self.run_directory = run_directory
        self.records_directory = run_directory / "records"
        self.superseded_directory = run_directory / ".superseded"

    def read_record(self, first_output: str) -> Record | None:
        """None if the record is missing or corrupt."""
        with suppress(OSError, ValueError, TypeError):
            return Record(**json.loads(self._get_record_file(first_output).read_bytes()))
        return None

    def read_producers(self) -> dict[str, Record]:
        """The record of every output."""
        files = sorted(self.records_directory.rglob("*.json"))
        keys = (file.relative_to(self.records_directory).with_suffix("") for file in files)
        records = filter(None, (self.read_record(key.as_posix()) for key in keys))
        return {output: record for record in records for output in record.outputs}

    def write_record(self, record: Record) -> None:
        with replacing(self._get_record_file(next(iter(record.outputs)))) as draft:
            draft.write_text(json.dumps(asdict(record), indent=1))

    def delete_record(self, first_output: str) -> None:
        self._get_record_file(first_output).unlink(missing_ok=True)

    def supersede_outputs(self, outputs: Iterable[str]) -> None:
        """Moves `outputs`, and all that was derived from them, to `superseded_directory`."""
        producers = self.read_producers()
        for key in _find_reachable(outputs, _index_consumers(producers)):
            # A link to a download stays: its job verifies the archive and links it again.
            if not (self.run_directory / key).is_symlink():
                _move(*self.get_locations(key))
            if key in producers:
                _move(*self.get_locations(producers[key].log))

    def supersede_consumers(self, inputs: Iterable[str]) -> None:
        """Like `supersede_outputs`, but `inputs` stay, since they can be the user's files."""
        consumers = _index_consumers(self.read_producers())
        self.supersede_outputs(output for key in inputs for output in consumers[key])

    def get_locations(self, key: str) -> tuple[Path, Path]:
        """Where an output is while it is current, and while it is superseded."""
        return self.run_directory / key, self.superseded_directory / key

    def restore_outputs(self, record: Record) -> bool:
        """Puts the recorded outputs in place, and returns False if any is missing or modified."""
        sources = {}
        for key, checksum in record.outputs.items():
            candidates = self.get_locations(key)
            intact = (path for path in candidates if path.exists() and hash_path(path) == checksum)
            if (source := next(intact, None)) is None:
                return False
            sources[key] = source
        for key, source in (sources | {record.log: self.superseded_directory / record.log}).items():
            if source != self.run_directory / key:
                _move(source, self.run_directory / key)
        return True

    def delete_superseded(self, keys: Iterable[str] = (".",)) -> None:
        for key in keys:
            _delete(self.superseded_directory / key)

    def find_conflicts(self, outputs: Iterable[str]) -> list[str]:
        """The files of which `outputs` were derived from more than one version."""
        producers, versions = self.read_producers(), defaultdict[str, set[str]](set)
        inputs = {output: record.inputs for output, record in producers.items()}
        for key in _find_reachable(outputs, inputs) & producers.keys():
            record = producers[key]
            for file, checksum in [(key, record.outputs[key]), *record.inputs.items()]:
                versions[file].add(checksum)
        return sorted(file for file, checksums in versions.items() if len(checksums) > 1)

    def verify_outputs(self, outputs: list[str]) -> None:
        """Raises InputError unless those that have records are unmodified and consistent."""
        producers = self.read_producers()
        modified = [
            key
            for key in outputs
            if key in producers
            and hash_path(self.run_directory / key) != producers[key].outputs[key]
        ]
        if modified:
            problem = f"{self.run_directory / modified[0]} was modified after its job wrote it"
        elif conflicts := self.find_conflicts(outputs):
            problem = f"{self.run_directory} mixes results from two versions of {conflicts[0]}"
        else:
            return
        raise InputError(f"{problem}. Run the workflow again to rebuild it.")

    def _get_record_file(self, first_output: str) -> Path:
        return self.records_directory / f"{first_output}.json"


def _index_consumers(producers: Mapping[str, Record]) -> dict[str, list[str]]:
    consumers = defaultdict[str, list[str]](list)
    for output, record in producers.items():
        for key in record.inputs:
            consumers[key].append(output)
    return consumers


def _find_reachable(roots: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    """`roots`, and every key that `edges` leads to from them."""
    reached, pending = set[str](), list(roots)
    while pending:
        if (key := pending.pop()) not in reached:
            reached.add(key)
            pending += edges.get(key, ())
    return reached


def _move(source: Path, target: Path) -> None:
    if source.exists():
        _delete(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)  # the user can link a subdirectory to another file system


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
