"""A caption as simple clauses, each with one subject and one verb."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from vqaflow.captions.rules.lexicon import is_animate, is_clothing, noun_class, words
from vqaflow.captions.rules.phrases import Phrase, read_phrase
from vqaflow.captions.rules.predicates import BE, Complement, Verb, read_complements, read_verb
from vqaflow.captions.rules.question import join

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

HAVE = Verb("have", after_be=False)
OPENERS = words("there this here it these that")
CONNECTIVES = words("and while as whilst , ;")
SPATIAL = words(
    "above across against along alongside among around at atop behind below beneath beside between "
    "by close in inside near next on outside over under underneath"
)
BESIDE = words("to_the_left_of to_the_right_of")
DIRECTIONS = words("down from into off onto out through to together toward towards up")
# "A man putting a pan" is incomplete until it says where.
NEEDS_PLACE = ("put", "plac", "stick", "pok", "lay", "lean", "rest", "dip", "keep", "tilt")


@dataclass(frozen=True)
class Clause:
    subject: Phrase
    verb: Verb
    complements: list[Complement]

    def tail(self, start: int = 0) -> str:
        """The complements from `start` that a question repeats: of the first two, the safe ones."""
        kept = self.complements[:2]
        if len(kept) == 2 and not _can_follow(*kept):
            kept = kept[:1]
        return join(*kept[start:])


def read_clauses(doc: Doc) -> list[Clause]:
    """The clauses at the start of each sentence and after each "and", "while" or "as"."""
    clauses: list[Clause] = []
    subject_end = 0
    for token in doc[:-1]:
        before = doc[token.i - 1]  # for the first word, the closing full stop
        opens = before.tag_ == "."
        if token.i < subject_end or not (opens or before.text in CONNECTIVES):
            continue
        start = token.i + 2 * (token.text in OPENERS and token.nbor().text in BE)
        subject = read_phrase(doc, start, subject=True)
        if subject and (opens or (clauses and _has_own_verb(subject, clauses[-1]))):
            clauses += _about(subject)
            subject_end = subject.span.end
    return clauses


def _has_own_verb(subject: Phrase, previous: Clause) -> bool:
    if previous.verb == HAVE:
        return False  # "a girl with braids and a hat is reading"
    after = subject.span.doc[subject.span.end]
    unread = all(complement.end <= subject.span.start for complement in previous.complements)
    return unread and after.tag_.startswith("VB") and subject.span[0].tag_ in ("DT", "CD")


def _about(subject: Phrase) -> Iterator[Clause]:
    """The clauses in "a cat [on a bed] [licking its paw]"."""
    doc = subject.span.doc
    modifiers = read_complements(doc, subject.span.end)
    if modifiers and modifiers[0].direct:
        return
    yield from _verbless(subject, modifiers)
    at = modifiers[-1].end if modifiers else subject.span.end
    at += doc[at].text == ","
    if not modifiers or _belongs_to_subject(doc[at], subject, modifiers[-1]):
        yield from _with_verbs(subject, at)
    elif modifiers[-1].link == "with" and modifiers[-1].phrase:
        for clause in _with_verbs(modifiers[-1].phrase, at):
            yield from _resolve_it(clause, subject)


def _verbless(subject: Phrase, modifiers: list[Complement]) -> Iterator[Clause]:
    if not modifiers or not modifiers[0].phrase:
        return
    first, *rest = modifiers
    if _is_spatial(first):
        yield Clause(subject, Verb(), modifiers)
    elif first.link == "with" and first.phrase:
        if rest and rest[0].text in ("it", "them"):
            yield from _resolve_it(Clause(first.phrase, Verb(), rest[:1]), subject)
        else:
            rest = []
        # "With" means "has" for a thing's parts and contents, but not for someone's company.
        owned = first.phrase.span[0].tag_ != "PRP$" and not is_animate(first.phrase.noun.name)
        if owned and noun_class(first.phrase.noun.name) not in ("group", "act"):
            yield Clause(subject, HAVE, [replace(first, link=""), *rest[:1]])


def _with_verbs(subject: Phrase, at: int) -> Iterator[Clause]:
    """One clause for each verb in "a man [sitting on a bench] [holding a dog] [and smiling]"."""
    doc = subject.span.doc
    while found := read_verb(doc, at):
        verb, at = found
        complements = read_complements(doc, at)
        clause = Clause(subject, verb, complements)
        if _is_complete(clause):
            yield clause
        at = complements[-1].end if complements else at
        if doc[at].text in ("and", "while"):
            at += 1
            goes_on = all(complement.link != "with" for complement in complements)
        else:
            goes_on = is_animate(subject.noun.name) and doc[at].tag_ == "VBG"
            if goes_on and complements:
                goes_on = _belongs_to_subject(doc[at], subject, complements[-1])
        if not goes_on:
            return


def _is_complete(clause: Clause) -> bool:
    if not clause.complements:
        return False
    if not clause.complements[0].direct:
        return True
    if clause.verb.text.startswith(NEEDS_PLACE):
        return bool(clause.tail(1))
    return bool(clause.verb.text)


def _belongs_to_subject(verb: Token, subject: Phrase, nearest: Complement) -> bool:
    """Whether a verb says what the subject does, though another noun stands between them."""
    if verb.text in ("that", "which", "who"):
        return False
    if verb.tag_ in ("VBZ", "VBP") or nearest.phrase is None:
        return True
    other = nearest.phrase.noun.name
    if is_animate(other):
        return False
    takes_object = any(child.dep_ == "dobj" for child in verb.children)
    if is_animate(subject.noun.name) and verb.tag_ == "VBG":
        return nearest.link != "with" or takes_object or is_clothing(other)
    attached = subject.span.start <= verb.head.i < subject.span.end or verb.dep_ == "ROOT"
    return attached and nearest.link != "with"


def _resolve_it(clause: Clause, owner: Phrase) -> Iterator[Clause]:
    """In "a plate with a cake on it", the cake is on the plate."""
    if not clause.complements or clause.subject.span[0].tag_ == "PRP$":
        return
    first = clause.complements[0]
    if first.text in ("it", "them") and not first.direct:
        yield replace(clause, complements=[replace(first, text=owner.definite, phrase=owner)])


def _is_spatial(complement: Complement) -> bool:
    """Whether it says where: "in a park" does, but "in a hat" and "at night" do not."""
    if complement.link.partition(" ")[0] not in SPATIAL and complement.link not in BESIDE:
        return False
    name = complement.phrase.noun.name if complement.phrase else ""
    worn = complement.link == "in" and is_clothing(name)
    return not worn and noun_class(name) not in ("time", "attribute")


def _can_follow(first: Complement, second: Complement) -> bool:
    """Whether `second` gives a place or direction. "With its mouth [open]" may lack words."""
    if first.phrase and first.phrase.coordinated and first.link:
        return False
    return _is_spatial(second) or second.link.partition(" ")[0] in DIRECTIONS
