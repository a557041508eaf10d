"""Color questions: "what is the color of the" and a noun that has exactly one color."""

from collections.abc import Iterator

from vqaflow.captions.rules.lexicon import COLORS, SPELLINGS, noun_class, singular, words
from vqaflow.captions.rules.phrases import Noun
from vqaflow.captions.rules.predicates import BE
from vqaflow.captions.rules.question import Question

# Shades that are never answers, but make "tan and white" two colors.
SHADES = COLORS | words("beige cream gold golden maroon navy silver tan teal turquoise")
# Before these, "orange" is the fruit.
OF_THE_FRUIT = words("juice slice tree peel wedge half segment grove")
COLORLESS = words("color colour one photo photograph picture image") | SHADES - {"orange"}


def color_questions(nouns: list[Noun]) -> Iterator[Question]:
    for noun in nouns:
        # Of a person, "black" and "white" are no colors.
        if noun_class(noun.name) == "person" or singular(noun.name) in COLORLESS:
            continue
        if found := _before(noun) or _after(noun):
            color, thing = found
            question = f"what is the color of the {thing}"
            yield Question("color", question, SPELLINGS.get(color, color))


def _before(noun: Noun) -> tuple[str, str] | None:
    """The color and the thing in "a big red fire truck"."""
    doc, modifiers = noun.span.doc, noun.span[:-1]
    shades = [token for token in modifiers if token.text in SHADES]
    if len(shades) != 1 or shades[0].text not in COLORS:
        return None
    color, rest = shades[0], doc[shades[0].i + 1 : noun.span.end]
    if color.text == "orange" and singular(rest[0].text) in OF_THE_FRUIT:
        return None
    # The color is something else's in "a red-haired girl" and in "a black dog's bowl".
    if rest[0].tag_ in ("HYPH", "CC") or any(token.tag_ == "POS" for token in rest):
        return None
    if rest[0].text.endswith("ed") and noun_class(rest[0].text[:-2].rstrip("e")) == "body":
        return None
    joined = doc[max(color.i - 2, 0) : color.i]
    if len(joined) == 2 and joined[1].text in ("and", ",", "/") and joined[0].text in SHADES:
        return None
    while len(rest) > 1 and (rest[0].tag_ in (",", "CC") or rest[0].text == "colored"):
        rest = rest[1:]
    return color.text, rest.text


def _after(noun: Noun) -> tuple[str, str] | None:
    """The color and the thing in "the truck is red"."""
    verb = noun.head.nbor()
    if verb.text not in BE or noun.head.dep_ != "nsubj":
        return None
    color = verb.nbor()
    if color.text in COLORS and color.nbor().tag_ in (".", "IN"):
        return color.text, noun.bare.text
    return None
