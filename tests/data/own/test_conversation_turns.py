"""Image tokens, and user turns that have no text."""

import json

import pytest

from vqaflow.data.own.rows import read_table


def read_json(directory, content, **options):
    (file := directory / "labels.json").write_text(json.dumps(content))
    return read_table(file, **options)


def make_conversation(*texts):
    turns = [{"from": ("human", "gpt")[i % 2], "value": text} for i, text in enumerate(texts)]
    return {"image": "a.png", "conversations": turns}


@pytest.mark.parametrize(
    "record",
    [
        make_conversation("Who?", "dog", "<image>\n", "A dog on a mat."),
        make_conversation("<image_placeholder>Who?", "dog"),
        make_conversation("<|vision_start|><|image_pad|><|vision_end|>Who?", "dog"),
        {"images": ["a.png"], "query": "<image>Who?", "response": "dog"},
    ],
)
def test_question_keeps_its_text_and_answer(tmp_path, record):
    [row] = read_json(tmp_path, [record]).rows
    assert (row.question, row.answers) == ("Who?", ("dog",))
