import math

import pytest

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.evaluation.caption_metrics import bleu, cider
from vqaflow.evaluation.caption_quality import measure_captions

OTHER = ["x", "y", "z", "w"]


def test_bleu_clips_counts_and_penalises_brevity():
    references = [[text.split() for text in ("the cat is on the mat", "there is a cat on the mat")]]
    assert bleu([["the"] * 7], references, 1) == pytest.approx(100 * 2 / 7)  # Papineni et al.'s
    assert bleu([["the", "cat", "is", "on"]], references, 4) == pytest.approx(100 * math.exp(-0.5))


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("a b c d", 1),
        ("e f g h", 0),
        # Two of four words and one of three bigrams, in a caption that is two words short.
        ("a b", (math.sqrt(2 / 4) + math.sqrt(1 / 3)) / 4 * math.exp(-4 / 72)),
        # A word counts no more often than the reference has it.
        ("a a a a", 1 / (4 * 2) / 4),
    ],
)
def test_cider_equals_values_worked_out_by_hand(caption, expected):
    found = cider([caption.split(), OTHER], [[["a", "b", "c", "d"]], [OTHER]])
    assert found == pytest.approx(1000 * (expected + 1) / 2)


def test_a_word_that_every_image_has_is_worth_nothing():
    assert cider([["a"], ["a"]], [[["a", "cat"]], [["a", "dog"]]]) == 0


def test_quality_is_reported_apart_for_seen_and_unseen_images(tmp_path):
    def captions(name, texts):
        rows = [{"image_id": i, "source": name, "caption": text} for i, text in enumerate(texts)]
        return write_table(tmp_path / name, tables.CAPTIONS, rows)

    names = ["labelled", "unlabelled", "development", "validation", "validation"]
    splits = [{"image_id": i, "split": name} for i, name in enumerate(names)]
    measure_captions(
        captions("model", ["a cow", "no idea", "a hen", "a fox", "no reference"]),
        captions("human", ["A cat.", "A dog.", "A hen.", "A fox."]),
        write_table(tmp_path / "splits", tables.IMAGE_SPLITS, splits),
        [captions("seen", ["a cat", "a dog"])],
        tmp_path / "quality",
    )
    assert [(r["images"], r["count"], r["bleu1"]) for r in rows_of(tmp_path / "quality")] == [
        ("validation", 1, 100),
        ("training", 2, 25),
        ("training, seen by the captioner", 2, 100),
    ]
