"""What a scene holds: coloured shapes on a grid whose rows are sky, field or lake."""

from dataclasses import dataclass
from random import Random

SHAPES = ("circle", "square", "triangle", "star", "cross", "diamond")
COLOURS = ("red", "blue", "green", "yellow", "purple", "orange", "white")
PLACES = ("sky", "field", "lake")

# A cell is the stride of a ResNet's last layer, so a scene has one grid feature a cell.
CELL = 32
GRID = 4
SIDE = CELL * GRID

# Without repeated shapes, counts above two would be too rare to learn.
_REPEAT_CHANCE = 0.4


@dataclass(frozen=True)
class Item:
    """An object in a scene. It spans a square of `size` pixels from its top left corner."""

    shape: str
    colour: str
    place: str
    x: int
    y: int
    size: int

    @property
    def box(self) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2 as fractions of the image."""
        right, bottom = self.x + self.size, self.y + self.size
        return self.x / SIDE, self.y / SIDE, right / SIDE, bottom / SIDE


@dataclass(frozen=True)
class Scene:
    rows: tuple[str, ...]  # The place of each row of cells, from the top.
    items: tuple[Item, ...]


def random_scene(rng: Random) -> Scene:
    """Two to five items, each inside a cell of its own."""
    rows = ["sky", *rng.sample(["field", "lake"], 2)]
    taller = rng.randrange(len(rows))
    rows.insert(taller, rows[taller])

    items: list[Item] = []
    for cell in rng.sample(range(GRID * GRID), rng.randint(2, 5)):
        row, column = divmod(cell, GRID)
        repeats = bool(items) and rng.random() < _REPEAT_CHANCE
        shape = items[0].shape if repeats else rng.choice(SHAPES)
        size = rng.randint(24, 28)
        x, y = (index * CELL + rng.randint(1, CELL - size - 1) for index in (column, row))
        items.append(Item(shape, rng.choice(COLOURS), rows[row], x, y, size))
    return Scene(tuple(rows), tuple(items))
