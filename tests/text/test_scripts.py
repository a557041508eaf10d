import csv
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vqaflow.text.language import describe_unknown_language
from vqaflow.text.tokens import detokenise, tokenise
from vqaflow.text.vocabulary import Vocabulary, count_tokens

SINHALA = "ශ්\N{ZERO WIDTH JOINER}රී ලංකාව"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("图中有12只猫吗\N{FULLWIDTH QUESTION MARK}", "图 中 有 12 只 猫 吗"),
        ("这是CT图像", "这 是 ct 图 像"),
        ("赤いバスです。", "赤 い バ ス で す"),
        ("นี่สีอะไร", "นี่ สี อ ะ ไ ร"),
        ("बिल्ली किस रंग की है?", "बिल्ली किस रंग की है"),
        ("இது என்ன நிறம்?", "இது என்ன நிறம்"),
        ("무슨 색입니까?", "무슨 색입니까"),
        (SINHALA, SINHALA),
    ],
)
def test_symbols_split_each_script(text, expected):
    assert tokenise(text, "symbols") == expected.split()


def select_letters_and_marks(text):
    return [c for c in text if unicodedata.category(c)[0] in "LMN"]


@given(st.text(st.characters(categories=["L", "M", "Nd", "Zs", "Cf", "S"], max_codepoint=0xFDFF)))
@example("র\N{ZERO WIDTH JOINER}্যাব")
def test_symbols_keep_every_letter_mark_and_digit(text):
    expected = select_letters_and_marks(unicodedata.normalize("NFKC", text).lower())
    actual = select_letters_and_marks("".join(tokenise(text, "symbols")))
    assert unicodedata.normalize("NFD", "".join(actual)) == unicodedata.normalize(
        "NFD", "".join(expected)
    )


@pytest.mark.parametrize("answer", ["红色", "赤いバス", "สีน้ําเงิน", "गहरा नीला"])
def test_answers_decode_as_written(answer):
    vocabulary = Vocabulary(list(count_tokens([answer], 99, "symbols")), "symbols")
    assert vocabulary.decode(vocabulary.encode(answer)) == answer


def test_the_words_tokeniser_keeps_its_stored_behavior():
    assert tokenise("红色 汽车 है") == ["红色", "汽车", "ह"]
    assert detokenise(["红色", "汽车"]) == "红色 汽车"


@pytest.mark.parametrize(
    "question",
    [
        "这是什么",
        "यह क्या है?",
        "Какого цвета кот?",
        "Was ist in dem Bild?",
        "¿De qué color es el gato?",
        "Wat is de kleur van het dak?",
        "Con mèo màu gì?",
    ],
)
def test_another_language_is_reported_with_its_share(question):
    message = describe_unknown_language(["What color is the cat?", question] * 3)
    assert "50% of the questions" in message
    assert question in message


@pytest.mark.parametrize("questions", [[], ["Modality?", "Organ system?"], ["Is β > 0?", "2+2?"]])
def test_short_english_questions_are_not_reported(questions):
    assert describe_unknown_language(questions) is None


def test_daquar_is_english(real_data):
    with (real_data / "daquar/data_train.csv").open() as file:
        questions = [row["question"] for row in csv.DictReader(file)]
    assert describe_unknown_language(questions) is None
