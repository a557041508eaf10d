"""Linear layers with weight norm, as BUTD and its descendants have them."""

from torch import nn
from torch.nn.utils.parametrizations import weight_norm

from vqaflow.layers.dropout import Dropout


def linear(inputs: int, outputs: int) -> nn.Module:
    """One gain for the whole matrix, as in the common PyTorch versions."""
    return weight_norm(nn.Linear(inputs, outputs), dim=None)  # type: ignore[arg-type]


def projection(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(linear(inputs, outputs), nn.ReLU(inplace=True))


def classifier(width: int, answers: int, dropout: float) -> nn.Module:
    return nn.Sequential(projection(width, 2 * width), Dropout(dropout), linear(2 * width, answers))
