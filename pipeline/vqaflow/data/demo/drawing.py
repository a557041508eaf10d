"""Scenes as pictures."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from PIL import Image, ImageDraw

from vqaflow.data.demo.scenes import CELL, SIDE, Scene

Rgb = tuple[int, ...]
Polygon = Sequence[tuple[float, float]]

_PAINTS = {
    "red": (226, 38, 44),
    "blue": (36, 98, 250),
    "green": (40, 196, 72),
    "yellow": (253, 228, 44),
    "purple": (160, 58, 214),
    "orange": (252, 138, 22),
    "white": (252, 252, 250),
}
# Each place fades from the first colour at its top to the second at its bottom.
_BACKGROUNDS = {
    "sky": ((152, 178, 204), (186, 202, 214)),
    "field": ((150, 150, 108), (128, 134, 92)),
    "lake": ((66, 104, 114), (48, 80, 94)),
}
# Pillow's polygons have hard edges, so shapes are drawn this many times too large and reduced.
_OVERSAMPLING = 8


def _ring(corners: int, radii: Sequence[float]) -> Polygon:
    """Corners at equal angles from the top, at each of the radii in turn, stretched to 0..1."""
    polar = [(radii[i % len(radii)], math.tau * i / corners) for i in range(corners)]
    xs = [radius * math.sin(angle) for radius, angle in polar]
    ys = [-radius * math.cos(angle) for radius, angle in polar]
    return list(zip(_stretch(xs), _stretch(ys), strict=True))


def _stretch(values: list[float]) -> list[float]:
    return [(value - min(values)) / (max(values) - min(values)) for value in values]


_CROSS_STEPS = (0, 1, 1, 2, 2, 3, 3, 2, 2, 1, 1, 0)
_POLYGONS: dict[str, Polygon] = {
    "circle": _ring(64, [1]),
    "square": [(0, 0), (1, 0), (1, 1), (0, 1)],
    "triangle": _ring(3, [1]),
    "star": _ring(10, [1, 0.46]),
    # Around a cross, y takes the steps that x took a quarter turn before.
    "cross": [(x / 3, _CROSS_STEPS[i - 3] / 3) for i, x in enumerate(_CROSS_STEPS)],
    "diamond": _ring(4, [1]),
}


def draw(scene: Scene) -> Image.Image:
    image = _background(scene.rows).copy()
    for item in scene.items:
        sprite = _sprite(item.shape, item.colour, item.size)
        image.paste(sprite, (item.x, item.y), mask=sprite)
    return image


@cache
def _background(rows: tuple[str, ...]) -> Image.Image:
    lines: list[Rgb] = []
    for place, band in groupby(rows):
        height = CELL * len(list(band))
        lines += [_mix(*_BACKGROUNDS[place], y / height) for y in range(height)]
    return Image.frombytes("RGB", (SIDE, SIDE), b"".join(bytes(line) * SIDE for line in lines))


@cache
def _sprite(shape: str, colour: str, size: int) -> Image.Image:
    """The shape on a clear ground, with a darker edge that sets it off from any place."""
    large = size * _OVERSAMPLING
    sprite = Image.new("RGBA", (large, large))
    ImageDraw.Draw(sprite).polygon(
        [(round(x * (large - 1)), round(y * (large - 1))) for x, y in _POLYGONS[shape]],
        fill=_PAINTS[colour],
        outline=_mix(_PAINTS[colour], (0, 0, 0), 0.45),
        width=_OVERSAMPLING,
    )
    return sprite.reduce(_OVERSAMPLING)


def _mix(start: Rgb, end: Rgb, share: float) -> Rgb:
    return tuple(round(a + share * (b - a)) for a, b in zip(start, end, strict=True))
