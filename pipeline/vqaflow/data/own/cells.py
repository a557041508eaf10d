"""Converts the values of cells to text, and parses lists that were serialised as text."""

import ast
import json
import math
import re
import unicodedata
from contextlib import suppress
from typing import Any
from warnings import catch_warnings

MAX_CHARACTERS = 10_000  # in a cell
# The fields that hold an object's text in VQA, Label Studio, Hugging Face and COCO files.
TEXT_FIELDS = ("answer", "path", "text", "choices", "caption")
# Terminal colour sequences, control characters and lone surrogates.
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_QUOTED_START = re.compile(r"""\s*(?:\[[\s{\[(]*|\{\s*|\((?=.*,.*\)\s*$))['"]""", re.DOTALL)
_BRACKETED = re.compile(r"\s*(?:\[(.*)\]|\{.*\})\s*", re.DOTALL)
# In quotes, or up to a comma. NumPy prints no commas between items.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|np\.str_\(.*?['"]\)|[^,\s][^,]*""")
# NumPy's array(['a'], dtype=object), and R's c("a", "b").
_WRAPPED_LIST = re.compile(r"""\s*(?:array\(\[(.*)\](?:,\s*dtype=.+)?|c\((".*"))\)\s*""", re.DOTALL)
_WRAPPED_MAPPING = re.compile(r"\s*(?:Counter|OrderedDict|defaultdict)\(.*[}\]]\)\s*", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.(?:str_|u?int\d+|float\d+)\((.*)\)", re.DOTALL)
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def to_text(value: Any) -> str:
    """On one line, in Unicode NFC. A ValueError's text continues "row 3 has"."""
    match value:
        case str() if len(value) > MAX_CHARACTERS:
            raise ValueError(f"a cell of more than {MAX_CHARACTERS:,} characters")
        case str():
            printable = _UNPRINTABLE.sub(" ", value.replace("\N{ZERO WIDTH SPACE}", ""))
            text = " ".join(unicodedata.normalize("NFC", printable).split())
            return value if text == value else text  # no second copy in memory
        case None:
            return ""
        case float():  # a data frame turns integers into floats, and nulls into NaN
            return "" if math.isnan(value) else f"{value:.15g}"
        case bool():
            return str(value).lower()
        case ValueError():  # a reader's marker for an invalid cell
            raise value
        case dict() | list() | bytes():
            raise ValueError("a cell that is not text")
    return str(value)


def to_texts(value: Any) -> list[str]:
    """The non-empty texts of a scalar, a list or an object."""
    if isinstance(value, list | tuple):
        return [text for item in value for text in to_texts(item)]
    if isinstance(value, dict):
        for field in TEXT_FIELDS:
            if field in value:
                return to_texts(value[field])
    return [text] if (text := to_text(value)) else []


def looks_serialised(value: Any) -> bool:
    return isinstance(value, str) and bool(_BRACKETED.fullmatch(value) or has_quoted_items(value))


def has_quoted_items(text: str) -> bool:
    """Unlike [1, 2] or {x}, text such as ['a', 'b'] is hardly ever a literal answer."""
    is_wrapped = _WRAPPED_LIST.fullmatch(text) or _WRAPPED_MAPPING.fullmatch(text)
    return bool(_QUOTED_START.match(text) or is_wrapped)


def parse_serialised(value: Any) -> Any:
    """Parses a list or object as JSON, Python or NumPy prints it. Other values are unchanged."""
    if not looks_serialised(value):
        return value
    if wrapped := _WRAPPED_LIST.fullmatch(value):
        value = f"[{wrapped[1] or wrapped[2] or ''}]"
    with suppress(ValueError):
        return _DECODER.decode(value)
    if len(value) <= MAX_CHARACTERS:
        with suppress(ValueError, SyntaxError, TypeError), catch_warnings(action="ignore"):
            if re.match(r"\s*(\[\s*[{(\[]|[({])", value):
                parsed = ast.literal_eval(re.sub(r"\}\s+\{", "}, {", value.strip()))
                return sorted(parsed, key=str) if isinstance(parsed, set) else parsed
            if match := _BRACKETED.fullmatch(value):
                items = [_NUMPY_SCALAR.sub(r"\1", item) for item in _ITEM.findall(match[1])]
                return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
    raise ValueError("a malformed list or object. Correct it, or add --list-cells literal")
