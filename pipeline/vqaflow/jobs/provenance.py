"""What a run was made from."""

import json
import platform
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from vqaflow import tables
from vqaflow.data.members import hash_path
from vqaflow.jobs.records import RecordStore
from vqaflow.progress import progress

FORMAT = 1


def checksum_inputs(files: list[Path], inputs: Path, known: dict[str, str]) -> None:
    """`known` has further checksums, such as those of downloads, which may be deleted since."""
    rows = [{"file": name, "sha256": checksum} for name, checksum in known.items()]
    rows += [{"file": str(file), "sha256": hash_path(file)} for file in progress(files, "inputs")]
    tables.write(inputs, tables.INPUTS, rows)


def record_run(inputs: Path, weights: list[Path], record: Path, settings: dict[str, Any]) -> None:
    content = {
        "format": FORMAT,
        "seeds": settings["seeds"],
        "inputs": tables.read(inputs).to_pylist(),
        "weights": [json.loads(file.read_bytes()) for file in weights],
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": dict(sorted((package.name, package.version) for package in distributions())),
        "settings": settings,
    }
    record.write_text(json.dumps(content, indent=2) + "\n")


def read_packed_experiments(store: RecordStore) -> set[str]:
    """The entries of models/ that the run wrote, as opposed to copies that the user made."""
    names = {Path(key).name for key in store.read_producers() if key.startswith("models/")}
    with suppress(OSError, ValueError, LookupError):  # a stored run can lack job records
        settings = json.loads((store.run_directory / "run.json").read_bytes())["settings"]
        names |= {*settings["experiments"], *settings["models"]}
    return names & {path.name for path in store.run_directory.glob("models/*")}
