"""Multiple choice: the answer is the text of a choice, its index or its letter."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap
from string import ascii_uppercase
from typing import Any, get_args

from vqaflow.data.own.cells import parse_serialised, to_text, to_texts
from vqaflow.data.own.columns import ColumnMatcher, match_headings, normalise_heading
from vqaflow.data.own.records import PositionedRecord, Record, Records
from vqaflow.settings.sections import ChoiceKey

_INDEX = re.compile(r"(\d{1,4})(?:\.0+)?")
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_LABELLED = re.compile(r"\(?([A-Za-z])[).:] ?(.+)")  # as in "B. dog"
_NEXT_LABEL = re.compile(r"[,;|]?\s+(?=\(?[B-J][).:] )")
_DESCRIPTIONS = {
    "text": "hold the text of a choice",
    "from-0": "count from 0",
    "from-1": "count from 1",
    "letter": "hold the letter of a choice",
}


def resolve_choices(records: Records, matcher: ColumnMatcher) -> Records:
    """Appends the choices to each question, and replaces the key by the text of its choice."""
    questions = records.find_columns("question", matcher)
    choice_columns, key_columns = _find_columns(records, matcher)
    if len(questions) != 1 or len(key_columns) > 1:
        return records
    if not choice_columns:
        return _resolve_choices_among_answers(records, matcher)
    if "answer" in matcher.required and not key_columns:
        return records
    resolved = _apply_choices(records, matcher, choice_columns, next(iter(key_columns), None))
    return replace(resolved, columns={**records.columns, "answer": key_columns})


def _apply_choices(
    records: Records, matcher: ColumnMatcher, choice_columns: list[str], key_column: str | None
) -> Records:
    [question] = records.find_columns("question", matcher)

    def iter_items() -> Iterator[PositionedRecord]:
        items = [
            (*item, *_read_choices(*item, choice_columns, key_column)) for item in records.items
        ]
        keyed = [(position, choices, key) for position, _, choices, key in items if choices and key]
        key_format = None
        if key_column and "answer" in matcher.required:
            key_format = _select_key_format(keyed, key_column, matcher.settings.choice_key)
            if not key_format and key_column not in records.find_columns("answer", matcher):
                raise ValueError(
                    f"the column {key_column} does not select among {', '.join(choice_columns)}. "
                    "Name the answers with --answer-column"
                )
        # Unlike choices, the answers of several annotators often agree.
        repeat_count = sum(len({*filter(None, c)}) < sum(map(bool, c)) for _, _, c, _ in items)
        are_annotations = key_format in (None, "text") and repeat_count > len(items) / 10
        if are_annotations or ("answer" in matcher.required and not key_format):
            if not are_annotations and any(choices for _, _, choices, _ in items):
                records.notes.append(
                    f"Choices: {', '.join(choice_columns)} is ignored, because {key_column} does "
                    "not select one of its values. To require that, add --choice-key."
                )
            yield from ((position, record) for position, record, *_ in items)
            return
        for position, record, choices, key in items:
            if any(choices) and (texts := to_texts(record.get(question))):
                listed = "; ".join(filter(None, choices))
                record = record | {question: [f"{text} Choices: {listed}" for text in texts]}
                if key_column and key_format and key:
                    record[key_column] = [_get_choice(choices, key, key_format)]
            yield position, record

    return replace(records, items=iter_items())


def _resolve_choices_among_answers(records: Records, matcher: ColumnMatcher) -> Records:
    """Beside `answer` or `label`, only the values tell whether answer1, answer2 are choices."""
    answers = records.find_columns("answer", matcher)
    key_columns = match_headings("answer|label", records.keys)[:1]
    columns = match_headings(r"answers|answer\d+", answers)
    is_decided = records.columns.keys() & {"question", "answer"} or matcher.get_configured("answer")
    if is_decided or matcher.settings.choices_column == "" or not (key_columns and columns):
        return records
    [key_column] = key_columns

    def is_key(position: str, record: Record) -> bool:
        choices, key = _read_choices(position, record, columns, key_column)
        if len(choices) < 2 or key in choices or all(map(_INDEX.fullmatch, filter(None, choices))):
            return False
        return any(_get_choice(choices, key, f) for f in get_args(ChoiceKey) if f != "text")

    def iter_items() -> Iterator[PositionedRecord]:
        items = list(records.items)
        if sum(starmap(is_key, items)) <= len(items) / 2:
            yield from items
            return
        records.notes.append(f"Choices: {key_column} selects one of {', '.join(columns)}.")
        resolved = _apply_choices(replace(records, items=items), matcher, columns, key_column)
        for position, record in resolved.items:
            yield position, record | dict.fromkeys(answers) | {answers[0]: record.get(key_column)}

    return replace(records, items=iter_items())


def _find_columns(records: Records, matcher: ColumnMatcher) -> tuple[list[str], list[str]]:
    """The columns of the choices, and of the key."""
    answers = records.find_columns("answer", matcher)
    keys = matcher.find("choice_key", records.keys)
    if matcher.get_configured("answer") or "answer" in records.columns:
        keys = answers
    candidates = [
        matcher.find("choices", records.keys),
        match_headings("[a-j]", records.keys) if match_headings("b", records.keys) else [],
    ]
    has_key = keys or match_headings("(correct|gt|true)answer|groundtruth", answers)
    if has_key and "question" not in records.columns:
        candidates += [match_headings(p, records.keys) for p in (r"ans(wer)?[\da-j]", "answers")]
    if matcher.settings.choices_column is not None:
        candidates = candidates[:1]
    for columns in candidates:
        is_single_choice = len(columns) == 1 and not normalise_heading(columns[0]).endswith("s")
        is_valid = columns and (not is_single_choice or matcher.get_configured("choices"))
        if is_valid and not set(columns) & set(keys):
            # A `correct` column beside choices and a separate answer can be a grade.
            own_answers = [key for key in answers if key not in columns]
            return sorted(columns, key=_get_sort_key), own_answers or keys
    return [], []


def _get_sort_key(heading: str) -> tuple[int, str]:
    return len(normalised := normalise_heading(heading)), normalised


def _read_choices(
    position: str, record: Record, columns: list[str], key_column: str | None
) -> tuple[list[str], str]:
    """Empty choices keep their index. The key is empty unless it is one value."""
    try:
        values: Any = [record.get(column) for column in columns]
        if len(columns) == 1:
            values = parse_serialised(values[0]) or []
        if isinstance(values, dict):
            has_letter_keys = all(_LETTER.fullmatch(str(name)) for name in values)
            names = sorted(values) if has_letter_keys else values
            values = values.get("text", [values[name] for name in names])
        if isinstance(values, str):
            values = _split_choices(values.strip())
        choices = [" ".join(to_texts(value)) for value in values]
        value = record.get(key_column or "")
        if isinstance(value, list) and len(value) == 1:
            value = next(iter(to_texts(value)), None)
        key = "" if isinstance(value, list) else to_text(value)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{position} has {error}") from None
    headings = list(map(normalise_heading, columns))
    if len(columns) > 1 and len(key) > 1 and normalise_heading(key) in headings:  # as in "option2"
        key = choices[headings.index(normalise_heading(key))] if len(headings[0]) > 1 else key
    labels = [_LABELLED.fullmatch(choice) for choice in choices]
    if [label and label[1].upper() for label in labels] == list(ascii_uppercase[: len(labels)]):
        choices = [label[2] for label in labels if label]
    label = None if key in choices else _LABELLED.fullmatch(key)
    if label and _get_choice(choices, label[1], "letter") == label[2]:
        key = label[2]
    return choices if any(choices) else [], key


def _split_choices(text: str) -> list[str]:
    if "\n" in text:
        return [line for line in text.splitlines() if line.strip()]
    if re.match(r"\(?A[).:] ", text) and _NEXT_LABEL.search(text):
        return _NEXT_LABEL.split(text)
    return re.split(r"[|;]" if re.search(r"[|;]", text) else ",", text)


def _get_choice(choices: list[str], key: str, key_format: ChoiceKey) -> str | None:
    if key_format == "text":
        return key if key.casefold() in map(str.casefold, choices) else None
    if not (match := (_LETTER if key_format == "letter" else _INDEX).fullmatch(key)):
        return None
    if key_format == "letter":
        index = ord(match[1].upper()) - ord("A")
    else:
        index = int(match[1]) - (key_format == "from-1")
    return choices[index] or None if 0 <= index < len(choices) else None


def _select_key_format(
    rows: list[tuple[str, list[str], str]], column: str, configured: ChoiceKey | None
) -> ChoiceKey | None:
    """The one format that fits every row, or None if the answers are no keys."""
    formats: list[ChoiceKey] = [configured] if configured else list(get_args(ChoiceKey))
    if not configured and normalise_heading(column).endswith(("idx", "index")):
        formats.remove("text")
    answers = {f: [_get_choice(choices, key, f) for _, choices, key in rows] for f in formats}
    best, *others = sorted(formats, key=lambda f: answers[f].count(None))
    if None not in answers[best]:
        rivals = [f for f in others if None not in answers[f] and answers[f] != answers[best]]
        if rivals:
            meanings = " or ".join(_DESCRIPTIONS[f] for f in (best, *rivals))
            options = " or ".join(f"--choice-key {f}" for f in (best, *rivals))
            raise ValueError(f"the column {column} could {meanings}. Add {options}")
        return best if rows else None
    if not configured and answers[best].count(None) > len(rows) / 2:
        return None
    position, choices, key = rows[answers[best].index(None)]
    raise ValueError(
        f'the column {column} seems to {_DESCRIPTIONS[best]}, but "{key}" in {position} is none '
        f"of its {len(choices)} choices. Correct it, or ignore the choices with --choices-column ''"
    )
