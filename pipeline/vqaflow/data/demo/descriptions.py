"""True captions of a scene, and true phrases about its items."""

from collections import Counter
from random import Random

from vqaflow.data.demo.language import fill
from vqaflow.data.demo.scenes import Item, Scene

_CAPTIONS_PER_SCENE = 5
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five"}

_FULL_PHRASE = "a {colour} {shape} in the {place}"
_PHRASES = ("a {colour} {shape}", _FULL_PHRASE, "a {shape} in the {place}")
_SENTENCES = (
    "a {colour} {shape} is in the {place}",
    "there is a {colour} {shape} in the {place}",
    "the {place} has a {colour} {shape}",
)


def captions(scene: Scene, rng: Random) -> list[str]:
    """Five different sentences. Like a person's, each tells only part of the scene."""
    sentences: list[str] = []
    while len(sentences) < _CAPTIONS_PER_SCENE:
        [write] = rng.choices([_one_item, _two_items, _group, _inventory], [4, 3, 2, 1])
        sentence = write(scene, rng)
        if sentence not in sentences:
            sentences.append(sentence)
    return [f"{sentence.capitalize()}." for sentence in sentences]


def phrases(item: Item, rng: Random) -> list[str]:
    """One or two region descriptions."""
    return [_describe(template, item) for template in rng.sample(_PHRASES, rng.randint(1, 2))]


def _describe(template: str, item: Item) -> str:
    return fill(template, colour=item.colour, shape=item.shape, place=item.place)


def _one_item(scene: Scene, rng: Random) -> str:
    return _describe(rng.choice(_SENTENCES), rng.choice(scene.items))


def _two_items(scene: Scene, rng: Random) -> str:
    first, second = rng.sample(scene.items, 2)
    if _describe(_FULL_PHRASE, first) == _describe(_FULL_PHRASE, second):
        return _group(scene, rng)
    opening = "a {colour} {shape}" if first.place == second.place else _FULL_PHRASE
    return f"{_describe(opening, first)} and {_describe(_FULL_PHRASE, second)}"


def _group(scene: Scene, rng: Random) -> str:
    """Count a shape that repeats, in one place or in the whole picture."""
    counts = Counter(
        (item.shape, where) for item in scene.items for where in (item.place, "picture")
    )
    groups = [group for group, count in counts.items() if count > 1]
    if not groups:
        return _one_item(scene, rng)
    shape, where = rng.choice(groups)
    return f"{_counted(shape, counts[shape, where])} are in the {where}"


def _inventory(scene: Scene, rng: Random) -> str:
    counts = Counter(item.shape for item in scene.items)
    *others, last = (_counted(shape, count) for shape, count in counts.items())
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"a {rng.choice(['picture', 'drawing'])} of {listed}"


def _counted(shape: str, count: int) -> str:
    return fill("a {shape}" if count == 1 else _NUMBERS[count] + " {shape}s", shape=shape)
