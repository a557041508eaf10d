"""Headings with a number sign."""

import json

from vqaflow.data.own.rows import read_table


def read_json(directory, content, **options):
    (file := directory / "labels.json").write_text(json.dumps(content))
    return read_table(file, **options)


def test_number_columns_are_not_content(tmp_path):
    numbers = {"Image #": 1, "Question #": 2, "# Answers": 3}
    content = {"File": "7.jpg", "Question": "Who?", "Answer #1": "dog"}
    [row] = read_json(tmp_path, [numbers | content]).rows
    assert (row.image, row.question, row.answers) == ("7.jpg", "Who?", ("dog",))
