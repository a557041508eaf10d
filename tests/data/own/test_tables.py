"""Label files as people save them."""

import csv
import datetime
import io
import json
import re
import unicodedata

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.data.own import records
from vqaflow.data.own.rows import read_table
from vqaflow.errors import InputError
from vqaflow.settings.sections import TableSettings

HEADER = ("image", "question", "answer")
ROWS = [
    ("a.jpg", "Is it open?", "no"),
    ("007", "Which agent, or who; else?", "007"),
    ("café.jpg", "What is in the crème?", "None"),
    ("b.jpg", 'What does the "sign" say?', "NA"),
    ("b.jpg", "What is on the desk?", "book, scissor"),
    ("b.jpg", "What is the formula?", "1.50"),
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(objects):
    pq.write_table(pa.Table.from_pylist(objects), file := io.BytesIO())
    return file.getvalue()


def read(folder, name, content, **settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(folder / name, settings=TableSettings(**settings)).rows
    return [(row.image, row.question, *row.answers) for row in rows]


FORMS = {
    "plain.csv": delimited(),
    "tabs.tsv": delimited(delimiter="\t"),
    "semicolons.csv": delimited(delimiter=";"),
    "separator-line.csv": "sep=;\n" + delimited(delimiter=";"),
    "byte-order-mark.csv": "\ufeff" + delimited(quoting=csv.QUOTE_ALL),
    "crlf.CSV": delimited(lineterminator="\r\n"),
    "cr.csv": delimited(lineterminator="\r"),
    "header-case.csv": delimited([(" Image Name", "QUESTION ", "Answer"), *ROWS]),
    "empty-rows.csv": delimited([(), HEADER, ("", "", ""), *ROWS[:2], (), *ROWS[2:], ()]),
    "title.csv": delimited([("Questions, March", "", ""), (), HEADER, *ROWS], delimiter=";"),
    "split-accents.csv": unicodedata.normalize("NFD", delimited()),
    "other-columns.csv": delimited(
        [("", "answer_type", *HEADER[::-1], "image_id"), *((0, "x", *r[::-1], 5) for r in ROWS)]
    ),
    "joined.csv": delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "choices.csv": delimited(
        [("image", "question", "Correct answer", "answer1"), *((*row, "x") for row in ROWS)]
    ),
    "line-breaks.csv": delimited().replace("agent, or", "agent,\r\nor"),
    "image-alone.csv": delimited([HEADER, ("c.jpg", "", ""), *ROWS]),
    "excel.csv": "\ufeff"
    + delimited([("Labels",), HEADER, *ROWS, ("", "", "")], delimiter=";", lineterminator="\r\n"),
    "list.json": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "entry.json": json.dumps({"licenses": ["CC"], "info": {}, "data": OBJECTS}),
    "lines.jsonl": "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in OBJECTS),
    "columns.json": json.dumps({key: [row[key] for row in OBJECTS] for key in HEADER}),
    "frame.json": json.dumps({key: dict(enumerate(r[key] for r in OBJECTS)) for key in HEADER}),
    "split.json": json.dumps({"columns": HEADER, "index": [], "data": ROWS}),
    "keyed.json": json.dumps({f"q{index}": row for index, row in enumerate(OBJECTS)}),
    "no-header.txt": delimited(ROWS, delimiter="|"),
    "no-header.xlsx": workbook(Labels=[(q, a, image) for image, q, a in ROWS]),
    "table.parquet": parquet(OBJECTS),
    "hub.parquet": parquet([r | {"image": {"bytes": b"x", "path": r["image"]}} for r in OBJECTS]),
    "book.xlsx": workbook(Notes=[["Read me"]], Labels=[["Title"], [], HEADER, [], *ROWS]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == ROWS


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        ("cp1252", "What\N{RIGHT SINGLE QUOTATION MARK}s in the crème brûlée?"),
        ("utf-16", "Où est 猫?"),
        ("utf-8", "Où?"),
        ("cp1251", "Какого цвета машина на фотографии?"),
        ("gbk", "图片里有几只猫"),
    ],
)
def test_the_encoding_is_detected(tmp_path, encoding, question):
    rows = [("a.jpg", question, "1")]
    assert read(tmp_path, "a.csv", delimited([HEADER, *rows]).encode(encoding)) == rows


def test_the_encoding_is_detected_from_the_whole_file(tmp_path):
    rows = [*[("a.jpg", "Why" * 1000, "1")] * 100, ("a.jpg", "Où?", "2")]
    assert read(tmp_path, "a.csv", delimited([HEADER, *rows])) == rows


def test_a_named_encoding_overrides_detection(tmp_path):
    assert read(tmp_path, "a.csv", delimited().encode("mac-roman"), encoding="mac-roman") == ROWS
    with pytest.raises(InputError, match=r"line 4 is not utf-8 text.*--encoding"):
        read(tmp_path, "a.csv", delimited().encode("cp1252"), encoding="utf-8")


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [HEADER, ("a", "Q", "1"), (None, "R", None), (None, "S", "2"), ("b", "T", "3")]:
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.active.merge_cells("C2:C3")
    book.save(file := io.BytesIO())
    expected = [("a", "Q", "1"), ("a", "R", "1"), ("a", "S", "2"), ("b", "T", "3")]
    assert read(tmp_path, "a.xlsx", file.getvalue()) == expected


def test_a_cell_can_have_a_second_line_with_separators(tmp_path):
    content = 'image,question,answer\n4.png,"Pick one, please:\nx,y,z",y\n'
    assert read(tmp_path, "a.csv", content) == [("4.png", "Pick one, please: x,y,z", "y")]


def test_spaces_after_every_separator_are_no_stray_comma(tmp_path):
    content = 'image, question, answer, notes\na,"who, then", me, checked\nb, why, so, checked'
    assert read(tmp_path, "a.csv", content) == [("a", "who, then", "me"), ("b", "why", "so")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("columns.csv", "image,question,Answer 1,Answer 2,Answer 3\na,Why?,007,,no\n"),
        ("frame.csv", "image,question,answers\na,Why?,\"['007', 'no']\"\n"),
        ("numpy.csv", "image,question,answers\na,Why?,['007' 'no']\n"),
        ("bare.tsv", "image\tquestion\tanswers\na\tWhy?\t[007, no]\n"),
        (
            "list.json",
            '{"tags": ["x"], "image": "a", "question": "Why?", "answers": ["007", "no"]}',
        ),
        (
            "vqa.json",
            '[{"img": "a", "q": "Why?", "answers": [{"answer": "007"}, {"answer": "no"}]}]',
        ),
    ],
)
def test_a_question_can_have_several_answers(tmp_path, name, content):
    assert read(tmp_path, name, content) == [("a", "Why?", "007", "no")]


def test_numbers_read_as_they_were_typed(tmp_path):
    typed = '[{"image": 7, "question": "Q", "answers": [1.50, 1e3, 0]}]'
    assert read(tmp_path, "a.json", typed) == [("7", "Q", "1.50", "1e3", "0")]

    single = pa.table({"image": ["a"], "question": ["Q"], "answer": pa.array([0.1], pa.float32())})
    pq.write_table(single, file := io.BytesIO())
    assert read(tmp_path, "a.parquet", file.getvalue()) == [("a", "Q", "0.1")]

    cells = {"007": (7, "000"), "50%": (0.5, "0%"), "2.50": (2.5, "0.00"), "3": (3.0, "General")}
    cells |= {"10:30": (datetime.time(10, 30), "h:mm"), "0": (0, "General")}
    cells |= {"0.13": (0.125, "0.00"), "-007": (-7, "000")}
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    for row, (value, form) in enumerate(cells.values(), 2):
        book.active.append(["a", "Q", value])
        book.active.cell(row, 3).number_format = form
    book.save(file := io.BytesIO())
    assert [answer for *_, answer in read(tmp_path, "a.xlsx", file.getvalue())] == list(cells)


def test_unusual_columns_and_sheets_can_be_named(tmp_path):
    rows = [("Bild", "Frage", "Antwort", "answer"), *((*row, "wrong") for row in ROWS)]
    content = workbook(Old=rows[:2], New=rows)
    names = dict(image_column="bild", question_column="Frage", answer_columns=("Antwort",))
    with pytest.raises(InputError, match=r"Old and New each hold.*--sheet"):
        read(tmp_path, "a.xlsx", content, **names)
    assert read(tmp_path, "a.xlsx", content, **names, sheet="New") == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "it is empty"),
        ("a.csv", "image,question,answer\n", "no question below its header"),
        (
            "a.csv",
            "image;Frage;answer\na;b;c",
            "no column for the question, only image, Frage, answer",
        ),
        ("a.csv", "image,question,Question,answer\na,b,c,d", "could be in question or Question"),
        ("a.csv", "Title\nimage,question,answer\n\na,Why?,\n", "row 4 has no answer"),
        ("a.csv", "image,question,answer\na,Q,b\n,Q,c\n", "row 3 has no image"),
        ("a.csv", "image,question,answer\na,Q,book, scissor\n", "row 2 has more cells"),
        ("a.csv", 'image,question,answer\na,"Q,b\nc,Q,d\n', "row 2 has a stray quotation mark"),
        ("a.csv", f"image,question,answer\na,{'Q' * 10_001},b", "row 2 has a cell of more than"),
        ("a.csv", 'image,question,answer\na,Q,b\n",Q,c\n",Q,d\n', "row 3 has a stray quotation"),
        ("a.csv", "image,question,answer,by\na,If so, how?,well", 'row 2 has "If so" and "how'),
        ("a.csv", "image,question,answer,by\na,Q?,cup, plate", 'row 2 has "cup" and "plate"'),
        ("a.csv", "image,question,answer\na,Q,\n,Q,b", "row 2 has no answer; row 3 has no image"),
        ("a.csv", "Bild,Frage,Antwort\n1.jpg,Wer ist das?,Ute", "no column for the image"),
        ("a.xlsx", workbook(S=[HEADER, ("a", "Q", "#REF!")]), "row 2 has the error #REF!"),
        ("a.jsonl", json.dumps(OBJECTS[0]) + "\n{oops", "line 2"),
        ("a.json", json.dumps([OBJECTS[0], 5]), "record 2 is not an object"),
        ("a.json", '[{"image": "a", "question": {}, "answer": "b"}]', "record 1 has a cell that"),
        ("a.xlsx", "image,question,answer", "not a zip file"),
        ("a.parquet", "image,question,answer", "Parquet"),
        ("a.xls", "", "should end in"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_row(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ["plain.csv", "book.xlsx"])
def test_a_file_beyond_the_limit_is_refused(tmp_path, name, monkeypatch):
    monkeypatch.setattr(records, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="holds more than"):
        read(tmp_path, name, FORMS[name])


CELLS = st.lists(st.text("aé0,;|\"'=<[", min_size=1), min_size=1, max_size=3).map(" ".join)
CELLS = CELLS.filter(lambda text: not re.match("'+ ?=", text))  # an escaped formula


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_comes_back_whatever_the_separator(tmp_path_factory, rows, mark):
    content = delimited([HEADER, *rows], delimiter=mark)
    assert read(tmp_path_factory.mktemp("table"), "a.csv", content) == rows


def encode_parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def repeat_text(text, count):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, count), [text])


@pytest.mark.parametrize(
    ("make_answers", "message"),
    [
        (lambda: repeat_text("a", 4 * 10**6), "12,000,000 values"),
        (lambda: repeat_text("a" * 10**7, 200), "more than 1 GB"),
        (lambda: pa.ListArray.from_arrays([0, 10**6], repeat_text("a" * 9999, 10**6)), "1 GB"),
    ],
)
def test_a_small_parquet_file_that_expands_is_refused(tmp_path, make_answers, message):
    answers = make_answers()
    columns = dict.fromkeys(HEADER[:2], repeat_text("a", len(answers))) | {"answer": answers}
    content = encode_parquet(columns, compression="zstd", store_schema=False)
    assert len(content) < 100_000
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.parquet", content)


def test_unused_parquet_columns_are_not_read(tmp_path):
    unused = pa.ListArray.from_arrays([0, 10**6], repeat_text("a" * 9999, 10**6))
    columns = {"unused": unused, "image": ["a"], "question": ["Q"], "answers": [[{"answer": "b"}]]}
    content = encode_parquet(columns, store_schema=False)
    assert read(tmp_path, "a.parquet", content) == [("a", "Q", "b")]


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_every_parquet_string_encoding_is_read(tmp_path, encoding):
    columns = pa.Table.from_pylist(OBJECTS)
    content = encode_parquet(columns, use_dictionary=False, column_encoding=encoding)
    assert read(tmp_path, "a.parquet", content) == ROWS
