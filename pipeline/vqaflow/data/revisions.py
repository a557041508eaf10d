"""The hub revisions that a run has recorded, each in a receipt file."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path


def write_receipt(receipt: Path, repository: str, revision: str) -> None:
    receipt.write_text(json.dumps({"repository": repository, "revision": revision}))


def read_revision(receipts: Sequence[Path]) -> str | None:
    """`receipts` has one file for a hub model, and is empty for local weights."""
    return json.loads(receipts[0].read_bytes())["revision"] if receipts else None


def recover_revision(receipts: Iterable[Path]) -> str | None:
    """The revision in the first of `receipts` that is neither missing nor corrupt."""
    for receipt in receipts:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return read_revision([receipt])
    return None
