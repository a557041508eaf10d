"""Counting objects from attention and boxes (Zhang, Hare and Prügel-Bennett 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_iou

PIECES = 16


class Activation(nn.Module):
    """A learned, rising, piecewise linear map of [0, 1] onto itself. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.rises = nn.Parameter(torch.ones(PIECES))

    def forward(self, x: Tensor) -> Tensor:
        rises = self.rises.abs() / self.rises.abs().sum()
        position = PIECES * x.reshape(x.shape[:2].numel(), -1)  # [B x glimpses, values]
        piece = position.detach().long().clamp(0, PIECES - 1)
        # Each row reads its own copy of the tables. On a GPU, the atomic additions of the gradient
        # would otherwise all wait for the same 16 addresses.
        start, rise = (
            table.expand(len(piece), -1).gather(1, piece)
            for table in (rises.cumsum(0) - rises, rises)
        )
        return (start + (position - piece) * rise).view_as(x)


class Counter(nn.Module):
    """Counts the most attended boxes, with overlapping boxes as one object."""

    def __init__(self, objects: int) -> None:
        super().__init__()
        self.objects = objects
        self.f = nn.ModuleList(Activation() for _ in range(8))

    def forward(self, boxes: Tensor, logits: Tensor) -> Tensor:
        """Boxes [B, N, 4] and logits [B, glimpses, N] to counts [B, glimpses, objects + 1].

        A count is one-hot, blurred between whole numbers and scaled by its confidence. Padding
        has an empty box and the logit -inf.
        """
        f, missing = self.f, max(0, self.objects - boxes.shape[1])
        logits, chosen = F.pad(logits, (0, missing), value=-torch.inf).topk(self.objects)
        boxes = F.pad(boxes, (0, 0, 0, missing))[:, None].take_along_dim(chosen[..., None], 2)
        attention = logits.sigmoid()  # [B, glimpses, objects]
        relevance = attention[..., :, None] * attention[..., None, :]
        distance = 1 - box_iou(boxes, boxes).nan_to_num()

        edges = f[0](relevance) * f[1](distance)  # none between boxes of one object
        # Duplicates have the same attention, and the same edges to all other boxes.
        rows = f[3](relevance) * f[4](distance)
        same_edges = f[2](1 - (rows[..., :, None, :] - rows[..., None, :, :]).abs())
        same_attention = f[2](1 - (attention[..., :, None] - attention[..., None, :]).abs())
        share = 1 / (_product(same_edges) * same_attention).sum(-1)

        # With its loops, a graph of n objects has n squared edges.
        between = (edges * share[..., :, None] * share[..., None, :]).sum((-1, -2))
        loops = (f[0](attention.square()) * share).sum(-1)
        count = (between + loops + 1e-20).sqrt().clamp(max=self.objects)
        numbers = torch.arange(self.objects + 1, device=count.device)
        one_hot = (1 - (count[..., None] - numbers).abs()).relu()

        sure_of_attention = (f[5](attention) - 0.5).abs().mean(-1)
        sure_of_overlap = (f[6](distance) - 0.5).abs().mean((-1, -2))
        return one_hot * f[7](sure_of_attention + sure_of_overlap)[..., None]


def _product(factors: Tensor) -> Tensor:
    """Over the last axis. The gradient of `prod` would search for zeros, which stalls a GPU."""
    return factors.clamp(min=1e-8).log().sum(-1).exp()
