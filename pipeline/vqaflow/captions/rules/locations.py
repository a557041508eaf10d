"""Location questions: "where" in place of "in" and a place."""

from collections.abc import Iterator

from vqaflow.captions.rules.clauses import HAVE, Clause
from vqaflow.captions.rules.lexicon import is_place, words
from vqaflow.captions.rules.predicates import Complement, Verb
from vqaflow.captions.rules.question import Question, join

WITHIN = ("in", "inside", "inside of", "in the middle of")
PARTICLES = words("up down out around together")
POSITIONS = words("on_the_left on_the_right in_the_middle in_the_center at_the_top at_the_bottom")


def location_questions(clauses: list[Clause]) -> Iterator[Question]:
    for clause in clauses:
        if clause.verb == HAVE:
            continue
        for index, complement in enumerate(clause.complements):
            if complement.phrase and _is_location(complement):
                question = _ask(clause, clause.complements[:index], complement)
                yield Question("location", question, complement.phrase.noun.answer)
                break
            if complement.link == "with" and index > 0:
                break  # what follows may place the companion, not the subject


def _ask(clause: Clause, before: list[Complement], place: Complement) -> str:
    opening = join("where", clause.verb.inverted(clause.subject))
    if not before:
        particle = place.link.partition(" ")[0]
        return join(opening, particle in PARTICLES and particle)
    if len(before) == 1 and clause.verb.text and (before[0].direct or before[0].link == "with"):
        return join(opening, before[0])
    return join("where", Verb().inverted(clause.subject))


def _is_location(complement: Complement) -> bool:
    phrase = complement.phrase
    if phrase is None or phrase.coordinated:
        return False
    within = any(f" {complement.link}".endswith(f" {link}") for link in WITHIN)
    return str(complement) in POSITIONS or (within and is_place(phrase.noun.name))
