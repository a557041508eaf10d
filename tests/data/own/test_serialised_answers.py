"""Lists of answers as NumPy, R and collections.Counter print them."""

import json

import pytest

from vqaflow.data.own.rows import read_table
from vqaflow.errors import InputError


def read_json(directory, content, **options):
    (file := directory / "labels.json").write_text(json.dumps(content))
    return read_table(file, **options)


RECORD = {"image": "a.png", "question": "Which?"}


@pytest.mark.parametrize(
    "cell",
    [
        "[np.str_('red, dark'), np.str_('pink')]",
        "array(['red, dark', 'pink'], dtype=object)",
        'c("red, dark", "pink")',
    ],
)
def test_wrapped_list_is_parsed(tmp_path, cell):
    assert read_json(tmp_path, [RECORD | {"answers": cell}]).rows[0].answers == (
        "red, dark",
        "pink",
    )


@pytest.mark.parametrize(
    "cell",
    [
        [["red", 8], ["pink", 2]],
        "[('red', 8), ('pink', 2)]",
        {"text": 0.3, "sign": 1},
        [{"answer": "red", "count": 8}],
    ],
)
@pytest.mark.parametrize("heading", ["answer", "answers"])
def test_counts_are_not_answers(tmp_path, cell, heading):
    with pytest.raises(InputError, match="pairs of an answer and a number"):
        read_json(tmp_path, [RECORD | {heading: cell}])


def test_a_counter_is_not_a_literal_answer_without_a_message(tmp_path):
    with pytest.raises(InputError, match="--list-cells literal"):
        read_json(tmp_path, [RECORD | {"answers": "Counter({'red': 8})"}])
    table = read_json(tmp_path, [RECORD | {"answer": "Counter({'red': 8})"}])
    assert any("read as literal text" in note for note in table.notes)
