"""Detects questions that are not in English, the language of the pretrained word vectors."""

import random
from collections.abc import Sequence

from vqaflow.text.tokens import tokenise

_SAMPLE_SIZE = 2000
_MIN_FOREIGN_SHARE = 0.25
_MIN_WORD_COUNT = 3  # shorter questions, such as "Modality?", have no function words
_LAST_LATIN_LETTER = "\N{LATIN SMALL LETTER Y WITH STROKE}"
# Without words that are frequent in other languages, such as "a", "in", "do", "on" and "was".
_ENGLISH_WORDS = """what which where when who whose why how is are were does did can could would
    should have the this that these those there it they you any many of and with from than or"""
_ENGLISH = frozenset(_ENGLISH_WORDS.split())
# Dutch and Afrikaans share "is" and "of" with English.
_DUTCH = frozenset(["wat", "het", "een", "er", "dit", "deze", "daar", "hoeveel", "welke", "waar"])


def describe_unknown_language(questions: Sequence[str]) -> str | None:
    """A message if at least a quarter of a sample of `questions` is not English."""
    sample = random.Random(0).sample(questions, min(len(questions), _SAMPLE_SIZE))
    foreign = list(filter(_is_foreign, sample))
    if not foreign or (share := len(foreign) / len(sample)) < _MIN_FOREIGN_SHARE:
        return None
    return (
        f'Language: {share:.0%} of the questions do not look like English, such as "{foreign[0]}". '
        "The model does not know other languages: its word vectors are English, so it learns "
        "each word from your labels alone. To supply vectors, set text.vectors to a GloVe file."
    )


def _is_foreign(question: str) -> bool:
    words = [token for token in tokenise(question, "symbols") if token[0].isalpha()]
    if not _ENGLISH.isdisjoint(words):
        return not _DUTCH.isdisjoint(words)
    return len(words) >= _MIN_WORD_COUNT or not all(map(_is_latin, words))


def _is_latin(word: str) -> bool:
    return word[0] <= _LAST_LATIN_LETTER
