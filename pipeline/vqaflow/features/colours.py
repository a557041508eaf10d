"""Names the colours of pixels with the eleven basic terms of English."""

import torch
from torch import Tensor

COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "pink"),
    *("brown", "black", "gray", "white"),
)
_HUE_ENDS = (14.0, 40.0, 68.0, 170.0, 255.0, 300.0, 342.0)  # degrees; beyond pink it is red again


def name_colours(pixels: Tensor) -> Tensor:
    """Each pixel's index in COLOURS, from RGB values [..., 3] between 0 and 1."""
    red, green, blue = pixels.unbind(-1)
    value = pixels.amax(-1)
    saturation = 1 - pixels.amin(-1) / value.clamp(min=1e-6)
    hue = torch.atan2(3**0.5 * (green - blue), 2 * red - green - blue).rad2deg() % 360
    names = torch.bucketize(hue, hue.new_tensor(_HUE_ENDS)) % len(_HUE_ENDS)

    # Later lines override earlier ones.
    orange, reddish = names == COLOURS.index("orange"), names == COLOURS.index("red")
    for name, where in (
        ("pink", reddish & (saturation < 0.4) & (value > 0.7)),
        ("brown", orange & ((value < 0.7) | (saturation < 0.5))),
        ("brown", reddish & (saturation < 0.5) & (value <= 0.7)),
        ("gray", saturation < 0.2),
        ("white", (saturation < 0.2) & (value > 0.72)),
        ("black", value < 0.22),
    ):
        names = names.masked_fill(where, COLOURS.index(name))
    return names
