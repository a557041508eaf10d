"""What speaks for each answer to a question about an image."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from vqaflow.teaching.evidence import CaptionWords, Evidence
from vqaflow.teaching.lexicon import Lexicon, mean_over
from vqaflow.teaching.likeness import BATCH_SIZE, Looks, QuestionLikeness
from vqaflow.teaching.ridge import Ridge

ANY_IMAGE = 0.5  # added to the likeness of images, so that unlike ones teach too
STRONGEST = 20  # words of an image's evidence, which are compared with answers by their vectors


@dataclass(frozen=True)
class Labels:
    questions: Tensor  # [labels, tokens]
    image_of: Tensor  # [labels], rows of the images' looks
    scores: Tensor  # [labels, answers]
    answers: Tensor  # [answers, tokens]
    lessons: Tensor  # the rows that the ranker learns from


class Clues:
    """No clue belongs to one answer, so what they are worth is learned from all labels at once."""

    def __init__(
        self, labels: Labels, looks: Looks, evidence: Sequence[Evidence], lexicon: Lexicon
    ) -> None:
        self.labels, self.looks, self.evidence, self.lexicon = labels, looks, evidence, lexicon
        self.likeness = QuestionLikeness(labels.questions, lexicon)
        self.meanings = F.normalize(mean_over(labels.answers, lexicon.meanings))
        self.kinship = (self.meanings @ self.meanings.T).relu().square().fill_diagonal_(0)
        self.nearness = (lexicon.meanings @ self.meanings.T).relu()  # [words, answers]
        self.totals = labels.scores.sum(0)
        uses = self.likeness.words.flatten().bincount(minlength=len(lexicon))
        self.rarity = ((len(labels.questions) + 1) / (uses + 1)).log() * lexicon.content
        yes, no, self.either = lexicon.encode(["yes", "no", "or"])[:, 0]
        self.assent = (labels.answers[:, 0] == yes).float() - (labels.answers[:, 0] == no).float()

        def asked(rows: Tensor) -> Tensor:
            parts = labels.questions[rows].split(BATCH_SIZE)
            return torch.cat([self.likeness(part, rows) for part in parts])

        def seen(rows: Tensor) -> Tensor:
            images, image_of = labels.image_of[rows].unique(return_inverse=True)
            cosines = looks.labelled[images] @ looks.labelled[images].T
            return asked(rows).mul_(ANY_IMAGE + cosines[image_of[:, None], image_of])

        self.blind, self.sighted = (
            Ridge(kernel, labels.scores, labels.image_of, own=labels.lessons)
            for kernel in (asked, seen)
        )

    def __call__(self, questions: Tensor, images: Tensor, own: Tensor | None = None) -> Tensor:
        """[clues, questions, answers]. For the labels `own`, no clue comes from their own image."""
        bags = self.lexicon.bags(questions)
        asked = F.normalize(bags * self.rarity, p=1)
        clues = [*self._from_labels(questions, images, own), *self._from_wording(bags, asked)]
        for source in self.evidence:
            clues += self._from_evidence(source, images)
            if isinstance(source, CaptionWords):
                near = source.beside(asked, images)
                clues += [self._share_named(near), near.amax(1, keepdim=True) * self.assent]
        return torch.stack(torch.broadcast_tensors(*clues))

    def elsewhere(self, own: Tensor) -> Tensor:
        """Each answer's total score on other images than those of the labels `own`."""
        others = self.labels.image_of[own, None] != self.labels.image_of
        return others.float() @ self.labels.scores

    def _from_labels(self, questions: Tensor, images: Tensor, own: Tensor | None) -> list[Tensor]:
        """How like questions were answered, on any image and on like ones."""
        likeness = self.likeness(questions)
        blind = self.blind(likeness, own)
        sighted = self.sighted(likeness * self.image_likeness(images), own)
        nearest = likeness**3 * (images[:, None] != self.labels.image_of)
        usual = F.normalize(nearest, p=1) @ self.labels.scores
        return [
            blind,
            sighted,
            _log(usual),
            # The same for answers of like meaning, so that rare ones share strength.
            blind @ self.kinship,
            (sighted - blind) @ self.kinship,
            _log(usual @ self.kinship),
            self._agreement(usual @ self.meanings),
            _log(0.5 + (self.totals if own is None else self.elsewhere(own))),
        ]

    def _from_wording(self, bags: Tensor, asked: Tensor) -> list[Tensor]:
        """Whether the question names the answer, or something like it."""
        named = self._share_named(bags)
        return [
            named,
            named * bags[:, self.either, None],
            self._agreement(asked @ self.lexicon.meanings),
            self.assent,
        ]

    def _from_evidence(self, evidence: Evidence, images: Tensor) -> list[Tensor]:
        """Whether the image's words name the answer, or something like it."""
        distinct, image_of = images.unique(return_inverse=True)
        words = evidence(distinct)
        weights, strongest = words.relu().topk(min(STRONGEST, words.shape[1]))
        clues = (
            self._share_named(words),
            (self.nearness[strongest] * weights[..., None]).amax(1),
            self._agreement(words.relu() @ self.lexicon.meanings),
        )
        return [clue[image_of] for clue in clues]

    def image_likeness(self, images: Tensor) -> Tensor:
        """[images, labels]"""
        distinct, image_of = images.unique(return_inverse=True)
        likeness = ANY_IMAGE + self.looks.likeness(distinct)
        return likeness[:, self.labels.image_of][image_of]

    def _share_named(self, words: Tensor) -> Tensor:
        return mean_over(self.labels.answers, words.T).T

    def _agreement(self, meanings: Tensor) -> Tensor:
        return F.normalize(meanings) @ self.meanings.T


def _log(shares: Tensor) -> Tensor:
    return (shares + 1e-4).log()
