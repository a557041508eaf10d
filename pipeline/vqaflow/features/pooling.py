"""Boxes, and pooling a feature map over them. A box is x1, y1, x2, y2 as fractions."""

import torch
from torch import Tensor


def grid_boxes(side: int) -> Tensor:
    """The cells of a side x side grid, row by row: [side * side, 4]."""
    edges = torch.arange(side) / side
    corners = torch.cartesian_prod(edges, edges).flip(1)
    return torch.cat([corners, corners + 1 / side], 1)


def pool_boxes(maps: Tensor, boxes: Tensor) -> Tensor:
    """The mean of maps [B, C, H, W] inside boxes [B, N, 4], as [B, N, C].

    Each cell counts by the area that it shares with the box.
    """

    def overlap(low: Tensor, high: Tensor, cells: int) -> Tensor:
        edges = torch.arange(cells + 1, device=boxes.device) / cells
        shared = high[..., None].minimum(edges[1:]) - low[..., None].maximum(edges[:-1])
        return shared.clamp(min=0)

    x1, y1, x2, y2 = boxes.float().unbind(-1)
    rows, columns = overlap(y1, y2, maps.shape[2]), overlap(x1, x2, maps.shape[3])
    weights = (rows[..., :, None] * columns[..., None, :]).flatten(2)
    weights = weights / weights.sum(-1, keepdim=True).clamp(min=1e-12)
    return weights @ maps.float().flatten(2).mT
