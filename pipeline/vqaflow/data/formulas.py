"""Reversible escaping of CSV cells that a spreadsheet would evaluate as a formula."""

import re

# A signed number is no formula. Leading apostrophes match too, so that escaping is injective.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?$)\s*[=+\-@]")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text
