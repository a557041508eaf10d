"""Matches the headings of a table to roles such as image, question and answer."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from vqaflow.settings.sections import TableSettings

Role = Literal[
    "image",
    "question",
    "answer",
    "caption",
    "question_id",
    "group",
    "split",
    "choices",
    "choice_key",
    "conversation",
]
MULTI_VALUE_ROLES = ("answer", "caption")

# Patterns for a normalised heading, in order of preference.
_IMAGE = "(image|img|picture|pic|photo)"
_IDENTIFIER = "(id|uid|instanceuid|number|no|code)"
_GROUP_UNITS = (
    *("subject", "person", "group", "case", "study", "exam", "series"),
    *("lesion", "slide", "video", "sequence", "scene", "(document|doc)"),
)
_PATTERNS: dict[Role, tuple[str, ...]] = {
    "image": (
        f"{_IMAGE}(path|file|filename|name)",
        f"{_IMAGE}s?",
        "file(name|path)?|path",
        f"{_IMAGE}id",
        f"{_IMAGE}number",
        f"{_IMAGE}(url|localname)",
    ),
    "question": (r"questions?(text)?\d*", "query", "prompt", r"q\d*"),
    "answer": (
        "(correct|gt|true)answers?|groundtruth",  # beside it, other answers are choices
        r"answers?(text)?\d*|q(uestion)?\d+answers?",
        *("multiplechoiceanswer", r"ans\d*", "labels?", "response", r"a\d*"),
    ),
    "caption": (r"captions?\d*", "description", "text"),
    "question_id": ("questionid|qid",),
    # Coarser units first. Without a suffix, "subject" or "group" is usually a question's topic.
    "group": (
        f"(patient|participant){_IDENTIFIER}",
        "(patient|participant)(name)?",
        *(f"{unit}{_IDENTIFIER}" for unit in _GROUP_UNITS),
    ),
    "split": ("(data|dataset|traintest)?split(name)?", "subset|set|partition"),
    "choices": (
        "(multiple|answer)?(choices|options)|candidates|(candidate|possible)answers",
        r"(choice|option|opt)(\d+|[a-j])",
    ),
    "choice_key": (
        "(correct|right|gold)(choice|option|answer)?(idx|index|key|letter|number|no)"
        "|(answer|label|choice|option)(idx|index|key|letter)"
        "|correct(choice|option)?|answerlabel",
    ),
    "conversation": ("conversations?|messages|texts|dialog(ue)?",),
}


@dataclass(frozen=True)
class ColumnMatcher:
    """With `is_lenient`, the default headings apply where those in `settings` are absent."""

    settings: TableSettings
    required: Sequence[Role]
    is_lenient: bool = False

    def get_configured(self, role: Role) -> list[str]:
        return [name for name in self._get_setting(role) if name]

    def find(self, role: Role, headings: Sequence[str]) -> list[str]:
        if "" in self._get_setting(role):  # disabled
            return []
        if names := self.get_configured(role):
            # In a table without a header, the name 2 means "column 2".
            aliases = [{normalise_heading(n), f"column{n}"} for n in names]
            found = [[h for h in headings if normalise_heading(h) in a] for a in aliases]
            if all(found):
                return [heading for group in found for heading in group]
            if not self.is_lenient:
                return []
        return find_default_columns(role, headings)

    def find_all(self, headings: Sequence[str]) -> set[str]:
        """The headings that any role or layout could read."""
        found = {heading for role in get_args(Role) for heading in self.find(role, headings)}
        return found.union(*(match_headings(p, headings) for p in (r"[a-j]", r"answers?\w?|label")))

    def _get_setting(self, role: Role) -> Sequence[str | None]:
        if role == "answer":
            return self.settings.answer_columns
        return [getattr(self.settings, f"{role}_column", None)]


@lru_cache(maxsize=4096)
def normalise_heading(heading: str) -> str:
    """Without case, spaces and punctuation."""
    text = unicodedata.normalize("NFKC", heading)
    # "Image #" and "# Answers" are numbers, unlike "Answer #1".
    text = re.sub(r"(?i)#\s*$|^\s*#\s*(?=answers|questions|images)", "number", text)
    return re.sub(r"[\W_]", "", text).casefold() or text.strip()


def match_headings(pattern: str, headings: Iterable[str]) -> list[str]:
    return [heading for heading in headings if re.fullmatch(pattern, normalise_heading(heading))]


def find_default_columns(role: Role, headings: Sequence[str]) -> list[str]:
    if match_headings("b", headings):  # then "a" is the first of several choices
        headings = [heading for heading in headings if normalise_heading(heading) != "a"]
    return next(filter(None, (match_headings(p, headings) for p in _PATTERNS[role])), [])


def is_plural(heading: str) -> bool:
    return normalise_heading(heading).endswith(("answers", "captions", "labels", "questions"))
