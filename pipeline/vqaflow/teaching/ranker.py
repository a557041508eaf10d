"""A small network that scores one answer from its clues, the same for every answer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqaflow.settings.sections import TrainingSettings
from vqaflow.training.loop import fit
from vqaflow.training.runtime import Runtime

WIDTH = 32
TRAINING = TrainingSettings(
    epochs=1, min_steps=300, batch_size=64, learning_rate=2e-2, schedule="cosine", checkpoint="last"
)


class Ranker(nn.Module):
    def __init__(self, lessons: Tensor) -> None:
        """A clue is held within its range in `lessons`: beyond that nothing was learned."""
        super().__init__()
        measures = [(*clue.aminmax(), *torch.std_mean(clue)) for clue in map(Tensor.float, lessons)]
        table = torch.tensor(measures, device=lessons.device)
        self.least, self.most, self.spread, self.mean = table.T[..., None, None]
        self.hidden, self.score = nn.Linear(len(lessons), WIDTH), nn.Linear(WIDTH, 1)

    def forward(self, clues: Tensor) -> Tensor:
        """[clues, questions, answers] to logits [questions, answers]."""
        standard = clues.clamp(self.least, self.most).sub_(self.mean).div_(self.spread + 1e-3)
        return self.score(self.hidden(standard.flatten(1).T).relu_()).view(clues.shape[1:]).float()


def train_ranker(clues: Tensor, scores: Tensor, candidates: Tensor, runtime: Runtime) -> Ranker:
    """`scores` and `candidates` are [questions, answers]."""
    ranker, scores = Ranker(clues).to(runtime.device), scores * candidates
    shares = scores / scores.sum(1, keepdim=True).clamp(min=1)

    def loss_of(rows: Tensor) -> Tensor:
        logits = ranker(clues[:, rows]).masked_fill(~candidates[rows], -30)
        return F.cross_entropy(logits, shares[rows])

    fit(ranker, loss_of, len(scores), TRAINING, runtime)
    return ranker
