"""The key of a record is not its image if a field names an image file."""

import json

import pytest

from vqaflow.data.own.rows import read_table
from vqaflow.errors import InputError


def read_json(directory, content, **options):
    (file := directory / "labels.json").write_text(json.dumps(content))
    return read_table(file, **options)


PAIR = {"question": "Who?", "answer": "dog"}


def test_url_takes_precedence_over_key(tmp_path):
    table = read_json(tmp_path, {"1": PAIR | {"image_url": "photos/7.jpg"}})
    assert table.rows[0].image == "photos/7.jpg"


def test_unknown_image_field_requires_option(tmp_path):
    with pytest.raises(InputError, match="--image-column"):
        read_json(tmp_path, {"1": PAIR | {"figure": "7.jpg"}})
