"""Formatting for messages that list many items."""

from collections.abc import Sequence


def join_first(items: Sequence[str], separator: str, limit: int) -> str:
    remainder = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + remainder
