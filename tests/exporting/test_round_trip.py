"""Each export format reads back as written."""

from typing import get_args

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from vqaflow.data.formulas import escape_formula, unescape_formula
from vqaflow.data.own.rows import read_table
from vqaflow.exporting import Format
from vqaflow.exporting.pair import Pair
from vqaflow.exporting.writers import writer_for

IMAGE_SPLITS = {"a.png": "train", "=b, é.png": "development", "sub/007.png": "validation"}
SPECIAL_TEXTS = ["+", "'+", "''=1", "-5", "'-5", "NA", "null", "007", "1.0", "['a', 'b']", '["a"]']
# The reader normalises whitespace and accents, so a run's text never has other forms.
WORDS = st.text("ab1é红,;|\"'\\=+-@[]{}:<>.", min_size=1, max_size=5)
TEXTS = st.sampled_from(SPECIAL_TEXTS) | st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
ROWS = st.tuples(
    st.sampled_from(list(IMAGE_SPLITS)), TEXTS, st.lists(TEXTS, min_size=1, max_size=4)
)


@pytest.fixture(scope="module")
def image_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    for index, name in enumerate(IMAGE_SPLITS):
        (directory / name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2), index).save(directory / name)
    return directory


def make_pair(question_id, row, image_directory, is_human):
    name, question, answers = row
    file = {"image_id": len(name), "origin": None, "location": str(image_directory), "member": name}
    if is_human:
        labels = tuple(answers), IMAGE_SPLITS[name], "human"
        return Pair(question_id, name, question, answers[0], None, file, *labels)
    return Pair(question_id, name, question, answers[0], 0.5, file)


def get_expected_answers(pair, form):
    if form == "vqa" and len(pair.answers) < 2:
        return (pair.answer,) * 10
    return pair.answers if pair.answers and form != "llava" else (pair.answer,)


@pytest.mark.parametrize("form", get_args(Format))
@given(rows=st.lists(ROWS, min_size=1, max_size=4), is_human=st.booleans())
@example(rows=[("a.png", text, [text]) for text in SPECIAL_TEXTS], is_human=False)
@example(rows=[("a.png", text, [text]) for text in SPECIAL_TEXTS], is_human=True)
def test_an_export_reads_back_as_written(image_directory, form, rows, is_human):
    rows = sorted(rows, key=lambda row: row[0])
    pairs = [make_pair(n, row, image_directory, is_human) for n, row in enumerate(rows, 5)]
    extension = {"vqa": "json", "llava": "json", "messages": "jsonl"}.get(form, form)
    writer_for(file := image_directory / f"pairs.{extension}", form, force=True)(pairs)

    actual = read_table(file, optional=["question_id", "split"]).rows
    assert [(row.image, row.question, row.answers, row.split) for row in actual] == [
        (pair.image, pair.question, get_expected_answers(pair, form), pair.split or "")
        for pair in pairs
    ]
    if form != "llava":
        assert [row.question_id for row in actual] == [str(pair.question_id) for pair in pairs]


@given(st.text("'=+-@ 5.a"))
def test_formula_escaping_is_reversible(text):
    assert unescape_formula(escape_formula(text)) == text
    assert not escape_formula(text).lstrip().startswith(("=", "@"))
