from itertools import product

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import regions_of, rows_of, tiny_captioner, write_store, write_table
from vqaflow import tables
from vqaflow.captions.captioner.stages import caption_images, merge_folds, train_captioner
from vqaflow.data.splits import split_captions
from vqaflow.settings.sections import CaptionerSettings, TrainingSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import EOS, SPECIALS


def score(captioner, image, captions):
    """Without a cache: whole captions, or their beginnings, in one pass."""
    sentences = Sentences.of(captions, 9)
    return captioner(regions_of([image]), sentences, torch.tensor([len(captions)])).tolist()


def plain_beam_search(captioner, image, beams, words, max_words):
    best = [[]]
    while any(caption[-1:] != [EOS] for caption in best):
        candidates = [caption for caption in best if caption[-1:] == [EOS]]
        for caption in (caption for caption in best if caption[-1:] != [EOS]):
            options = [*words * (len(caption) < max_words), *[EOS] * bool(caption)]
            candidates += [[*caption, token] for token in options]
        ranked = sorted(zip(score(captioner, image, candidates), candidates, strict=True))
        best = [caption for _, caption in ranked[::-1][:beams]]
    return best


@settings(max_examples=20)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(1, 4), st.integers(0, 99))
@torch.no_grad()
def test_cached_batched_decoding_equals_uncached(counts, beams, seed):
    captioner = tiny_captioner(vocabulary_size=12, max_words=5, seed=seed)
    images = [5 * torch.randn(count, 7) for count in counts]
    found = captioner.decoder.write(*captioner.encode(regions_of(images)), beams).tolist()
    words = list(range(len(SPECIALS), 12))
    assert found == [c for i in images for c in plain_beam_search(captioner, i, beams, words, 5)]


@pytest.mark.parametrize("seed", range(3))
def test_enough_beams_find_the_likeliest_caption_of_all(seed):
    captioner, image = tiny_captioner(7, 3, seed), torch.randn(3, 7)
    captions = [[*words, EOS] for n in (1, 2, 3) for words in product((5, 6), repeat=n)]
    _, best = max(zip(score(captioner, image, captions), captions, strict=True))
    assert captioner.write(regions_of([image]), 14).tolist() == [best]


def test_a_captions_probability_does_not_depend_on_its_batch():
    captioner, images = tiny_captioner(), [torch.randn(count, 7) for count in (2, 5)]
    groups = [[5, EOS]], [[6, 7, 8, EOS], [8, EOS]]
    together = captioner(
        regions_of(images), Sentences.of([*groups[0], *groups[1]], 5), torch.tensor([1, 2])
    )
    alone = [
        score(captioner, i, [c])[0] for i, group in zip(images, groups, strict=True) for c in group
    ]
    assert together.tolist() == pytest.approx(alone, abs=1e-5)


def test_training_images_are_captioned_by_a_captioner_that_has_not_seen_them(tmp_path, compute):
    """Each image shows an animal, which can be learned, and has a name, which can be memorised."""
    torch.manual_seed(0)
    animals, ids = ["cat", "dog"], range(28)
    write_store(tmp_path / "features", {i: 3 * torch.eye(30)[[i % 2, i + 2]] for i in ids})
    names = ["labelled"] * 8 + ["unlabelled"] * 12 + ["development"] * 4 + ["validation"] * 4
    splits = [{"image_id": i, "split": name} for i, name in enumerate(names)]
    human = [{"image_id": i, "caption": f"A {animals[i % 2]} named n{i}."} for i in ids]
    parts = {name: tmp_path / name for name in ("training", "development")}
    files = {name: tmp_path / name for name in ("model", "vocabulary", "splits")}
    split_captions(
        write_table(tmp_path / "human", tables.CAPTIONS, human),
        write_table(files["splits"], tables.IMAGE_SPLITS, splits),
        **parts,
    )

    training = TrainingSettings(120, 0, 20, "adam", 1e-2, "cosine", checkpoint="last")
    narrow = CaptionerSettings(32, 1, 2, 0.0, 0.0, training=training)
    folds = [tmp_path / f"fold{fold}" for fold in range(3)]
    for fold, output in enumerate(folds):
        common = dict(
            **files, features=[tmp_path / "features"], fold=fold, folds=2, compute=compute
        )
        train_captioner(**parts, **common, curves=tmp_path / "curves", settings=narrow)
        caption_images(**common, captions=output, beams=2)
    merge_folds(folds, tmp_path / "merged")

    def named_rightly(file):
        return [r["image_id"] for r in rows_of(file) if r["caption"].endswith(f" n{r['image_id']}")]

    assert named_rightly(folds[0]) == list(range(20))
    assert named_rightly(tmp_path / "merged") == []
    found = [(row["image_id"], row["caption"].split()[1]) for row in rows_of(tmp_path / "merged")]
    assert found == [(i, animals[i % 2]) for i in ids]
