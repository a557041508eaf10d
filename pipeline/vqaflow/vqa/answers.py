"""The answer vocabulary, and training targets over it."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from vqaflow import tables
from vqaflow.evaluation.metric import score
from vqaflow.evaluation.normalise import Key, normalise
from vqaflow.layers.ragged import Ragged
from vqaflow.layers.transfer import select_rows
from vqaflow.text.vocabulary import commonest


def count_answers(answers: Iterable[str], limit: int, key: Key = normalise) -> dict[str, int]:
    """The commonest answers. Spellings that the metric equates count as their commonest one."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for answer, count in Counter(answers).items():
        spellings[key(answer)][answer.strip()] += count
    totals = Counter({commonest(group, 1)[0][0]: group.total() for group in spellings.values()})
    return dict(commonest(totals, limit))


def write_answers(path: Path, counts: dict[str, int]) -> None:
    rows = ({"id": i, "answer": a, "count": n} for i, (a, n) in enumerate(counts.items()))
    tables.write(path, tables.ANSWERS, rows)


def scores_of(references: Sequence[str], key: Key = normalise) -> dict[str, float]:
    """What each of a question's human answers would score."""
    spellings = {key(reference): reference for reference in references}
    return {spelling: score(spelling, references, key) for spelling in spellings.values()}


class Targets:
    """What each answer is worth on each question, stored sparsely."""

    def __init__(
        self, worths: Iterable[Mapping[str, float]], answers: Sequence[str], key: Key = normalise
    ) -> None:
        self.answers = len(answers)
        index = {key(answer): i for i, answer in enumerate(answers)}
        ids, scores, counts = array("q"), array("f"), []
        for given in worths:
            known = [(index[same], v) for a, v in given.items() if (same := key(a)) in index]
            ids.extend(number for number, _ in known)
            scores.extend(worth for _, worth in known)
            counts.append(len(known))
        layout = Ragged(torch.tensor(counts), torch.device("cpu"))
        self.ids, self.scores = (layout.pad(torch.from_numpy(np.asarray(v))) for v in (ids, scores))

    def to(self, device: torch.device) -> Self:
        self.ids, self.scores = self.ids.to(device), self.scores.to(device)
        return self

    def dense(self, rows: Tensor, device: torch.device) -> Tensor:
        """[rows, answers]"""
        ids, scores = (select_rows(part, rows).to(device) for part in (self.ids, self.scores))
        return scores.new_zeros(len(rows), self.answers).scatter_add_(1, ids, scores)
