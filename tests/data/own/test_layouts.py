"""The layouts of public data sets and labelling tools."""

import csv
import json
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vqaflow.data.own.rows import read_table
from vqaflow.errors import InputError
from vqaflow.settings.sections import TableSettings

EXPECTED = [("a.png", "Who barks?", "dog"), ("a.png", "Who purrs?", "cat")]
PAIRS = [{"question": question, "answer": answer} for _, question, answer in EXPECTED]


@pytest.fixture
def read(tmp_path):
    """Writes records in the format of the extension, and reads them."""

    def write_and_read(name, content, **settings):
        file = tmp_path / name
        if file.suffix == ".parquet":
            pq.write_table(pa.Table.from_pylist(content), file)
        elif file.suffix == ".csv":
            with file.open("w", newline="") as stream:
                csv.writer(stream).writerows([content[0], *(row.values() for row in content)])
        else:
            file.write_text(json.dumps(content))
        return to_tuples(read_table(file, settings=TableSettings(**settings)))

    return write_and_read


def to_tuples(table):
    return [(row.image, row.question, *row.answers) for row in table.rows]


def make_message(role, text, *parts):
    return {"role": role, "content": [*parts, {"type": "text", "text": text}]}


TURNS = [("human", "Who barks?\n<image>"), ("gpt", "dog"), ("human", "Who purrs?"), ("gpt", "cat")]
LAYOUTS = {
    "llava": {"image": "a.png", "conversations": [{"from": f, "value": v} for f, v in TURNS]},
    "messages": {
        "messages": [
            make_message("system", "Be brief."),
            make_message("user", "Who barks?", {"type": "image", "path": "a.png", "text": None}),
            make_message("assistant", "dog"),
            make_message("user", "Who purrs?"),
            make_message("assistant", "cat"),
        ]
    },
    "exchanges": {
        "images": ["a.png"],
        "texts": [dict(user=q, assistant=a) for _, q, a in EXPECTED],
    },
    "lists": {
        "image": "a.png",
        "questions": ["Who barks?", "Who purrs?"],
        "answers": ["dog", "cat"],
    },
    "numbered": dict(
        image="a.png", q1="Who barks?", q2="Who purrs?", q3="", a2="cat", a1="dog", a3=""
    ),
}


@pytest.mark.parametrize("extension", ["json", "csv", "parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_alike_in_every_format(read, layout, extension):
    assert read(f"a.{extension}", [LAYOUTS[layout]]) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", [{"filename": "a.png", "qa_pairs": PAIRS}]),
        ("a.parquet", [{"filename": "a.png", "qas": PAIRS}]),
        ("a.json", {"a.png": PAIRS}),
        ("a.json", {"a.png": {"qas": PAIRS}}),
    ],
)
def test_questions_can_be_nested_under_their_image(read, name, content):
    assert read(name, content) == EXPECTED


def test_a_file_can_hold_a_single_conversation(read):
    assert read("a.jsonl", LAYOUTS["messages"]) == EXPECTED


def test_a_named_question_column_takes_only_its_own_answers(read):
    assert read("a.csv", [LAYOUTS["numbered"]], question_column="q2") == EXPECTED[1:]


def test_label_studio_annotations_go_to_their_questions(read):
    def annotate(first, second, **fields):
        results = [
            {"from_name": "text_b", "to_name": "q2", "value": {"choices": [second]}},
            {"from_name": "text_a", "to_name": "q1", "value": {"text": [first]}},
        ]
        return {"result": results, **fields}

    data = {"image": "a.png", "q1": "Who barks?", "q2": "Who purrs?"}
    annotations = [annotate("dog", "cat"), annotate("x", "y", was_cancelled=True)]
    tasks = [
        {"data": data, "annotations": [*annotations, annotate("pug", "cat")]},
        {"data": data | {"image": "b.png"}, "annotations": []},
    ]
    assert read("a.json", tasks) == [(*EXPECTED[0], "pug"), (*EXPECTED[1], "cat")]


def test_class_labels_get_their_names(tmp_path):
    table = pa.table({"image": ["a.png"] * 2, "question": ["Who barks?", "Who purrs?"]})
    features = {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = table.append_column("label", pa.array([1, 0])).replace_schema_metadata(metadata)
    pq.write_table(table, tmp_path / "a.parquet")
    assert to_tuples(read_table(tmp_path / "a.parquet")) == EXPECTED


class TestJoins:
    ANNOTATIONS = (
        {"question_id": 1, "image_id": "a.png", "answers": [{"answer": "dog", "answer_id": 1}]},
        {"question_id": 2, "image_id": "a.png", "answers": [{"answer": "cat", "answer_id": 1}]},
    )

    def write_questions(self, file, image="a.png", first="Who barks?"):
        texts = {2: "Who purrs?", 1: first}
        questions = [dict(question_id=i, image_id=image, question=q) for i, q in texts.items()]
        file.write_text(json.dumps({"info": {}, "questions": questions}))

    def test_the_file_beside_it_with_the_same_questions_is_joined(self, read, tmp_path):
        self.write_questions(tmp_path / "train_questions.json")
        self.write_questions(tmp_path / "test_questions.json", "b.png", "Other?")
        assert read("annotations.json", {"annotations": self.ANNOTATIONS}) == EXPECTED
        assert sorted(to_tuples(read_table(tmp_path / "train_questions.json"))) == EXPECTED

    def test_two_files_that_disagree_need_the_option(self, read, tmp_path):
        self.write_questions(tmp_path / "questions.json")
        self.write_questions(tmp_path / "old_questions.json", first="Other?")
        with pytest.raises(InputError, match=r"old_questions\.json or .*--join"):
            read("a.json", self.ANNOTATIONS)
        with ZipFile(tmp_path / "q.zip", "w") as archive:
            archive.write(tmp_path / "questions.json", "questions.json")
        assert read("a.json", self.ANNOTATIONS, join_files=(str(tmp_path / "q.zip"),)) == EXPECTED

    def test_a_missing_file_names_the_option(self, read):
        with pytest.raises(InputError, match=r"no column for the question.*--join"):
            read("a.json", self.ANNOTATIONS)


class TestChoices:
    QUESTION = "Who? Choices: dog; cat; owl"

    def make_rows(self, columns, key_column, keys):
        choices = ["dog", "cat", "owl"]
        cells = (
            dict(zip(columns, choices, strict=True)) if len(columns) > 1 else {columns[0]: choices}
        )
        return [{"image": "a", "question": "Who?", **cells, key_column: key} for key in keys]

    @pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet"])
    @pytest.mark.parametrize(
        ("columns", "key_column", "keys"),
        [
            (["choices"], "answer", [0, 1]),
            (["options"], "answer", ["(A)", "(B)"]),
            (["choices"], "answer", ["dog", "cat"]),
            (["A", "B", "C"], "correct", ["a", "b"]),
            (["option_1", "option_2", "option_3"], "label", [0, 1]),
            (["answer1", "answer2", "answer3"], "answer", [0, 1]),
            (["answers"], "label", ["A", "B"]),
            (["option1", "option2", "option3"], "answer", ["option1", "Option 2"]),
            (["answers"], "correct_answer_index", [0, 1]),
        ],
    )
    def test_the_key_becomes_its_choice(self, read, name, columns, key_column, keys):
        expected = [("a", self.QUESTION, "dog"), ("a", self.QUESTION, "cat")]
        assert read(name, self.make_rows(columns, key_column, keys)) == expected

    def test_an_index_that_could_count_from_either_needs_the_option(self, read):
        rows = self.make_rows(["answer1", "answer2", "answer3"], "correct", [1])
        with pytest.raises(InputError, match=r"correct could count from 0 or count from 1"):
            read("a.csv", rows)
        assert read("a.csv", rows, choice_key="from-0") == [("a", self.QUESTION, "cat")]
        assert read("a.csv", rows, choice_key="from-1") == [("a", self.QUESTION, "dog")]

    def test_a_number_that_could_be_text_or_an_index_needs_the_option(self, read):
        rows = [{"image": "a", "question": "Q", "choices": ["2", "0", "1"], "answer": 0}]
        with pytest.raises(InputError, match="--choice-key text or --choice-key from-0"):
            read("a.json", rows)

    def test_a_key_out_of_range_is_named(self, read):
        with pytest.raises(InputError, match='"7" in row 4 is none of its 3 choices'):
            read("a.csv", self.make_rows(["choices"], "answer", [0, 0, 7]))

    def test_the_letters_before_choices_are_removed(self, read):
        choices = ["A. dog", "B. cat", "C. owl"]
        rows = [{"image": "a", "question": "Who?", "options": choices, "answer": "B"}]
        assert read("a.json", rows) == [("a", self.QUESTION, "cat")]

    def test_the_counts_of_annotators_are_no_index(self, read):
        rows = [dict(image="a", question="Q", answer=1, answer2=2, answer3=3)]
        assert read("a.csv", rows) == [("a", "Q", "1", "2", "3")]

    def test_annotators_are_not_shown_as_choices(self, read):
        rows = [dict(image="a", question="Q", answer1="x", answer2="x", ground_truth="x")]
        assert read("a.csv", rows) == [("a", "Q", "x")]

    def test_a_question_without_its_key_has_the_same_choices(self, read, tmp_path):
        read("a.csv", self.make_rows(["choices"], "answer", [0]))
        [row] = read_table(tmp_path / "a.csv", ("image", "question")).rows
        assert row.question == self.QUESTION


class TestSerialisedCells:
    @pytest.mark.parametrize(
        ("heading", "cell"),
        [
            ("answers", "[{'answer': 'a, b', 'sure': True}, {'answer': \"it's\", 'sure': None}]"),
            ("answers", "[{'answer': 'a, b'}\n {'answer': \"it's\"}]"),
            ("direct_answers", "['a, b', \"it's\"]"),
            ("answer", '["a, b", "it\'s"]'),
            ("answer", '{"text": ["a, b", "it\'s"]}'),
            ("answer", "('a, b', \"it's\")"),
        ],
    )
    def test_a_list_is_several_answers(self, read, heading, cell):
        rows = [{"image": "a", "question": "Q", heading: cell}]
        assert read("a.csv", rows, answer_columns=(heading,)) == [("a", "Q", "a, b", "it's")]

    def test_a_literal_reading_is_reported_and_can_be_changed(self, read, tmp_path):
        rows = [{"image": "a", "question": "Q", "answer": "[1, 2]"}]
        assert read("a.csv", rows) == [("a", "Q", "[1, 2]")]
        [note] = read_table(tmp_path / "a.csv").notes
        assert "[1, 2] in row 2" in note
        assert "--list-cells parse" in note
        assert read("a.csv", rows, list_cells="parse") == [("a", "Q", "1", "2")]

    def test_a_truncated_list_is_refused(self, read):
        with pytest.raises(InputError, match="row 2 has a malformed list"):
            read("a.csv", [{"image": "a", "question": "Q", "answers": "['red', 'pi"}])

    def test_the_formula_guard_is_removed_and_quotation_marks_stay(self, read):
        rows = [{"image": "a", "question": "Q", "answer": cell} for cell in ("'=1", "'+'", "'s")]
        assert [answer for *_, answer in read("a.csv", rows)] == ["=1", "'+'", "'s"]

    def test_a_list_of_answers_takes_precedence_over_its_commonest(self, read):
        rows = [
            {"image": "a", "question": "Q", "answer": "x", "answers": ["x", "y"]},
            {"image": "a", "question": "R", "answer": "z", "answers": None},
        ]
        assert read("a.csv", rows) == [("a", "Q", "x", "y"), ("a", "R", "z")]
