"""When two answers are the same: as VQA's evaluator has it (GT-Vision-Lab/VQA, 2021), or nearly
to the letter."""

import re
from collections.abc import Callable
from functools import lru_cache

Key = Callable[[str], str]  # answers with one key are the same answer

# Apostrophes, colons and signs such as $, % and & are not punctuation to the evaluator.
_PUNCTUATION = re.compile(r'[;/\[\]"{}()=+\\_\-><@`,?!]')
_DIGIT_GROUPS = re.compile(r"[0-9],[0-9]")
_PERIOD = re.compile(r"\.(?![0-9])")
# The evaluator passes re.UNICODE, which is 32, as the number of periods to remove.
_MOST_PERIODS = 32

# NFKC would also equate a superscript with its digit.
_FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ARTICLES = {"a", "an", "the"}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_DIGITS = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split())}

# The contractions that the evaluator repairs, as the stems that take each ending. Its entries
# for "I" never match, since it has lowered the case by then.
_STEMS = {
    "n't": "ai are ca could did does do had has have is might must need ought sha should was were"
    " wo would",
    "n't've": "could had might should would",
    "'d": "he how it someone something there they where who you",
    "'d've": "he it she somebody someone something there they we who y'all you",
    "'ll": "how it somebody someone something they what who why y'all you",
    "'re": "there they what why you",
    "'s": "he how somebody someone that there what when where who why",
    "'ve": "could might must not should they we what where who would you",
    "": "ma'am o'clock 'ow's'at 'twas y'all",
}
_CONTRACTIONS = [stem + ending for ending, stems in _STEMS.items() for stem in stems.split()]
# A contraction is repaired where it lacks exactly one apostrophe.
_REPAIRS = {
    word[:position] + word[position + 1 :]: word
    for word in _CONTRACTIONS
    for position, character in enumerate(word)
    if character == "'"
} | {"somebody'd": "somebodyd"}  # The evaluator has this one the wrong way round.

_RESPELLINGS = _DIGITS | {"none": "0"} | _REPAIRS


def tidy(answer: str) -> str:
    """Turn tabs and newlines into spaces and strip the ends."""
    return answer.replace("\n", " ").replace("\t", " ").strip()


@lru_cache(maxsize=2**18)
def normalise(answer: str) -> str:
    """Lower the case, drop punctuation and articles, use digits to ten, repair contractions."""
    words = _strip_punctuation(tidy(answer)).lower().split()
    return " ".join([_RESPELLINGS.get(word, word) for word in words if word not in _ARTICLES])


@lru_cache(maxsize=2**18)
def literal(answer: str) -> str:
    """Ignores case, full-width forms, spacing, a last full stop and spelt-out numbers to ten.

    The evaluator also equates "B+" with "B-", "<5" with ">5", and "None" with "0".
    """
    words = answer.translate(_FULL_WIDTH_TO_ASCII).casefold().rstrip(". ").split()
    return " ".join(_DIGITS.get(word, word) for word in words)


KEYS: dict[str, Key] = {"official": normalise, "literal": literal}


def _strip_punctuation(text: str) -> str:
    """Replace each mark with a space, or with nothing if the text has it next to a space.

    A comma between digits has every mark replaced with nothing. A period stays before a digit.
    """

    def replacement(match: re.Match[str]) -> str:
        mark = match.group()
        return "" if f"{mark} " in text or f" {mark}" in text else " "

    unmarked = _PUNCTUATION.sub("" if _DIGIT_GROUPS.search(text) else replacement, text)
    return _PERIOD.sub("", unmarked, count=_MOST_PERIODS)
