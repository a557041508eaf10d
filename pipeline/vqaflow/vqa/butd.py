"""Bottom-Up and Top-Down attention (Anderson et al. 2018), over regions without padding."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqaflow.features.store import Regions
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.linear import classifier, linear, projection
from vqaflow.text.recurrent import final_state
from vqaflow.text.sentences import Sentences
from vqaflow.vqa.model import VqaModel


class TopDownAttention(nn.Module):
    def __init__(self, region_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.region = projection(region_width, width)
        self.question = projection(width, width)
        self.score = nn.Sequential(Dropout(dropout), linear(width, 1))

    def forward(self, regions: Regions, question: Tensor) -> Tensor:
        """Each image's regions, averaged by their relevance to its question: [B, region_width]."""
        vectors, image = regions.vectors, regions.layout()
        joint = regions.expand(self.region(vectors)) * image.spread(self.question(question))
        # A fused weighted sum. It stays in float32: CUDA has no bfloat16 gradient for it.
        return F.embedding_bag(
            regions.expand(torch.arange(len(vectors), device=vectors.device)),
            vectors,
            image.offsets[: len(question)].long(),
            mode="sum",
            per_sample_weights=image.softmax(self.score(joint))[:, 0],
        )


class BUTD(VqaModel):
    def __init__(
        self,
        region_width: int,
        answers: int,
        width: int,
        attention_dropout: float,
        classifier_dropout: float,
        **text: int,
    ) -> None:
        super().__init__(**text)
        self.gru = nn.GRU(self.embedding.embedding_dim, width)
        self.attention = TopDownAttention(region_width, width, attention_dropout)
        self.question = projection(width, width)
        self.image = projection(region_width, width)
        self.classifier = classifier(width, answers, classifier_dropout)

    def forward(self, regions: Regions, questions: Sentences) -> Tensor:
        question = final_state(self.gru, self.embedding, questions)
        image = self.attention(regions, question)
        return self.classifier(self.question(question) * self.image(image)).float()
