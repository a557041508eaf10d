"""Noun phrases, from a single noun with its modifiers to lists of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vqaflow.captions.rules.lexicon import SPELLINGS, is_animate, noun_class, singular, words

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

NUMBER_WORDS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
NUMERALS = {
    word: value
    for value, name in enumerate(NUMBER_WORDS.split(), start=1)
    for word in (name, str(value))
}
DETERMINERS = words("several many few some various multiple numerous other couple")
MODIFIER_LINKS = words("amod compound nmod npadvmod")

# In "a herd of cows", "a slice of cake" and "a photo of a dog", the second noun is the one meant.
MEASURES = words(
    "array assortment body bouquet bunch closeup collection couple crowd display family flock "
    "group half herd image kind line lot number pack pair patch photo photograph picture piece "
    "pile portion row scene selection set shot slice sort stack team trio type variety view"
)

# Compounds whose last word alone would be a wrong answer.
FIXED_NAMES = words(
    "hot_dog hot_dogs ice_cream remote_control remote_controls parking_lot parking_meter "
    "parking_meters traffic_light traffic_lights stop_light french_fries chili_dog corn_dog"
)


@dataclass(frozen=True)
class Noun:
    """A noun and the words before it that belong to it: "two old fire trucks"."""

    span: Span

    @property
    def head(self) -> Token:
        return self.span[-1]

    @property
    def name(self) -> str:
        pair = self.span[-2:].text
        return pair if pair in FIXED_NAMES else self.head.text

    @property
    def answer(self) -> str:
        return SPELLINGS.get(self.name, self.name)

    @property
    def bare(self) -> Span:
        """The span without its determiners and numeral."""
        start = 0
        for token in self.span[:-1]:
            if token.tag_ not in ("DT", "PDT", "PRP$", "CD") and token.text not in DETERMINERS:
                break
            start += 1
        return self.span[start:]

    @property
    def count(self) -> int | None:
        """The numeral that counts the noun, which "a two story house" does not have."""
        lead = self.span.doc[self.span.start : self.bare.start]
        numerals = [token.text for token in lead if token.tag_ == "CD"]
        if len(numerals) != 1 or lead[0].text in ("a", "an") or self.bare[0].tag_ == "HYPH":
            return None
        return NUMERALS.get(numerals[0])

    @property
    def plural(self) -> bool:
        return self.head.tag_ == "NNS" or (self.count or 0) > 1


@dataclass(frozen=True)
class Phrase:
    """Nouns joined by "of" and "and". `noun` is the first that is more than a measure."""

    span: Span
    noun: Noun
    last: Noun
    coordinated: bool = False

    def __str__(self) -> str:
        return self.span.text

    @property
    def plural(self) -> bool:
        return self.coordinated or self.noun.plural

    @property
    def definite(self) -> str:
        """The phrase as a question refers to it: "a herd of brown cows" is "the brown cows"."""
        first, *rest = self.span.doc[self.noun.bare.start : self.span.end].text.split(" and ")
        for article in ("a ", "an "):
            rest = [f"the {p.removeprefix(article)}" if p.startswith(article) else p for p in rest]
        return "the " + " and ".join([first, *rest])


def read_nouns(doc: Doc) -> list[Noun]:
    """Every noun of the caption, in order."""
    nouns, at = [], 0
    while at < len(doc):
        if noun := read_noun(doc, at):
            nouns.append(noun)
        at = noun.span.end if noun else at + 1
    return nouns


def read_noun(doc: Doc, start: int) -> Noun | None:
    """The noun whose first word is at `start`."""
    found = None
    for token in doc[start:-1]:
        after = token.nbor()
        if token.tag_.startswith("NN") and after.tag_ not in ("HYPH", "POS"):
            found = Noun(doc[start : token.i + 1])
            goes_on = token.dep_ in MODIFIER_LINKS and token.head.i > token.i
            goes_on = goes_on or _links_nouns(after)
            if not goes_on and (token.tag_ == "NNS" or not after.tag_.startswith("NN")):
                break
        elif not _is_modifier(token, start):
            break
    return found


def _is_modifier(token: Token, start: int) -> bool:
    tag, after = token.tag_, token.nbor()
    before = token.nbor(-1).tag_ if token.i > start else ""
    if tag in ("DT", "PDT", "PRP$", "CD"):
        return token.text != "no" and not before.startswith("NN")
    if "HYPH" in (tag, before, after.tag_) or tag.startswith(("NN", "JJ", "POS")):
        return bool(before) or tag not in ("HYPH", "POS")
    if tag == "VBG" and before.startswith("NN"):
        # "A wood burning stove" is one thing, but "a street holding umbrellas" is not.
        single = after.tag_ == "NN" and not is_animate(token.nbor(-1).text)
        return single and token.dep_ in MODIFIER_LINKS
    if tag in ("VBG", "VBN", "VBD"):
        leads = before in ("DT", "PRP$", "CD", "JJ") or (bool(before) and _links_nouns(token))
        return leads or token.dep_ in MODIFIER_LINKS
    if tag in ("CC", ","):
        return before in ("JJ", "VBN", ",") and after.tag_ in ("JJ", "VBN", "NN", "CC")
    return tag == "RB" and bool(before) and after.tag_ in ("JJ", "VBN")


def _links_nouns(token: Token) -> bool:
    """Whether it is the participle in "a snow covered hill" or "a horse drawn cart"."""
    if token.tag_ not in ("VBN", "VBD") or token.nbor(-1).tag_ != "NN":
        return False
    after = token.nbor()
    return after.tag_.startswith("NN") or (after.tag_ == "JJ" and after.dep_ == "amod")


def read_phrase(doc: Doc, start: int, *, subject: bool = False) -> Phrase | None:
    """The phrase whose first word is at `start`."""
    noun = last = read_noun(doc, start)
    if noun is None or last is None:
        return None
    while doc[last.span.end].text == "of" and (inner := read_noun(doc, last.span.end + 1)):
        if noun is last and _is_measure(noun.name):
            noun = inner
        last = inner
    end = last.span.end
    rest = _read_conjuncts(doc, end, subject)
    return Phrase(doc[start : rest.span.end if rest else end], noun, last, bool(rest))


def _is_measure(noun: str) -> bool:
    return singular(noun) in MEASURES or noun_class(noun) == "quantity"


def _read_conjuncts(doc: Doc, start: int, subject: bool) -> Phrase | None:
    at = start + (doc[start].text == ",")
    closes = doc[at].text in ("and", "or")
    if at == start and not closes:
        return None
    rest = read_phrase(doc, at + closes, subject=subject)
    if rest is None:
        return None
    # In "a cat on a bed and a dog lying on a rug", the dog starts a clause of its own.
    starts_clause = doc[rest.span.end].tag_.startswith("VB") and rest.span[0].tag_ in ("DT", "CD")
    return None if starts_clause and not subject else rest
