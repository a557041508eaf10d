"""Number questions: "how many" in place of a numeral."""

from collections.abc import Iterator

from vqaflow.captions.rules.clauses import Clause
from vqaflow.captions.rules.inflection import plural
from vqaflow.captions.rules.lexicon import noun_class, singular
from vqaflow.captions.rules.phrases import Noun, read_noun
from vqaflow.captions.rules.question import Question, join

# "Two years" and "three miles" measure; they count nothing in the picture.
UNITS = ("time", "quantity", "")


def number_questions(nouns: list[Noun], clauses: list[Clause]) -> Iterator[Question]:
    for noun in nouns:
        if noun.count is None or noun_class(noun.name) in UNITS:
            continue
        clause = next((c for c in clauses if c.subject.span.start == noun.span.start), None)
        if clause and not clause.subject.coordinated:
            predicate = join(clause.verb.statement(plural=True), clause.tail())
        elif _is_total(noun, nouns):
            predicate = "are there"
        else:
            continue
        yield Question("number", join("how many", _counted(noun), predicate), str(noun.count))


def _counted(noun: Noun) -> str:
    """What is counted, in the plural: "slices of pizza"."""
    doc, head = noun.span.doc, noun.head
    is_plural = head.tag_ == "NNS" or singular(head.text) != head.text
    name = head.text if is_plural else plural(head.text)
    whole = read_noun(doc, head.i + 2) if head.nbor().text == "of" else None
    return join(noun.bare.text.removesuffix(head.text) + name, whole and f"of {whole.span.text}")


def _is_total(noun: Noun, nouns: list[Noun]) -> bool:
    """Whether the numeral counts all there are, as "with one hand" and "two more cars" do not."""
    if len(nouns) > 1 and noun.head.tag_ != "NNS":
        return False
    if any(token.text in ("other", "more") for token in noun.span):
        return False
    return sum(singular(other.name) == singular(noun.name) for other in nouns) == 1
