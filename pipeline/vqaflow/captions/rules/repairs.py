"""Tags that spaCy gets wrong in captions, which often lack the finite verb it expects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vqaflow.captions.rules.lexicon import (
    COLORS,
    is_animate,
    is_object,
    mostly_noun,
    verb_stem,
    words,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

SINGULAR_DETERMINERS = words("a an one another this each")
QUANTIFIERS = words("few couple dozen lot bunch")


def repair_tags(doc: Doc) -> None:
    """Correct the tags in place. Every caption ends in a full stop, so each word has a next."""
    doc[-1].tag_ = "."
    for token in doc:
        if token.tag_.startswith("NNP"):
            token.tag_ = token.tag_.replace("P", "")
    for token in doc[1:-1]:
        token.tag_ = _tag(token, token.nbor(-1), token.nbor())


def _tag(token: Token, before: Token, after: Token) -> str:
    word, tag = token.text, token.tag_
    if word in ("left", "right", "remote") and after.tag_ in (".", "IN") and before.tag_ == "DT":
        return "NN"
    if tag == "JJR" and before.tag_ == "NN" and after.tag_ != "NN" and is_object(word):
        return "NN"  # "a hand drier"
    if word in COLORS and after.tag_.startswith(("NN", "JJ")):
        return "JJ"
    if tag in ("VB", "VBP", "VBZ") and _is_noun(token, before):
        return "NNS" if tag == "VBZ" else "NN"
    if tag == "NNS" and before.tag_ == "NN" and verb_stem(word) and _opens_singular(before):
        return "VBZ"  # "a giraffe stands"
    if tag == "NN" and word.endswith("ing") and before.tag_.startswith("NN") and verb_stem(word):
        return "VBG" if is_animate(before.text) or not is_object(word) else tag  # "a man surfing"
    return tag


def _is_noun(verb: Token, before: Token) -> bool:
    if before.tag_ in ("JJ", "PRP$", "CD") or before.text in ("a", "an", "the"):
        return before.text != "one" and (mostly_noun(verb.text) or is_object(verb.text))
    if before.tag_ != "NN":
        return False
    if verb.tag_ == "VBZ":  # "two teddy bears"
        return mostly_noun(verb.text) and is_object(verb.text) and not _opens_singular(before)
    return is_object(verb.text) and not is_animate(before.text)  # "a teddy bear"


def _opens_singular(noun: Token) -> bool:
    """Whether the words that lead up to the noun begin with "a" or its like."""
    for token in reversed(list(noun.doc[: noun.i + 1])):
        if token.text in QUANTIFIERS or not token.tag_.startswith(("NN", "JJ", "HYPH")):
            return token.text in SINGULAR_DETERMINERS
    return False
