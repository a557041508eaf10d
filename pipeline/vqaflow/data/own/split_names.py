"""The names of splits, as they appear in columns and directory names."""

import re

_SPLIT_NAME = re.compile(
    r"(?:(?P<train>train(?:ing|[ _+-]?val)?|restval)"
    r"|(?P<test>test(?:ing)?|h[oe]ld[ _-]?out)"
    r"|(?P<val>val(?:id|idate|idation)?|dev(?:elopment)?|eval(?:uation)?))"
    r"(?:dev|std|[ab]|[\d _-].*)?",  # as in val2014, test-dev, testA and train_balanced
    re.IGNORECASE,
)


def parse_split(name: str) -> str | None:
    """Returns train, val or test, or None for an empty or unknown name."""
    match = _SPLIT_NAME.fullmatch(name)
    return match.lastgroup if match else None
