"""Folds a frozen network's batch norms into its convolutions."""

from itertools import pairwise

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

FROZEN_EPSILON = 1e-5  # DETR's frozen batch norms do not state theirs


def fold_batch_norms(network: nn.Module) -> None:
    """For ResNets, where each batch norm is listed straight after the convolution that feeds it."""
    for parent in list(network.modules()):
        for (_, layer), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and hasattr(norm, "running_var"):
                state, epsilon = norm.state_dict(), getattr(norm, "eps", FROZEN_EPSILON)
                layer.weight, layer.bias = fuse_conv_bn_weights(
                    layer.weight,
                    layer.bias,
                    state["running_mean"],
                    state["running_var"],
                    epsilon,
                    state["weight"],
                    state["bias"],
                )
                setattr(parent, name, nn.Identity())
