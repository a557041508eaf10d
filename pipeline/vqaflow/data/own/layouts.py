"""Layouts: each function rewrites one arrangement of records to a record per question.

A function returns its argument if the keys show another layout.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from vqaflow.data.own.cells import parse_serialised, to_texts
from vqaflow.data.own.choices import resolve_choices
from vqaflow.data.own.columns import (
    ColumnMatcher,
    Role,
    find_default_columns,
    is_plural,
    match_headings,
    normalise_heading,
)
from vqaflow.data.own.records import PositionedRecord, Record, Records

_IMAGE_TOKEN = re.compile(
    r"<image(?: ?\d+|_placeholder)?>|<\|(?:image(?:_\d+|_pad)?|vision_start|vision_end)\|>"
    r"|(?:Picture \d+: *)?<img>(.*?)</img>"
)
_SPEAKERS = {"human": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant"}


def apply_layouts(records: Records, matcher: ColumnMatcher) -> Records:
    if "caption" not in matcher.required:
        for layout in (
            expand_conversations,
            expand_nested_questions,
            expand_parallel_lists,
            expand_numbered_questions,
            remove_image_tokens,
            resolve_choices,
            prefer_answer_lists,
        ):
            records = layout(records, matcher)
    is_export = {"question_id", "confidence"} <= {*records.keys}
    return replace(records, has_literal_answers=True) if is_export else records


def expand_conversations(records: Records, matcher: ColumnMatcher) -> Records:
    """LLaVA's conversations and chat messages: a question for each user turn."""
    columns = matcher.find("conversation", records.keys)
    if not columns or matcher.find("question", records.keys):
        return records
    image = next(iter(records.find_columns("image", matcher)), "image parts")
    question, answer = "user turns", "assistant turns"

    def expand(record: Record) -> Iterator[Record]:
        images, exchanges, is_answer_expected = [], list[Record](), False
        for speaker, content in _iter_turns(parse_serialised(record.get(columns[0]))):
            text, turn_images = _split_content(content)
            images += turn_images
            if speaker == "user" and text.strip():
                exchanges.append({question: text})
                is_answer_expected = True
            elif speaker == "user" and exchanges and answer in exchanges[-1]:
                is_answer_expected = False  # the reply to a turn without text is a caption
            elif speaker == "assistant" and is_answer_expected:
                exchanges[-1][answer] = text
        if len(exchanges) == 1 and record.get("answers"):
            exchanges[0][answer] = record["answers"]
        image_value = record.get(image) or list(dict.fromkeys(images))
        return (exchange | {image: image_value} for exchange in exchanges)

    assigned: dict[Role, list[str]] = {"image": [image], "question": [question], "answer": [answer]}
    return replace(_expand(records, matcher, expand, assigned), has_literal_answers=True)


def _iter_turns(turns: Any) -> Iterator[tuple[str, Any]]:
    if not (isinstance(turns, list | None) and all(isinstance(t, dict) for t in turns or [])):
        raise ValueError("a conversation that is not a list of turns")
    for turn in turns or []:
        if speaker := str(turn.get("from") or turn.get("role") or "").casefold():
            yield _SPEAKERS.get(speaker, speaker), turn.get("value", turn.get("content"))
        else:  # one object holds both sides of an exchange
            yield "user", turn.get("user", turn.get("question"))
            yield "assistant", turn.get("assistant", turn.get("answer"))


def _split_content(content: Any) -> tuple[str, list[str]]:
    """The text of a turn without image tokens, and the images that it names."""
    texts, images = [], []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts += to_texts(part)
            continue
        texts += to_texts(part.get("text"))
        source = next(filter(None, map(part.get, ("path", "image", "url", "image_url"))), None)
        images += to_texts(source.get("url", source) if isinstance(source, dict) else source)
    text = " ".join(texts)
    return _IMAGE_TOKEN.sub(" ", text), images + list(filter(None, _IMAGE_TOKEN.findall(text)))


def expand_nested_questions(records: Records, matcher: ColumnMatcher) -> Records:
    """A record per image, with a list of objects that each hold a question."""
    for key in records.keys if records.preview else ():
        lists = [value for r in records.preview if isinstance(value := r.get(key), list)]
        items = [item for value in lists for item in value if isinstance(item, dict)]
        fields = list(dict.fromkeys(field for item in items for field in item))
        if "question" not in records.columns and matcher.find("question", fields):
            break
    else:
        return records

    def expand(record: Record) -> Iterable[Record]:
        if not all(isinstance(item, dict) for item in record.get(key) or []):
            raise ValueError(f"an item of {key} that is not an object")
        return record.get(key) or []

    keys = list(dict.fromkeys([*(other for other in records.keys if other != key), *fields]))
    return replace(_expand(records, matcher, expand, {}), keys=keys, preview=())


def expand_parallel_lists(records: Records, matcher: ColumnMatcher) -> Records:
    """A list of questions beside a list with the answer to each."""
    questions, answers = (records.find_columns(role, matcher) for role in ("question", "answer"))
    if len(questions) != 1 or "question" in records.columns:
        return records
    [question] = questions
    if not (is_plural(question) or any(isinstance(r.get(question), list) for r in records.preview)):
        return records

    def expand(record: Record) -> Iterable[Record]:
        texts = parse_serialised(record.get(question))
        if not isinstance(texts, list) or len(texts) == 1:
            return [{}]
        lists = {question: texts} | {key: parse_serialised(record.get(key)) for key in answers}
        if any(not isinstance(v, list) or len(v) != len(texts) for v in lists.values()):
            raise ValueError(f"{len(texts)} questions, and a different number of answers")
        return [{key: lists[key][index] for key in lists} for index in range(len(texts))]

    return _expand(records, matcher, expand, {})


def expand_numbered_questions(records: Records, matcher: ColumnMatcher) -> Records:
    """Several questions in a row, such as q1 and q2, each with the answers of its number."""
    all_questions = find_default_columns("question", records.keys)
    numbers = {key: re.sub(r"\D", "", normalise_heading(key)) for key in records.keys}
    if len(all_questions) < 2 or len({numbers[key] for key in all_questions}) < len(all_questions):
        return records
    questions, answers = (records.find_columns(role, matcher) for role in ("question", "answer"))
    if matcher.get_configured("answer"):
        questions = [q for q in questions if numbers[q] in map(numbers.get, answers)]
    pairs = {q: [a for a in answers if numbers[a] == numbers[q]] for q in questions if q in numbers}
    if not pairs or ("answer" in matcher.required and not all(pairs.values())):
        return records
    question, answer = ", ".join(pairs), ", ".join(a for keys in pairs.values() for a in keys)

    def expand(record: Record) -> Iterator[Record]:
        for question_key, answer_keys in pairs.items():
            values = [record.get(key) for key in answer_keys]
            if to_texts([record.get(question_key), values]):
                value = values[0] if len(values) == 1 else values
                yield {question: record.get(question_key), answer: value}

    return _expand(records, matcher, expand, {"question": [question], "answer": [answer]})


def remove_image_tokens(records: Records, matcher: ColumnMatcher) -> Records:
    """Instruction-tuning files mark the position of the image in a `query` or `prompt`."""
    questions = records.find_columns("question", matcher)
    if not (columns := match_headings("query|prompt|instruction|problem", questions)):
        return records

    def expand(record: Record) -> list[Record]:
        texts = {key: value for key in columns if isinstance(value := record.get(key), str)}
        return [{key: _IMAGE_TOKEN.sub(" ", text) for key, text in texts.items()}]

    return _expand(records, matcher, expand, {})


def prefer_answer_lists(records: Records, matcher: ColumnMatcher) -> Records:
    """Beside a list of all `answers`, the `answer` repeats one of them."""
    columns = records.find_columns("answer", matcher)
    singular, plural = match_headings("answer", columns), match_headings("answers", columns)
    if not (singular and plural) or matcher.get_configured("answer"):
        return records

    def expand(record: Record) -> list[Record]:
        return [{} if record.get(plural[0]) else {plural[0]: [record.get(singular[0])]}]

    return _expand(records, matcher, expand, {"answer": plural})


def _expand(
    records: Records,
    matcher: ColumnMatcher,
    expand: Callable[[Record], Iterable[Record]],
    columns: dict[Role, list[str]],
) -> Records:
    """Replaces each record by a copy for each update that `expand` returns for it."""
    id_columns = matcher.find("question_id", records.keys)
    question_columns = columns.get("question") or records.find_columns("question", matcher)

    def iter_items() -> Iterator[PositionedRecord]:
        for position, record in records.items:
            try:
                updates = list(expand(record)) or [dict.fromkeys(question_columns)]
            except ValueError as error:
                updates = [dict.fromkeys([*records.keys, *question_columns], error)]
            if len(updates) == 1:
                yield position, record | updates[0]
                continue
            for number, update in enumerate(updates, 1):
                ids = {key: f"{record[key]}-{number}" for key in id_columns if record.get(key)}
                yield f"{position} (question {number})", record | ids | update

    return replace(records, items=iter_items(), columns={**records.columns, **columns})
