"""Splits text into tokens, and joins them again.

Stored models name their tokeniser, so a tokeniser's output must never change. Add one instead.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

from vqaflow.settings.sections import Tokeniser

# Answers such as "10:30", "t-shirt" and "don't" stay whole; a possessive "'s" stands alone.
_WORD_TEMPLATE = r"(?<=\w)'s\b|{part}(?:(?:-|'(?!s\b)|(?<=\d)[:./,](?=\d)){part})*"
_WORD = re.compile(_WORD_TEMPLATE.format(part=r"\w+"))

# Sentence punctuation and quotation marks, which `symbols` drops too.
_IGNORED = ".,;?'\"`\xab\xbb\xbf\u2018\u201c\u201e\u3001\u3002"
_VARIANTS = str.maketrans(
    dict.fromkeys("\u2010\u2012\u2013\N{MINUS SIGN}", "-")
    | {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{RIGHT DOUBLE QUOTATION MARK}": '"'}
    | {"\N{FRACTION SLASH}": "/"}
)
# NFKC would join these to a preceding number: 10^5 to "105", and 1 1/2 to "11/2".
_SUPERSCRIPT = re.compile("[\xb2\xb3\xb9\u2070\u2074-\u207b]+")
_FRACTION = re.compile("[\xbc-\xbe\u2150-\u215e]")
# Apostrophes after a number or a single letter are primes, as in 5', 5" and f'(x).
_PRIMES = re.compile(r"(?:(?<=\d)|(?<=\b\w))'+(?!\w)|(?<=\d)\"")
_OUTER_SYMBOLS = re.compile(r"^(?:[^\w\s'] )+|(?: [^\w\s'])+$")
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # spelling, in Persian and Sinhala
_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
# Scripts that put no spaces between words. Each character, with its combining marks, is a token.
_UNSPACED = (
    "\u0e00-\u0eff\u1780-\u17ff"  # Thai, Lao, Khmer
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f"  # Myanmar
    "\u1950-\u19df\u1a20-\u1aaf\uaa80-\uaadf"  # Tai scripts
    "\u1b00-\u1b7f\ua980-\ua9df\ua000-\ua48f"  # Balinese, Javanese, Yi
    "\u3040-\u312f\u31f0-\u31ff"  # kana, Bopomofo
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
_UNSPACED_GAP = re.compile(f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")


def tokenise(text: str, tokeniser: Tokeniser = "words") -> list[str]:
    return _TOKENISERS[tokeniser](text)


def detokenise(tokens: Iterable[str], tokeniser: Tokeniser = "words") -> str:
    """Leading and trailing symbols take no space, which restores answers such as "-5" and "b+"."""
    text = " ".join(tokens).replace(" 's", "'s")
    if tokeniser == "symbols":
        text = _UNSPACED_GAP.sub("", text)
    return _OUTER_SYMBOLS.sub(lambda symbols: symbols[0].replace(" ", ""), text)


def _split_words(text: str) -> list[str]:
    """The papers' tokens, without any punctuation or symbol between words."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return _WORD.findall(plain.lower())


def _split_words_and_symbols(text: str) -> list[str]:
    """Each sign, operator, bracket or other symbol is a token as well."""
    if not text.isprintable():
        text = "".join(" " if _is_invisible(character) else character for character in text)
    text = _VARIATION_SELECTORS.sub("", text)
    text = _FRACTION.sub(r" \g<0> ", _SUPERSCRIPT.sub(r"^\g<0>", text))
    text = unicodedata.normalize("NFKC", text).translate(_VARIANTS).lower()
    text = _PRIMES.sub(lambda primes: "\N{PRIME}" * len(primes[0].replace('"', "''")), text)
    return [token for token in _compile_symbol_pattern().findall(text) if token.strip(_JOINERS)]


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in _JOINERS


@cache
def _compile_symbol_pattern() -> re.Pattern[str]:
    """Words include combining marks, such as the vowel signs of Indic scripts: `\\w` omits them."""
    characters = map(chr, range(0x20000))
    marks = "".join(c for c in characters if unicodedata.category(c).startswith("M"))
    mark = rf"(?=[^\x00-\x7f])[{marks}{_JOINERS}]"  # the lookahead skips the class for ASCII
    letter = rf"[^\W{_UNSPACED}]"
    word = _WORD_TEMPLATE.format(part=rf"{letter}+(?:{mark}{letter}*)*")
    return re.compile(rf"{word}|(?<!{letter})(?<!\.)\.\d+|[^\s{_IGNORED}](?:{mark})*")


_TOKENISERS: dict[Tokeniser, Callable[[str], list[str]]] = {
    "words": _split_words,
    "symbols": _split_words_and_symbols,
}
