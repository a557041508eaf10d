"""Wording that questions and descriptions share."""

import re


def fill(template: str, **words: str) -> str:
    """Fill in a template, then mend its articles and the plurals written as "{shape}s"."""
    text = template.format(**words).replace("crosss", "crosses")
    return re.sub(r"\b([Aa]) (?=[aeiou])", r"\1n ", text)
