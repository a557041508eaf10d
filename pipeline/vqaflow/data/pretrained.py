"""Fills the caches with what stages load by name, so that they need no network."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download

from vqaflow.data.revisions import read_revision, write_receipt
from vqaflow.errors import reading
from vqaflow.text.resources import nltk_data, spacy_model


def fetch_weights(
    receipt: Path, repository: str, files: list[str], revision: str | None = None
) -> None:
    """Fetches all `files` from one commit: `revision`, or by default the latest."""
    with reading(f"the weights {repository}", ValueError):
        for file in files:
            revision = Path(hf_hub_download(repository, file, revision=revision)).parent.name
    assert revision
    write_receipt(receipt, repository, revision)


def fetch_captioning_model(receipt: Path, repository: str, revision: str | None = None) -> None:
    """Only its loader knows which files it has."""
    from vqaflow.captions.pretrained import load_captioning_model

    fetch_weights(receipt, repository, ["config.json"], revision)
    load_captioning_model(repository, read_revision([receipt]))


def fetch_english(receipt: Path) -> None:
    receipt.write_text(json.dumps([spacy_model().name, nltk_data().name]))
