"""Reads JSON and JSON Lines, and finds the lists of records in a document."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from vqaflow.data.own.columns import ColumnMatcher, find_default_columns
from vqaflow.data.own.headers import iter_header_candidates
from vqaflow.data.own.records import PREVIEW_COUNT, PositionedRecord, Record, Records, Source
from vqaflow.data.pixels import ENDINGS

_WHITESPACE = re.compile(r"\s*")
_ANSWER_FIELDS = {"answer", "answer_confidence", "answer_id"}


def open_json_sources(text: str, matcher: ColumnMatcher) -> dict[str, Source]:
    match _decode_values(text):
        case [list(records)]:
            lists = {"": records}
        case [{"columns": list(header), "data": list(rows)}]:  # pandas' orient="split"
            lists = {"": [header, *rows]}
        case [dict(document)]:
            lists = _find_lists(document, matcher)
        case records:
            lists = {"": records}
    return {name: partial(_iter_candidates, records, matcher) for name, records in lists.items()}


def _decode_values(text: str) -> list[Any]:
    """Numbers keep their spelling."""
    decoder = json.JSONDecoder(
        object_pairs_hook=_make_object,
        parse_int=sys.intern,
        parse_float=str,
        parse_constant=lambda _: None,
    )
    values, end = [], 0
    while (gap := _WHITESPACE.match(text, end)) and gap.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not valid JSON. {error}") from None
        values.append(value)
    return values


def _make_object(pairs: list[tuple[str, Any]]) -> Any:
    """Shares equal strings, and reduces each of VQA's ten answer objects to its text."""
    record = {sys.intern(k): sys.intern(v) if isinstance(v, str) else v for k, v in pairs}
    is_answer = len(record) > 1 and "answer" in record and record.keys() <= _ANSWER_FIELDS
    return record["answer"] if is_answer else record


def _find_lists(document: Record, matcher: ColumnMatcher) -> dict[str, list[Any]]:
    keys = list(document)
    if matcher.find("conversation", keys[:100]):
        return {"": [document]}
    text_columns = [k for role in ("question", "caption") for k in matcher.find(role, keys[:100])]
    if image_columns := matcher.find("image", keys[:100]):
        images = document[image_columns[0]]
        if not isinstance(images, list | dict):
            return {"": [document]}
        values = images.values() if isinstance(images, dict) else images
        is_nested = any(isinstance(value, dict) for value in values)
        if not is_nested and any(type(document[k]) is type(images) for k in text_columns):
            return {"": _transpose_columns(document)}
        if not is_nested:
            return {"": [document]}
    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    is_keyed_by_image = lists and all(re.search(r"[\d.]", key) for key in lists)
    if is_keyed_by_image and not matcher.find("image", list(next(iter(lists.values()))[0])):
        return {
            "": [{"image": key} | record for key, records in lists.items() for record in records]
        }
    if lists:
        _resolve_coco_image_ids(lists)
        return lists
    if document and all(isinstance(value, dict) for value in document.values()):
        return {"": _list_keyed_records(document, matcher)}
    return {"": [document]}


def _transpose_columns(document: Record) -> list[Record]:
    """A list, or an object keyed by row, for each column, as data frames write them."""
    records = defaultdict[Any, Record](dict)
    for key, column in document.items():
        if isinstance(column, list | dict):
            for index, value in column.items() if isinstance(column, dict) else enumerate(column):
                records[index][key] = value
    return list(records.values())


def _list_keyed_records(document: dict[str, Record], matcher: ColumnMatcher) -> list[Record]:
    """The key is the question's id, or the image if the records name none."""
    first_key, first_record = next(iter(document.items()))
    fields = list(first_record)
    images = matcher.find("image", fields)
    has_image = bool(images) and not images[0].lower().endswith("url")
    # OCR-VQA has an image URL, but its key names the file. Its records have lists of questions.
    has_lists = any(isinstance(first_record[k], list) for k in matcher.find("question", fields))
    if not (has_lists or first_key.lower().endswith(ENDINGS) or matcher.get_configured("image")):
        has_image |= any(str(value).lower().endswith(ENDINGS) for value in first_record.values())
    if has_image and matcher.find("question_id", fields):
        return list(document.values())
    key_field = "question_id" if has_image else "image"
    return [record | {key_field: key} for key, record in document.items()]


def _resolve_coco_image_ids(lists: dict[str, list[Any]]) -> None:
    """COCO's files name their images in a list of their own."""
    images = [image for image in lists.get("images", []) if isinstance(image, dict)]
    file_names = {str(image.get("id")): image.get("file_name") for image in images}
    for records in lists.values():
        for record in records:
            if isinstance(record, dict) and (name := file_names.get(str(record.get("image_id")))):
                record["image_id"] = name


def _iter_candidates(records: list[Any], matcher: ColumnMatcher) -> Iterator[Records]:
    if records and all(isinstance(record, list) for record in records):
        yield from iter_header_candidates(lambda: map(tuple, records), matcher)
        return
    if records and isinstance(records[0], dict) and isinstance(records[0].get("data"), dict):
        controls = _collect_controls(records)
        records = [_flatten_label_studio_task(task, controls) for task in records]
    objects = [record for record in records if isinstance(record, dict)]
    keys = list(dict.fromkeys(key for record in objects for key in record))
    yield Records(keys, _iter_positioned(records), objects[:PREVIEW_COUNT])


def _iter_positioned(records: list[Any]) -> Iterator[PositionedRecord]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise ValueError(f"record {number} is not an object")
        yield f"record {number}", record


def _list_results(task: Record) -> list[Record]:
    annotations = [a for a in task.get("annotations") or [] if not a.get("was_cancelled")]
    return [result for annotation in annotations for result in annotation.get("result", [])]


def _collect_controls(tasks: list[Any]) -> dict[str, set[str]]:
    """Maps each `to_name` to its `from_name` values in all tasks."""
    controls = defaultdict[str, set[str]](set)
    for task in tasks:
        for result in _list_results(task) if isinstance(task, dict) else ():
            controls[str(result.get("to_name"))].add(str(result.get("from_name")))
    return controls


def _flatten_label_studio_task(task: Any, controls: dict[str, set[str]]) -> Any:
    """A task's data, and a column for each control with the values of all its annotations.

    The only control of a question is its answer. Several controls keep their own names.
    """
    if not (isinstance(task, dict) and isinstance(data := task.get("data"), dict)):
        return task
    questions = find_default_columns("question", list(data))
    results = _list_results(task)
    if "annotations" in task and not results:  # not labelled yet
        return {key: value for key, value in data.items() if key not in questions}
    values = defaultdict[str, list[Any]](list)
    for result in results:
        column, target = str(result.get("from_name")), result.get("to_name")
        if target in questions and len(controls[target]) == 1:
            column = "answer" + re.sub(r"\D", "", target)
        fields = result.get("value", {})
        values[column] += [
            fields[f] for f in ("text", "choices", "number", "rating") if f in fields
        ]
    return data | values
