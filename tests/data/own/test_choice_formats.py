"""Formats of choices and of their keys."""

import json

import pytest

from vqaflow.data.own.rows import read_table


def read_json(directory, content, **options):
    (file := directory / "labels.json").write_text(json.dumps(content))
    return read_table(file, **options)


@pytest.mark.parametrize(
    "fields",
    [
        {"options": {"B": "dog", "A": "cat"}, "answer": "B"},
        {"options": "A. cat\nB. dog", "answer": "B"},
        {"options": "cat\ndog", "answer": "B"},
        {"options": "A) cat B) dog", "answer": "B"},
        {"options": ["(a) cat", "(b) dog"], "answer": "b"},
        {"options": ["cat", "dog"], "answer": "B. dog"},
        {"options": ["cat", "dog"], "answers": ["B"]},
        {"candidate_answers": ["cat", "dog"], "answer": "B"},
    ],
)
def test_key_resolves_to_choice_text(tmp_path, fields):
    [row] = read_json(tmp_path, [{"image": "a.png", "question": "Who?"} | fields]).rows
    assert (row.question, row.answers) == ("Who? Choices: cat; dog", ("dog",))


def test_ignored_choices_are_reported(tmp_path):
    record = {"image": "a.png", "question": "Who?", "options": "cat/dog", "answer": "B"}
    assert "options is ignored" in read_json(tmp_path, [record]).notes[0]
