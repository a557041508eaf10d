"""spaCy's English pipeline."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from vqaflow.text.resources import spacy_model

if TYPE_CHECKING:
    from spacy.language import Language


@functools.cache
def pipeline() -> Language:
    """The tagger and the parser."""
    import spacy

    return spacy.load(spacy_model(), exclude=["senter", "attribute_ruler", "lemmatizer", "ner"])


def penn_tags(sentences: Iterable[list[str]]) -> Iterator[list[str]]:
    """A tag for each of our own tokens, which spaCy would split otherwise."""
    from spacy.tokens import Doc

    # The tagger reads a last word better before a full stop.
    docs = (Doc(pipeline().vocab, [*words, "."]) for words in sentences)
    for doc in pipeline().pipe(docs, batch_size=256, disable=["parser"]):
        yield [token.tag_ for token in doc[:-1]]
