import math
from statistics import mean

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from nltk.util import everygrams

from vqaflow.evaluation.diversity import novel_share, self_bleu, unique_ngrams

# Few words, so that n-grams repeat within and between questions.
QUESTIONS = st.lists(st.sampled_from(["what", "is", "it"]), max_size=9).map(tuple)


def tokenised(*questions):
    return [tuple(question.split()) for question in questions]


def test_novel_share_counts_repeats():
    generated = tokenised("what is it", "who is it", "who is it", "what is")
    assert novel_share(generated, tokenised("what is it", "why")) == 75
    assert novel_share(generated, generated) == 0
    assert novel_share(generated, []) == 100


def test_unique_ngrams_stop_at_four_words_and_at_the_end_of_a_question():
    assert unique_ngrams(tokenised("what color is the star")) == 5 + 4 + 3 + 2
    assert unique_ngrams(tokenised("what is", "is it", "is it")) == 3 + 2


@given(st.lists(QUESTIONS, max_size=8))
def test_unique_ngrams_agree_with_nltk(questions):
    expected = {ngram for question in questions for ngram in everygrams(question, max_len=4)}
    assert unique_ngrams(questions) == len(expected)


def test_self_bleu_spans_zero_to_a_hundred():
    assert self_bleu(tokenised("what color is it", "how many are there")) == 0
    assert self_bleu(tokenised("what color is it") * 2) == 100


def test_self_bleu_of_questions_that_differ_in_the_last_word():
    questions = tokenised("what color is the star", "what color is the cross")
    assert self_bleu(questions) == pytest.approx(100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


@settings(max_examples=200)
@given(st.lists(QUESTIONS, min_size=2, max_size=8))
@example(tokenised("is is is", "is is", "is"))
@example(tokenised("is is", "is is", "is is is is is", ""))
def test_self_bleu_agrees_with_nltk(questions):
    smoothing = SmoothingFunction().method1
    expected = mean(
        sentence_bleu(questions[:i] + questions[i + 1 :], question, smoothing_function=smoothing)
        for i, question in enumerate(questions)
    )
    assert self_bleu(questions) == pytest.approx(100 * expected)


def test_too_few_questions():
    assert math.isnan(novel_share([], tokenised("why")))
    assert math.isnan(self_bleu([]))
    assert math.isnan(self_bleu(tokenised("what is it")))
    assert unique_ngrams([]) == 0
