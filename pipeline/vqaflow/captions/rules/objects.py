"""Object questions: "what" in place of a thing's name."""

from collections.abc import Iterator

from vqaflow.captions.rules.clauses import Clause
from vqaflow.captions.rules.lexicon import SPELLINGS, is_object, words
from vqaflow.captions.rules.phrases import Phrase
from vqaflow.captions.rules.question import Question, join

# Prepositions that read well at the end of a question. "In" is left to the location rule.
STRANDED = words(
    "above against at behind below beside down in_front_of near next_to on on_top_of over under "
    "underneath"
)
NEEDS_PLURAL = ("each other", "one another", "together", "their ", "them", "side by side")
WITH_A_THING = ("play", "cover", "fill", "top", "decorat", "load")
CONSUMING = ("eat", "drink")


def object_questions(clauses: list[Clause]) -> Iterator[Question]:
    for clause in clauses:
        for found in (*_for_subject(clause), *_for_complement(clause)):
            given_away = (SPELLINGS.get(word, word) for word in found.question.split())
            if found.answer not in given_away:
                yield found


def _for_subject(clause: Clause) -> Iterator[Question]:
    if _can_be_asked(clause.subject):
        tail = clause.tail()
        plural = clause.subject.plural and any(cue in tail for cue in NEEDS_PLURAL)
        if clause.verb.after_be or not plural:  # "what walk together" is not English
            question = join("what", clause.verb.statement(plural), tail)
            yield Question("object", question, clause.subject.noun.answer)


def _for_complement(clause: Clause) -> Iterator[Question]:
    """Wh-movement: "a man holds a bat" becomes "what does the man hold"."""
    first = clause.complements[0] if clause.complements else None
    if first is None or first.phrase is None or not _can_be_asked(first.phrase):
        return
    opening = join("what", clause.verb.inverted(clause.subject), first.link)
    verb = clause.verb.text
    if first.direct:
        # Whoever eats a bowl of soup eats the soup.
        noun = first.phrase.last if verb.startswith(CONSUMING) else first.phrase.noun
        yield Question("object", join(opening, clause.tail(1)), noun.answer)
    elif first.link in STRANDED or (first.link == "with" and verb.startswith(WITH_A_THING)):
        yield Question("object", opening, first.phrase.noun.answer)


def _can_be_asked(phrase: Phrase) -> bool:
    """No part of a coordination can be moved out of it (Ren et al.'s A-over-A principle)."""
    return not phrase.coordinated and is_object(phrase.noun.name)
