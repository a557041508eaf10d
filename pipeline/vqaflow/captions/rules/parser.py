"""From captions to dependency parses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from vqaflow.text.english import pipeline

if TYPE_CHECKING:
    from spacy.tokens import Doc

# Far more than any caption needs. It bounds the recursion over lists of nouns.
MAX_CHARACTERS = 1000


def parse(captions: Iterable[str]) -> Iterator[Doc]:
    """Each caption in lower case, with Penn tags and dependencies."""
    yield from pipeline().pipe(map(_tidy, captions), batch_size=256)


def _tidy(caption: str) -> str:
    # The tagger takes capitals for names, and reads a last word better before a full stop.
    text = caption[:MAX_CHARACTERS].lower().replace("&", " and ")
    text = " ".join(re.sub(r"[?!]", ". ", text).split())
    return re.sub(r"\bclose[- ]up\b", "closeup", text).rstrip(". ") + " ."
