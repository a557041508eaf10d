"""Selects the delimiter, sheet or list, and the header row, that have the required columns."""

from collections.abc import Callable, Mapping, Sequence

from vqaflow.data.own.columns import ColumnMatcher, Role
from vqaflow.data.own.delimited_reader import DELIMITERS
from vqaflow.data.own.records import Records, Source


class MissingColumnError(ValueError):
    pass


def select_records(
    sources: Mapping[str, Source],
    matcher: ColumnMatcher,
    roles: Sequence[Role],
    transform: Callable[[Records, ColumnMatcher], Records] = lambda records, _: records,
) -> Records:
    """The one source whose records have all `roles`, once `transform` is applied."""
    if (sheet := matcher.settings.sheet) and sheet in sources:
        sources = {sheet: sources[sheet]}
    elif sheet and len(sources) > 1 and sources.keys() != DELIMITERS.keys():
        raise ValueError(f"it has no sheet {sheet}, but {', '.join(sources)}")
    found, incomplete, errors = {}, [], []
    for name, source in sources.items():
        try:
            for records in (transform(candidate, matcher) for candidate in source()):
                if not (missing := [r for r in roles if not records.find_columns(r, matcher)]):
                    found[name] = records
                    break
                if records.keys:
                    incomplete.append((missing, [key[:40] for key in records.keys if key]))
        except ValueError as error:
            errors.append(error)
    # A reading with a header takes precedence over one with inferred columns.
    found = {n: r for n, r in found.items() if "column 1" not in r.keys} or found
    if found and sources.keys() == DELIMITERS.keys():
        return max(found.values(), key=lambda records: len(records.keys))
    if len(found) > 1:
        raise ValueError(f"{' and '.join(found)} each hold such a table. Name one with --sheet")
    if found:
        return found.popitem()[1]
    if errors and all(len(keys) < 2 for _, keys in incomplete):
        raise errors[0]
    if not incomplete:
        raise ValueError("it is empty")
    [role, *_], keys = min(incomplete, key=lambda pair: (len(pair[0]), len(pair[1]) < 2))
    expected = " and ".join(matcher.get_configured(role)) or f"for the {role}"
    advice = f". Name it with --{role}-column" if role != "question_id" else ""
    raise MissingColumnError(f"it has no column {expected}, only {', '.join(keys[:20])}{advice}")
