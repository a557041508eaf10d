"""The teacher at work: it labels images, and it judges the pairs of other sources."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vqaflow import tables
from vqaflow.captions.densecap import thinned_pairs
from vqaflow.data.splits import image_ids
from vqaflow.evaluation.normalise import KEYS
from vqaflow.features.store import FeatureStore
from vqaflow.generation.pseudo_labels import Pair, write_pseudo_labels
from vqaflow.settings.sections import (
    ComputeSettings,
    Matching,
    TeacherSettings,
    ThinningSettings,
    Tokeniser,
)
from vqaflow.teaching.lexicon import Lexicon
from vqaflow.teaching.teacher import Teacher
from vqaflow.text.resources import stop_words
from vqaflow.text.vectors import look_up
from vqaflow.training.runtime import Runtime, start


def teach(
    labelled: Path,
    splits: Path,
    features: list[Path],
    captions: list[Path],
    caption_questions: list[Path],
    pairs: Path,
    source: str,
    seed: int,
    settings: TeacherSettings,
    answers: int,
    thinning: ThinningSettings,
    compute: ComputeSettings,
    glove: Path | None = None,
    matching: Matching = "official",
    tokeniser: Tokeniser = "words",
) -> None:
    """Labels the unlabelled images with borrowed questions, and with those from their captions."""
    runtime, rng = start(compute, seed), np.random.default_rng(seed)
    labels, ids = tables.read(labelled), image_ids(splits, "unlabelled").tolist()
    made = [pair for file in caption_questions for pair in thinned_pairs(file, ids, thinning, rng)]
    borrowed: Iterable[Pair] = ()
    if settings.per_image and ids:
        teacher = _teacher(
            labels,
            ids,
            [],
            features,
            captions,
            glove,
            answers,
            matching,
            tokeniser,
            settings,
            runtime,
        )
        borrowed = _borrowed_pairs(teacher, labels, ids, settings)
    write_pseudo_labels(pairs, chain(made, borrowed), source, seed, tokeniser, matching)


def _borrowed_pairs(
    teacher: Teacher, labels: pa.Table, ids: list[int], settings: TeacherSettings
) -> Iterator[Pair]:
    rows = teacher.borrow(ids, settings.per_image, settings.temperature).numpy()
    texts = labels["question"].to_pylist()
    questions = [texts[row] for row in rows.flat]
    images = np.repeat(ids, rows.shape[1]).tolist()
    count = min(settings.guesses, len(teacher.answers))
    likeliest = (batch.topk(count) for batch in teacher.answer(questions, images))
    ranked = (zip(top.indices.tolist(), top.values.tolist(), strict=True) for top in likeliest)
    for image, question, (numbers, shares) in zip(
        images, questions, chain.from_iterable(ranked), strict=True
    ):
        guesses = {teacher.answers[n]: share for n, share in zip(numbers, shares, strict=True)}
        yield Pair(image, question, next(iter(guesses)), guesses=guesses if count > 1 else None)


def score_confidence(
    pairs: Path,
    labelled: Path,
    features: list[Path],
    captions: list[Path],
    scored: Path,
    seed: int,
    answers: int,
    compute: ComputeSettings,
    glove: Path | None = None,
    matching: Matching = "official",
    tokeniser: Tokeniser = "words",
) -> None:
    """Gives each pair the probability that a teacher who reads `captions` gives its answer."""
    table, runtime = tables.read(pairs), start(compute, seed)
    confidence = np.zeros(len(table), np.float32)
    if len(table):
        questions, images = table["question"].to_pylist(), table["image_id"].to_pylist()
        known, ids = tables.read(labelled), sorted(set(images))
        teacher = _teacher(
            known,
            ids,
            questions,
            features,
            captions,
            glove,
            answers,
            matching,
            tokeniser,
            TeacherSettings(),
            runtime,
        )
        number = {KEYS[matching](answer): n for n, answer in enumerate(teacher.answers)}
        probabilities = chain.from_iterable(b.numpy() for b in teacher.answer(questions, images))
        given = map(KEYS[matching], table["answer"].to_pylist())
        for row, (answer, shares) in enumerate(zip(given, probabilities, strict=True)):
            if answer in number:
                confidence[row] = shares[number[answer]]
    tables.write(scored, tables.PSEUDO_LABELS, tables.with_column(table, "confidence", confidence))


def _teacher(
    labels: pa.Table,
    ids: Sequence[int],
    questions: Sequence[str],
    features: list[Path],
    captions: list[Path],
    glove: Path | None,
    answers: int,
    matching: Matching,
    tokeniser: Tokeniser,
    settings: TeacherSettings,
    runtime: Runtime,
) -> Teacher:
    """It reads only the captions of the labelled images and of `ids`, each source on its own."""
    read = pc.field("image_id").isin([*labels["image_id"].to_pylist(), *ids])
    sources = []
    if captions:
        table = tables.read(*captions).filter(read)
        sources = [table.filter(pc.field("source") == name) for name in table["source"].unique()]
    columns = [labels["question"], labels["answer"], *(source["caption"] for source in sources)]
    texts = chain(["yes no or"], questions, *(tables.each(column) for column in columns))
    lexicon = Lexicon(texts, stop_words(), partial(look_up, glove=glove), runtime.device, tokeniser)
    store = FeatureStore(features)
    return Teacher(labels, ids, store, sources, lexicon, answers, settings, runtime, KEYS[matching])
