"""Label Studio tasks with several controls for one question."""

import json

from vqaflow.data.own.rows import read_table


def read_json(directory, content, **options):
    (file := directory / "labels.json").write_text(json.dumps(content))
    return read_table(file, **options)


def test_other_controls_are_not_answers(tmp_path):
    values = {"answer": {"text": ["red"]}, "certainty": {"rating": 4}, "notes": {"text": ["dim"]}}
    results = [dict(from_name=k, to_name="question", value=v) for k, v in values.items()]
    task = {"data": {"image": "a.png", "question": "Which?"}, "annotations": [{"result": results}]}
    assert read_json(tmp_path, [task]).rows[0].answers == ("red",)
