import pytest
import torch

from support import NARROW, regions_of, seeded_model
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import EOS
from vqaflow.vqa.gqrc_training import agreements, choose_captions

QUESTIONS = [[5, 6], [7], [8, 9, 5], [6, 6], [9], [7, 8]]
CAPTIONS = [[[5, 6], [7], [9, 9, 8]], [[8]], [[]], [[6], [5, 7]], [[9], [5]], [[7, 7]]]


def step(model, images, questions, groups):
    seen = model.attend(regions_of(images), Sentences.of(questions, 5))
    captions = Sentences.of([[*words, EOS] for group in groups for words in group], 5)
    counts = torch.tensor([len(group) for group in groups])
    return model, seen, model.answer(seen, captions, counts), captions, counts


@pytest.fixture
def batch():
    model = seeded_model(NARROW["gqrc"])
    return model, [torch.randn(count, 7) for count in (3, 1, 4, 2, 5, 2)]


def plain_agreements(model, image, question, group):
    """One caption at a time."""
    _, seen, logits, captions, _ = step(model, [image], [question], [group])
    (answer,) = torch.autograd.grad(logits.max(), seen.objects)
    scores = [
        model.likelihood(seen.objects, seen.image, captions[i : i + 1]) for i in range(len(group))
    ]
    return [(torch.autograd.grad(s, seen.objects)[0] * answer).sum().item() for s in scores]


def test_each_question_takes_the_caption_whose_gradient_agrees_best_if_any_agrees(batch):
    model, images = batch
    plain = [plain_agreements(model, *x) for x in zip(images, QUESTIONS, CAPTIONS, strict=True)]
    arguments = step(model, images, QUESTIONS, CAPTIONS)
    flat = [score for scores in plain for score in scores]
    assert agreements(*arguments).tolist() == pytest.approx(flat, rel=1e-3, abs=1e-7)

    expected = [
        (question, flat.index(max(scores)))
        for question, scores in enumerate(plain)
        if max(scores) > 0 and CAPTIONS[question] != [[]]
    ]
    assert 0 < len(expected) < 5
    assert (
        list(zip(*(part.tolist() for part in choose_captions(*arguments)), strict=True)) == expected
    )


def test_the_answer_reads_the_captions_in_any_order(batch):
    model, images = batch
    first, swapped, other = (
        step(model, images[:1], QUESTIONS[:1], [group])[2]
        for group in ([[5], [6, 7]], [[6, 7], [5]], [[8], [6, 7]])
    )
    torch.testing.assert_close(first, swapped)
    assert not torch.allclose(first, other)
