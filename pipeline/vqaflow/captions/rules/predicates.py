"""Verbs, and the objects and prepositional phrases that follow them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vqaflow.captions.rules.inflection import third_person
from vqaflow.captions.rules.lexicon import needs_article, verb_stem, words
from vqaflow.captions.rules.phrases import Phrase, read_noun, read_phrase
from vqaflow.captions.rules.question import join

if TYPE_CHECKING:
    from spacy.tokens import Doc

BE = words("is are was were 's")
HAVE = words("has have had")
SUBORDINATORS = words("as while that because if so although since whilst where when than like of")
PRONOUNS = words("it them him her each_other one_another itself himself herself")
CONTINUATIONS = words("NN NNS JJ VB FW HYPH POS SYM")
LINK_ADJECTIVES = words("next close full high low upside")
# "On top of" and "in the middle of" act as single prepositions.
PARTS = words("top front side middle back edge end center corner bottom inside base left right")
# Without an auxiliary, "a bus parked" is passive but "a man walked" is not.
ACTIVE_PASTS = words("sat stood ran flew rode lay went came walked looked waited jumped smiled")
# Verbs with no progressive: "a box containing pens" contains them.
STATES = words("consist contain depict feature include overlook resemble")


@dataclass(frozen=True)
class Verb:
    """A verb after "be" ("sitting", "being fed", or nothing), or else a simple present."""

    text: str = ""
    after_be: bool = True

    def statement(self, plural: bool) -> str:
        """The verb as it follows its subject."""
        if self.after_be:
            return join("are" if plural else "is", self.text)
        stem, _, rest = self.text.partition(" ")
        return join(stem if plural else third_person(stem), rest)

    def inverted(self, subject: Phrase) -> str:
        """The subject and verb in the order of a question, with "do" where one is needed."""
        forms = ("is", "are") if self.after_be else ("does", "do")
        return join(forms[subject.plural], subject.definite, self.text)


@dataclass(frozen=True)
class Complement:
    """An object or a prepositional phrase. `phrase` is None for a pronoun or a lone adverb."""

    link: str  # the particles, adverbs and prepositions before the noun
    text: str
    end: int
    phrase: Phrase | None = None
    direct: bool = False

    def __str__(self) -> str:
        return join(self.link, self.text)


def read_verb(doc: Doc, start: int) -> tuple[Verb, int] | None:
    """The verb group at `start`, and where it ends."""
    at = start + (doc[start].text in ("that", "who", "which"))
    perfect = doc[at].text in HAVE and doc[at].nbor().text == "been"
    has_be = perfect or doc[at].text in BE
    first = at = at + has_be + perfect
    while doc[at].tag_ == "RB" or doc[at].text in ("being", "all", "both"):
        at += 1
    word, tag = doc[at].text, doc[at].tag_
    if not tag.startswith("VB") or (has_be and read_noun(doc, at) and tag != "VBG"):
        return (Verb(), first) if has_be else None
    if not verb_stem(word) or verb_stem(word) == "be":
        return None
    end = _skip_infinitive(doc, at + 1)
    active = word in ACTIVE_PASTS or doc[at + 1].tag_ in ("DT", "CD", "PRP$")
    if tag == "VBG" and verb_stem(word) in STATES:
        return Verb(verb_stem(word), after_be=False), at + 1
    if tag == "VBG" or (tag in ("VBN", "VBD") and (has_be or not active)):
        lead = [token.text for token in doc[first:at] if token.text == "being"]
        return Verb(join(*lead, doc[at:end].text)), end
    if has_be or doc[at + 1].tag_ == "VBN" or (tag in ("VBN", "VBD") and word[-2:] != "ed"):
        return None
    return Verb(join(verb_stem(word), doc[at + 1 : end].text), after_be=False), end


def _skip_infinitive(doc: Doc, start: int) -> int:
    """Past "to catch" in "trying to catch", and "ready to hit" in "getting ready to hit"."""
    at = start + (doc[start].text == "ready")
    return at + 2 if doc[at].text == "to" and doc[at + 1].tag_ == "VB" else start


def read_complements(doc: Doc, start: int) -> list[Complement]:
    """The run of complements at `start`, up to the first thing that opens another clause."""
    complements: list[Complement] = []
    while complement := _read_complement(doc, start):
        if complement.direct and complements:
            return complements[:-1]  # "giving a dog a bone" cannot be cut after the dog
        complements.append(complement)
        start = complement.end
    return complements


def _read_complement(doc: Doc, start: int) -> Complement | None:
    at = _skip_link(doc, start)
    link = doc[start:at]
    for length in (2, 1):
        pronoun = doc[at : at + length].text
        if pronoun in PRONOUNS and not (pronoun == "her" and read_noun(doc, at)):
            return Complement(link.text, pronoun, at + length)
    if phrase := read_phrase(doc, at):
        direct = not link or (link.text == "up" and link[0].dep_ == "prt")
        whole = direct or link.text.endswith(("with", "between"))
        text = str(phrase) if whole else _landmark(phrase)
        complement = Complement(link.text, text, phrase.span.end, phrase, direct)
        return None if _is_cut_short(phrase) else complement
    if link and link[-1].tag_ in ("RB", "RP") and doc[at].tag_ in (".", ",", "CC"):
        return Complement(link.text, "", at)
    return None


def _landmark(phrase: Phrase) -> str:
    """The phrase up to any "and", which may start a new subject, with "the" if it lacks one."""
    text = phrase.span.doc[phrase.span.start : phrase.last.span.end].text
    noun = phrase.noun
    bare = noun.bare.start == phrase.span.start and not noun.plural
    return f"the {text}" if bare and needs_article(noun.name) else text


def _is_cut_short(phrase: Phrase) -> bool:
    """Whether the next word shows that the phrase goes on, in a way that could not be read."""
    after = phrase.span.doc[phrase.span.end]
    if after.text in LINK_ADJECTIVES:
        return False
    return after.text == "of" or after.tag_ in CONTINUATIONS


def _skip_link(doc: Doc, start: int) -> int:
    at = start
    while True:
        token = doc[at]
        if token.text == "of" and at > start:
            return at + 1
        if token.text in SUBORDINATORS or token.dep_ == "mark":
            return at
        if token.text in LINK_ADJECTIVES and doc[at + 1].tag_ in ("IN", "TO", "RB", "RP"):
            at += 1
        elif token.tag_ == "RB" and doc[at + 1].tag_ in ("JJ", "VBN"):
            return at
        elif token.tag_ in ("IN", "TO", "RP", "RB"):
            at += 1
            part = at + (doc[at].text == "the")
            if doc[part].text in PARTS and doc[part + 1].text == "of":
                return part + 2
        else:
            return at
