"""Trains GQRC's answers and captions together."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn import functional as F

from vqaflow import tables
from vqaflow.captions.captioner.examples import CaptionExamples
from vqaflow.errors import InputError
from vqaflow.layers.ragged import Ragged
from vqaflow.layers.transfer import to_device
from vqaflow.progress import progress
from vqaflow.settings.models import GqrcSettings
from vqaflow.settings.sections import TrainingSettings
from vqaflow.text.sentences import Sentences
from vqaflow.training.loop import Curves, fit
from vqaflow.vqa.model import Task

if TYPE_CHECKING:
    from vqaflow.vqa.gqrc import GQRC, Attended


def learn_jointly(model: GQRC, task: Task, settings: GqrcSettings) -> Curves:
    """Answers from human captions at first, and then from the model's own, as in prediction."""
    inputs, device = task.inputs, task.runtime.device
    assert task.human_captions
    human = CaptionExamples(
        tables.read(task.human_captions), inputs.words, model.captioner.max_words
    )
    if human.by_image.keys().isdisjoint(inputs.image_ids.tolist()):
        raise InputError("GQRC needs human captions, and none of its training images has one")

    def loss_of(own: Sentences | None, rows: Tensor) -> Tensor:
        seen = model.attend(*inputs.batch(rows))
        captions, counts = human.batch(inputs.image_ids[rows.numpy()].tolist(), device)
        if own is None:
            logits = model.answer(seen, captions, counts)
        else:
            chosen = (rows[:, None] * model.captions + torch.arange(model.captions)).flatten()
            logits = model.answer(
                seen, own[chosen].to(device), torch.full_like(rows, model.captions)
            )
        loss = task.loss(logits, rows)
        questions, relevant = choose_captions(model, seen, logits, captions, counts)
        if len(questions):
            likelihood = model.likelihood(
                *_copies(seen.objects, seen.image, questions), captions[relevant]
            )
            loss = loss - model.caption_weight * likelihood.sum() / len(rows)
        return loss

    def phase(own: Sentences | None, training: TrainingSettings) -> Curves:
        return fit(
            model, partial(loss_of, own), len(inputs), training, task.runtime, task.criterion
        )

    first = phase(None, settings.training)
    second = phase(_own_captions(model, task), settings.fine_tuning)
    return first | {max(first) + step: point for step, point in second.items()}


def agreements(
    model: GQRC, seen: Attended, logits: Tensor, captions: Sentences, counts: Tensor
) -> Tensor:
    """For each caption, the inner product of two gradients with respect to the attended regions:
    that of its log-probability, and that of the predicted answer's logit.
    """
    (for_answer,) = torch.autograd.grad(logits.amax(1).sum(), seen.objects, retain_graph=True)
    # Each caption gets its own copy of the regions, so that one pass gives all their gradients.
    questions = torch.repeat_interleave(counts)
    objects, image = _copies(seen.objects.detach(), seen.image, questions)
    likelihood = model.likelihood(objects.requires_grad_(), image, captions)
    (for_caption,) = torch.autograd.grad(likelihood.sum(), objects)
    return image.sum((for_caption * _copies(for_answer, seen.image, questions)[0]).sum(1))


def choose_captions(
    model: GQRC, seen: Attended, logits: Tensor, captions: Sentences, counts: Tensor
) -> tuple[Tensor, Tensor]:
    """The questions that have a caption whose gradient agrees with the answer's, and their best."""
    scores = agreements(model, seen, logits, captions, counts).cpu()
    scores[captions.lengths == 1] = 0  # the stand-in of an image without captions
    best, place = Ragged(counts, scores.device).pad(scores).max(1)
    questions = (best > 0).nonzero()[:, 0]
    return questions, (counts.cumsum(0) - counts + place)[questions]


def _copies(objects: Tensor, image: Ragged, questions: Tensor) -> tuple[Tensor, Ragged]:
    rows = to_device(image.rows_of(questions), objects.device)
    return objects.index_select(0, rows), Ragged(image.lengths[questions], objects.device)


@torch.no_grad()
def _own_captions(model: GQRC, task: Task) -> Sentences:
    longest, parts = model.captioner.max_words + 1, []
    for rows in progress(torch.arange(len(task.inputs)).split(256), "batches of captions"):
        with task.runtime.autocast():
            parts.append(model.write(model.attend(*task.inputs.batch(rows))))
    tokens = [F.pad(part.tokens.cpu(), (0, longest - part.tokens.shape[1])) for part in parts]
    return Sentences(torch.cat(tokens), torch.cat([part.lengths for part in parts]))
