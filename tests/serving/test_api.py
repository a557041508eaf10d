import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Thread

import numpy as np
import pytest
from PIL import Image

from model_directories import FORMAT_1_MODEL, QUESTIONS, pack_model, write_images
from vqaflow.api import InputError, Model
from vqaflow.serving import perception

THREAD_COUNT = 4


@pytest.fixture
def images(tmp_path):
    return write_images(tmp_path / "images", 4)


def map_in_threads(function, items):
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        return list(pool.map(function, items))


def test_a_format_1_model_gives_its_recorded_answers(images, tmp_path):
    model = Model(FORMAT_1_MODEL, "cpu")
    for row in json.loads(FORMAT_1_MODEL.with_name("format1-answers.json").read_text()):
        answers = model.ask(tmp_path / "images" / row["image"], row["question"])
        confidences = {answer.answer: answer.confidence for answer in answers}
        assert confidences == pytest.approx(row["confidences"], abs=2e-4)


def test_a_format_1_model_labels_with_its_question_bank(images):
    pairs = Model(FORMAT_1_MODEL).label(images[0])
    assert sorted(pair.question for pair in pairs) == QUESTIONS[:2]


@pytest.mark.parametrize(("tokeniser", "distinct_count"), [("words", 2), ("symbols", 4)])
def test_a_model_uses_its_own_tokeniser(images, tmp_path, tokeniser, distinct_count):
    model = Model(pack_model(tmp_path / "model", tokeniser=tokeniser))
    answers = {tuple(model.ask(images[0], text)) for text in ("B+", "B-", "x < 5", "x > 5")}
    assert len(answers) == distinct_count


@pytest.mark.parametrize(
    ("architecture", "has_captioner"),
    [("butd", False), ("ban", False), ("gqrc", False), ("mcan", True)],
)
def test_threads_get_the_results_of_sequential_calls(tmp_path, architecture, has_captioner):
    """The threads go first, so they also race to load the extractor and the captioner."""
    model = Model(pack_model(tmp_path / "model", architecture, has_captioner))
    images = write_images(tmp_path / "images", THREAD_COUNT if has_captioner else 12)

    def get_results(index):
        answers = model.ask(images[index], QUESTIONS[index % 3])
        return answers, model.label(images[index], seed=index)

    results = map_in_threads(get_results, range(len(images)))
    assert results == list(map(get_results, range(len(images))))


def test_concurrent_first_calls_load_the_extractor_once(images, monkeypatch):
    calls, prepare = [], perception.prepared
    monkeypatch.setattr(perception, "prepared", lambda *a: calls.append(a) or prepare(*a))
    model, barrier = Model(FORMAT_1_MODEL), Barrier(THREAD_COUNT)
    map_in_threads(lambda image: (barrier.wait(), model.ask(image, "Is it?")), images)
    assert len(calls) == 1


def test_an_attention_map_ignores_another_threads_forward_pass(images, tmp_path):
    model = Model(FORMAT_1_MODEL)
    model.ask(images[0], QUESTIONS[0], attention=tmp_path / "expected.png")
    threads = []

    def ask_in_another_thread(*_):
        if model._network.attention.score._forward_hooks and not threads:
            threads.append(Thread(target=model.ask, args=(images[1], QUESTIONS[1])))
            threads[0].start()
            threads[0].join()

    model._network.register_forward_pre_hook(ask_in_another_thread)
    model.ask(images[0], QUESTIONS[0], attention=tmp_path / "actual.png")
    assert threads
    assert (tmp_path / "actual.png").read_bytes() == (tmp_path / "expected.png").read_bytes()


def test_threads_can_share_an_image_that_is_not_decoded_yet(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    model = Model(FORMAT_1_MODEL)
    expected = model.ask(tmp_path / "noise.png", "Is it?")
    with Image.open(tmp_path / "noise.png") as image:
        results = map_in_threads(lambda _: model.ask(image, "Is it?"), range(THREAD_COUNT))
    assert results == [expected] * THREAD_COUNT


def test_an_opened_white_is_zero_tiff_gives_the_answers_of_its_path(tmp_path):
    gradient = np.linspace(0, 65535, 32 * 32).astype(np.uint16).reshape(32, 32)
    Image.fromarray(gradient).save(path := tmp_path / "scan.tif", tiffinfo={262: 0})
    model = Model(FORMAT_1_MODEL)
    with Image.open(path) as image:
        assert image.tag_v2[262] == 0  # PhotometricInterpretation
        assert model.ask(image, "Is it?") == model.ask(path, "Is it?")


def test_an_attention_map_replaces_a_file_only_with_force(images, tmp_path):
    model, output = Model(FORMAT_1_MODEL), tmp_path / "attention.png"
    output.write_text("earlier")
    with pytest.raises(InputError, match="--force"):
        model.ask(images[0], "Is it?", attention=output)
    assert output.read_text() == "earlier"
    model.ask(images[0], "Is it?", attention=output, force=True)
    assert output.read_bytes().startswith(b"\x89PNG")


def test_an_attention_map_never_replaces_its_image(images):
    with Image.open(images[0]) as opened:
        for image in (images[0], opened):
            with pytest.raises(InputError, match="is an input"):
                Model(FORMAT_1_MODEL).ask(image, "Is it?", attention=images[0], force=True)


def test_an_attention_path_is_checked_before_the_image_is_read(tmp_path):
    with pytest.raises(InputError, match="image extension"):
        Model(FORMAT_1_MODEL).ask(tmp_path / "absent.png", "Is it?", attention=tmp_path / "a.txt")


def test_a_full_temporary_directory_is_an_input_error(images, monkeypatch):
    def fail_to_write(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(perception, "write_features", fail_to_write)
    with pytest.raises(InputError, match=r"TMPDIR.*No space left"):
        Model(FORMAT_1_MODEL).ask(images[0], "Is it?")
