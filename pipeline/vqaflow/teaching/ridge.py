"""Kernel ridge regression that can also predict its own examples as if their image were new."""

from collections.abc import Callable
from itertools import pairwise, starmap

import torch
from torch import Tensor

Kernel = Callable[[Tensor], Tensor]  # from examples' row numbers [n] to their likeness [n, n]
BLOCK = 6000  # examples


class Ridge:
    """With more examples than `block`, it averages regressions that each see some of the images.

    That keeps time and memory linear in the examples (Zhang, Duchi and Wainwright 2013).
    """

    def __init__(
        self,
        kernel: Kernel,
        targets: Tensor,
        image_of: Tensor,
        block: int = BLOCK,
        own: Tensor | None = None,
    ) -> None:
        """`own` are the examples that it will be asked about: by default, all."""
        own = torch.arange(len(targets), device=targets.device) if own is None else own
        self.place = torch.full_like(image_of, -1).index_copy_(
            0, own, torch.arange(len(own), device=own.device)
        )
        blocks = -(-len(targets) // block)
        self.weights, self.own_part = torch.empty_like(targets), targets[own]
        for number in range(blocks):
            rows = (image_of % blocks == number).nonzero()[:, 0]
            rows = rows[image_of[rows].argsort(stable=True)]
            inverse = _regularised_inverse(kernel(rows))
            weights = inverse @ targets[rows]
            # The residuals are `weights`. Without an image they would be these, in closed form.
            _, sizes = image_of[rows].unique(return_counts=True)
            left_out = torch.empty_like(weights)
            for image in starmap(slice, pairwise([0, *sizes.cumsum(0).tolist()])):
                left_out[image] = torch.linalg.solve(inverse[image, image], weights[image])
            self.weights[rows] = weights / blocks
            asked = self.place[rows] >= 0
            self.own_part[self.place[rows[asked]]] = (left_out - weights)[asked] / blocks

    def __call__(self, likeness: Tensor, own: Tensor | None = None) -> Tensor:
        """Predictions from the likeness to every example, [B, examples].

        Where they are for examples themselves, `own` has their row numbers.
        """
        predicted = likeness @ self.weights
        return predicted if own is None else predicted - self.own_part[self.place[own]]


def _regularised_inverse(likeness: Tensor) -> Tensor:
    likeness.diagonal().add_(1)
    return torch.cholesky_inverse(torch.linalg.cholesky(likeness))
