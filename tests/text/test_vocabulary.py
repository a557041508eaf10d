import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.errors import InputError
from vqaflow.text.tokens import detokenise, tokenise
from vqaflow.text.vectors import embed_vocabulary, look_up, read_word_vectors
from vqaflow.text.vocabulary import (
    SPECIALS,
    UNK,
    Vocabulary,
    build_caption_vocabulary,
    build_vocabulary,
    count_tokens,
)


def test_real_questions_give_the_papers_vocabulary_size(real_data, tmp_path):
    build_vocabulary([real_data / "vqa-text.parquet"], tmp_path / "out", 10_067)
    rows = rows_of(tmp_path / "out")
    assert [row["id"] for row in rows] == list(range(10_067))
    tokens = {row["token"] for row in rows}
    assert len(tokens) == 10_067
    assert {"<bos>", "<eos>", "<sep>", "giraffe"} <= tokens


@given(st.lists(st.sampled_from("abcdefghij"), max_size=40), st.integers(6, 20), st.randoms())
def test_the_size_is_exact_whatever_the_corpus_order(words, size, random):
    counts = count_tokens(words, size)
    assert len(counts) == min(size, len(SPECIALS) + len(set(words)))
    assert list(count_tokens(random.sample(words, len(words)), size)) == list(counts)


def test_rare_words_become_unknown_and_text_cannot_pose_as_a_special_token():
    words = Vocabulary(list(count_tokens(["a a a b b c"], len(SPECIALS) + 2)))
    assert words.encode("B a c <eos>") == [6, 5, UNK, UNK]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("What's on the man's T-shirt?", "what 's on the man 's t-shirt"),
        ("Isn\N{RIGHT SINGLE QUOTATION MARK}t it 10:30, or 1,000.5?", "isn't it 10:30 or 1,000.5"),
        ("red,white/blue 'stop'", "red white blue stop"),
        ("Cafe\N{COMBINING ACUTE ACCENT}", "café"),
    ],
)
def test_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


@given(st.lists(st.sampled_from(["man's", "t-shirt", "10:30", "don't", "3.5", "dog"])))
def test_answers_survive_tokenising(words):
    assert detokenise(tokenise(" ".join(words))) == " ".join(words)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("What's on the man's T-shirt?", "what 's on the man 's t-shirt"),
        ("Isn\N{RIGHT SINGLE QUOTATION MARK}t it 10:30, or 1,000.5?", "isn't it 10:30 or 1,000.5"),
        ("Does it say \"stop\"; or 'go'...", "does it say stop or go"),
        ("B+ or B-?", "b + or b -"),
        ("Is x<5, or x \N{GREATER-THAN OR EQUAL TO} \N{MINUS SIGN}.5?", "is x < 5 or x ≥ - .5"),
        ("10⁵ or 1½", "10 ^ 5 or 1 1/2"),
        ("हिन्दी में", "हिन्दी में"),
        ("a\N{ZERO WIDTH SPACE} b", "a b"),
    ],
)
def test_symbol_tokens(text, tokens):
    assert tokenise(text, "symbols") == tokens.split()


def test_symbols_keep_different_meanings_distinct():
    texts = """B|B+|B-|C|C++|C#|x < 5|x > 5|x <= 5|x = 5|x != 5|x ≠ 5|x ≤ 5|5|-5|+5|±5|.5|5%|$5|€5
        |5°|5'|5"|5!|~5|105|10⁵|10⁻⁵|11/2|1½|2+3|2*3|2-3|2/3|2^3|f(x)|f'(x)|[0, 1)|(0, 1]|♂|♀|←|→"""
    tokens = [tuple(tokenise(text, "symbols")) for text in texts.split("|")]
    assert len(set(tokens)) == len(tokens)


@given(st.text("ab5 .,?-+<=()/²½°"))
def test_symbol_tokens_survive_detokenising(text):
    tokens = tokenise(text, "symbols")
    assert tokenise(detokenise(tokens), "symbols") == tokens


@pytest.mark.parametrize("answer", ["b+", "b-", "-5", "50%", "c++", "x < 5"])
def test_detokenising_restores_signed_answers(answer):
    assert detokenise(tokenise(answer, "symbols")) == answer


@pytest.fixture
def symbol_vocabulary(tmp_path):
    rows = [{"question": "Is x ≤ 5?", "answers": ["B+"]}, {"question": "x ≥ 5", "answers": ["B-"]}]
    corpus = write_table(tmp_path / "corpus", tables.QUESTIONS, rows)
    build_vocabulary([corpus], tmp_path / "vocabulary", 99, tokeniser="symbols")
    return tmp_path / "vocabulary"


def test_a_vocabulary_file_keeps_its_tokeniser(symbol_vocabulary, tmp_path):
    captions = write_table(tmp_path / "captions", tables.CAPTIONS, [{"caption": "50%"}])
    build_caption_vocabulary(captions, symbol_vocabulary, tmp_path / "extended", 99)
    extended = Vocabulary.read(tmp_path / "extended")
    assert [extended.tokens[i] for i in extended.encode("B- 50%")] == ["b", "-", "50", "%"]


def test_a_vocabulary_file_without_a_tokeniser_splits_words(symbol_vocabulary, tmp_path):
    plain = write_table(tmp_path / "plain", tables.VOCABULARY, rows_of(symbol_vocabulary))
    assert Vocabulary.read(plain).encode("B+") == Vocabulary.read(plain).encode("B")


def test_an_unknown_tokeniser_is_rejected(tmp_path):
    Vocabulary.write(tmp_path / "vocabulary", {"a": 1}, "bytes")
    with pytest.raises(InputError, match="tokeniser bytes"):
        Vocabulary.read(tmp_path / "vocabulary")


@pytest.mark.parametrize(("tokeniser", "distinct_count"), [("symbols", 3), ("words", 1)])
def test_symbols_give_tokens_without_a_vector_distinct_ones(tmp_path, tokeniser, distinct_count):
    Vocabulary.write(tmp_path / "vocabulary", {"<pad>": 0, "≤": 1, "≥": 1, "x": 1}, tokeniser)
    (tmp_path / "glove").write_text("x 1 2\n")
    embed_vocabulary(tmp_path / "vocabulary", tmp_path / "vectors", tmp_path / "glove")
    *others, pretrained = map(tuple, read_word_vectors(tmp_path / "vectors"))
    assert (others[0], pretrained) == ((0, 0), (1, 2))
    assert len(set(others)) == distinct_count


def test_spacys_vectors_are_its_large_models():
    dog, unknown, cat = look_up(["dog", "qqxzzy", "cat"])
    assert dog @ cat / np.linalg.norm(dog) / np.linalg.norm(cat) == pytest.approx(0.8017, abs=1e-4)
    assert not unknown.any()


def test_glove_files_may_have_tokens_with_spaces(tmp_path):
    file = tmp_path / "glove.txt"
    file.write_text("dog 1 2\nat 3 4\nat name@example.com 5 6\n\n", "utf-8-sig", newline="\r\n")
    assert look_up(["at", "cat", "dog"], file).tolist() == [[3, 4], [0, 0], [1, 2]]


@pytest.mark.parametrize("text", ["dog 1 2\ncat 1\n", "dog 1 2\ncat 1 x\n"])
def test_a_bad_line_of_vectors_is_named(tmp_path, text):
    (tmp_path / "glove.txt").write_text(text)
    with pytest.raises(InputError, match="ine 2 of"):
        look_up(["cat"], tmp_path / "glove.txt")
