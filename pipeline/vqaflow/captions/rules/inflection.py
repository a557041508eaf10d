"""English endings."""

import re

IRREGULAR_PLURALS = {
    "child": "children",
    "deer": "deer",
    "fish": "fish",
    "foot": "feet",
    "person": "people",
    "sheep": "sheep",
}


def plural(noun: str) -> str:
    if noun.endswith("man") and noun != "human":
        return noun.removesuffix("man") + "men"
    if noun.endswith(("lf", "af", "ife")):
        return re.sub("fe?$", "ves", noun)
    return IRREGULAR_PLURALS.get(noun) or _add_s(noun)


def third_person(verb: str) -> str:
    return {"have": "has", "do": "does", "go": "goes"}.get(verb) or _add_s(verb)


def _add_s(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
