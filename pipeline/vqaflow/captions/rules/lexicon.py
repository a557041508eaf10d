"""What a word means, by its first sense in WordNet."""

import functools
from typing import Any

from vqaflow.text.resources import nltk_data


def words(text: str) -> frozenset[str]:
    """A word list written as running text, with "_" for a space inside an entry."""
    return frozenset(word.replace("_", " ") for word in text.split())


COLORS = words("black blue brown gray green grey orange pink purple red violet white yellow")

# Ren et al.'s classes of noun that "what" can stand for.
OBJECT_CLASSES = words("animal artifact food object plant possession shape")

# Nouns whose first sense is not the one seen in photographs: WordNet's "table" is a table of data.
VISIBLE_SENSES = {
    "animal": words("animal tiger calf chick pet pony"),
    "artifact": words(
        "table sign tv television toaster racket trunk container book mouse wii smartphone "
        "plate pitcher kite bat board monitor speaker printer van cab tram court light meter glass "
        "microwave traffic_light traffic_lights drier dryer"
    ),
    "food": words("food hot_dog hot_dogs chili_dog corn_dog hotdog drink sub veggie"),
    "location": words("yard parking_lot field park zoo pen water left right background"),
    "shape": words("heart"),
    "person": words(
        "person people man male female someone others adult baby group crowd couple family"
    ),
}

# Nouns that name a part, a view or anything at all, and so answer nothing.
VAGUE = words(
    "area arrangement back background bit body bottom center closeup color cut design display edge "
    "end foreground front ground half image item level line lot object part photo photograph "
    "picture piece place row scene section set setting setup shape shot side space spot stack "
    "structure stuff surface system thing top turn type unit variety view way well while work"
)

# "On display" and "in line" are idioms without an article.
BARE = words("display front home line place television top town tv")

# The first of each pair is answered as the second, so that one thing is one answer class.
SPELLINGS = {
    "bike": "bicycle",
    "bikes": "bicycles",
    "busses": "buses",
    "doughnut": "donut",
    "doughnuts": "donuts",
    "grey": "gray",
    "jetliner": "airliner",
    "jetliners": "airliners",
    "motorbike": "motorcycle",
    "motorbikes": "motorcycles",
    "plane": "airplane",
    "planes": "airplanes",
}

# The senses under which WordNet files things that other things can be in.
PLACES = (
    "structure.n.01 container.n.01 vehicle.n.01 way.n.06 facility.n.01 location.n.01 "
    "body_of_water.n.01 geological_formation.n.01 vegetation.n.01 plumbing_fixture.n.01 "
    "seat.n.03 bed.n.01 cabinet.n.01 home_appliance.n.01 mirror.n.01 sky.n.01 workplace.n.01"
)


@functools.cache
def noun_class(noun: str) -> str:
    """WordNet's lexicographer class, such as "animal", or "" for a word that is no known noun."""
    for name, nouns in VISIBLE_SENSES.items():
        if noun in nouns or singular(noun) in nouns:
            return name
    sense = _first_sense(noun)
    return sense.lexname().removeprefix("noun.") if sense else ""


def is_object(noun: str) -> bool:
    return noun_class(noun) in OBJECT_CLASSES and singular(noun) not in VAGUE


def is_animate(noun: str) -> bool:
    return noun_class(noun) in ("person", "animal")


def is_place(noun: str) -> bool:
    """Whether things can be in it: a region, a room, a vehicle or a container, but no garment."""
    if singular(noun) in VAGUE:
        return False
    return noun_class(noun) == "location" or not _ancestors(noun).isdisjoint(PLACES.split())


def is_clothing(noun: str) -> bool:
    return "clothing.n.01" in _ancestors(noun)


def needs_article(noun: str) -> bool:
    """Whether it is a common noun that cannot follow a preposition alone, as in "on table"."""
    sense = _first_sense(noun)
    if noun in BARE or not sense or sense.instance_hypernyms():
        return False
    return noun_class(noun) in ("artifact", "object", "location", "plant")


@functools.cache
def singular(noun: str) -> str:
    # WordNet lists some plurals ("men", "colors") as entries of their own, ahead of the singular.
    forms = _wordnet()._morphy(noun, "n")
    return next((form for form in forms if form != noun and not noun.endswith("ss")), noun)


@functools.cache
def verb_stem(word: str) -> str:
    """The infinitive, or "" for a word that is no form of a verb."""
    return _wordnet().morphy(word, "v") or ""


@functools.cache
def mostly_noun(word: str) -> bool:
    """Whether WordNet's tagged texts use the word as a noun at least as often as a verb."""
    return bool(noun_class(word)) and _uses(singular(word), "n") >= _uses(verb_stem(word), "v")


def _uses(lemma: str, part_of_speech: str) -> int:
    return sum(sense.count() for sense in _wordnet().lemmas(lemma, part_of_speech))


def _first_sense(noun: str) -> Any:
    senses = _wordnet().synsets(singular(noun.replace(" ", "_")), "n")
    return senses[0] if senses else None


@functools.cache
def _ancestors(noun: str) -> frozenset[str]:
    sense = _first_sense(noun)
    paths = sense.hypernym_paths() if sense else []
    return frozenset(ancestor.name() for path in paths for ancestor in path)


@functools.cache
def _wordnet() -> Any:
    import nltk

    nltk.data.path.insert(0, str(nltk_data()))
    return nltk.corpus.wordnet
