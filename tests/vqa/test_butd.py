import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support import NARROW, assert_same_with_gradients, regions_of, seeded_model
from vqaflow.text.sentences import Sentences
from vqaflow.vqa.answers import Targets, count_answers, scores_of


def plain_logits(model, vectors, tokens):
    """One question at a time, with an ordinary softmax."""
    question = model.gru(model.embedding(torch.tensor(tokens)))[0][-1]
    joint = model.attention.region(vectors) * model.attention.question(question)
    image = (model.attention.score(joint).softmax(0) * vectors).sum(0)
    return model.classifier(model.question(question) * model.image(image))


@given(
    st.lists(
        st.tuples(st.integers(1, 6), st.lists(st.integers(0, 9), min_size=1, max_size=5)),
        min_size=1,
        max_size=5,
    )
)
def test_a_ragged_batch_gives_the_logits_and_gradients_of_single_questions(examples):
    model = seeded_model(NARROW["butd"])
    counts, questions = zip(*examples, strict=True)
    vectors = [5 * torch.randn(count, 7) for count in counts]
    batch = model(regions_of(vectors), Sentences.of(questions, 5))
    plain = torch.stack([plain_logits(model, *x) for x in zip(vectors, questions, strict=True)])
    assert_same_with_gradients(batch, plain, model)


def test_the_answer_vocabulary_joins_spellings_under_the_commonest():
    answers = ["t-shirt", "t-shirt", "t shirt", "2", "two", "2", "2", "dog"]
    assert count_answers(answers, 2) == {"2": 4, "t-shirt": 3}


def test_targets_are_soft_scores_but_a_lone_reference_counts_fully():
    references = [["a1"] * 4 + ["b"] * 3 + ["c"] * 2 + ["d"], ["B"], ["outside"] * 10]
    targets = Targets(list(map(scores_of, references)), ["d", "c", "b", "a1"])
    dense = targets.dense(torch.arange(3), torch.device("cpu"))
    assert dense.flatten().tolist() == pytest.approx([0.3, 0.6, 0.9, 1, 0, 0, 1, 0, 0, 0, 0, 0])
