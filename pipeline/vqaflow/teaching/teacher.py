"""The teacher: it gathers clues from the labels, and learns to rank answers by them."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import torch
from torch import Tensor

from vqaflow.errors import InputError
from vqaflow.evaluation.normalise import Key, normalise
from vqaflow.features.store import FeatureStore
from vqaflow.progress import in_batches
from vqaflow.settings.sections import TeacherSettings
from vqaflow.teaching.clues import Clues, Labels
from vqaflow.teaching.evidence import CaptionWords, Evidence, Tags
from vqaflow.teaching.lexicon import Lexicon
from vqaflow.teaching.likeness import BATCH_SIZE, Looks, draw
from vqaflow.teaching.ranker import Ranker, train_ranker
from vqaflow.training.runtime import Runtime
from vqaflow.vqa.answers import Targets, count_answers, scores_of

LESSONS = 4000  # labels, which are plenty for the ranker's few hundred weights


class Teacher:
    """Learns from `labelled`, and answers questions about the images `others`."""

    def __init__(
        self,
        labelled: pa.Table,
        others: Sequence[int],
        store: FeatureStore,
        captions: Sequence[pa.Table],
        lexicon: Lexicon,
        answers: int,
        settings: TeacherSettings,
        runtime: Runtime,
        key: Key = normalise,
    ) -> None:
        self.lexicon, self.runtime = lexicon, runtime
        known = labelled["image_id"].unique().to_pylist()
        if len(known) < 2:
            raise InputError("A teacher needs two labelled images. Raise the number of labels.")
        self.place_of: Mapping[int, int] = {id_: row for row, id_ in enumerate([*known, *others])}
        self.looks = Looks(store, list(self.place_of), len(known), runtime.device)
        self.answers = list(count_answers(labelled["answer"].to_pylist(), answers, key))
        worths = (scores_of(references, key) for references in labelled["answers"].to_pylist())
        targets = Targets(worths, self.answers, key)
        labels = Labels(
            lexicon.encode(labelled["question"].to_pylist()),
            self._places(labelled["image_id"].to_pylist()),
            targets.dense(torch.arange(len(labelled)), runtime.device),
            lexicon.encode(self.answers),
            torch.randperm(len(labelled))[:LESSONS].to(runtime.device),
        )

        evidence: list[Evidence] = [CaptionWords(c, self.place_of, lexicon) for c in captions]
        if settings.tags:
            texts = torch.cat([labels.questions, lexicon.encode(labelled["answer"].to_pylist())])
            evidence.append(Tags(texts, labels.image_of.repeat(2), self.looks, lexicon))
        self.clues = Clues(labels, self.looks, evidence, lexicon)
        self.ranker = self._learn_to_rank()

    @torch.no_grad()
    def answer(self, questions: Sequence[str], image_ids: Sequence[int]) -> Iterator[Tensor]:
        """The probability of each of `answers`, a batch at a time, on the CPU."""
        for batch in in_batches(len(questions), BATCH_SIZE, "batches of answers"):
            words, images = self.lexicon.encode(questions[batch]), self._places(image_ids[batch])
            clues = self.clues(words, images)
            with self.runtime.autocast():
                logits = self.ranker(clues)
            yield logits.softmax(1).cpu()

    def borrow(self, image_ids: Sequence[int], count: int, temperature: float) -> Tensor:
        """For each image, distinct labels whose images look like it: [images, at most count]."""
        drawn = torch.empty(
            len(image_ids), min(count, len(self.clues.labels.questions)), dtype=torch.int64
        )
        for images, rows in zip(
            self._places(image_ids).split(BATCH_SIZE), drawn.split(BATCH_SIZE), strict=True
        ):
            rows.copy_(draw(self.clues.image_likeness(images) / temperature, rows.shape[1]))
        return drawn

    def _learn_to_rank(self) -> Ranker:
        """An answer that only its own image has would give itself away, so it is no candidate."""
        labels = self.clues.labels
        batches = labels.lessons.split(BATCH_SIZE)
        for number, own in enumerate(batches):
            some = self.clues(labels.questions[own], labels.image_of[own], own)
            if not number:  # filled in place, as joining them would take twice the memory
                clues = some.new_empty(
                    len(some), len(labels.lessons), some.shape[2], dtype=torch.half
                )
            clues.narrow(1, number * BATCH_SIZE, len(own)).copy_(some)
        candidates = torch.cat([self.clues.elsewhere(own) > 0 for own in batches])
        return train_ranker(clues, labels.scores[labels.lessons], candidates, self.runtime)

    def _places(self, image_ids: Sequence[int]) -> Tensor:
        return torch.tensor([self.place_of[i] for i in image_ids], device=self.runtime.device)
