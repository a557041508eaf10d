"""Every training stage, stopped by SIGTERM again and again, ends with the same bytes."""

import logging
import os
import signal
from dataclasses import replace
from itertools import count

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from support import EXACT, NARROW, animal_files, write_table
from vqaflow import tables
from vqaflow.captions.captioner.stages import train_captioner
from vqaflow.captions.region_captioner import train_region_captioner
from vqaflow.generation.adversarial import train_adversarially
from vqaflow.generation.pretrain import pretrain
from vqaflow.settings import sections
from vqaflow.vqa.inputs import Presentation
from vqaflow.vqa.train import train_vqa

TRAINING = sections.TrainingSettings(epochs=3, batch_size=6, learning_rate=0.1, schedule="cosine")
LSTM = sections.GeneratorSettings(8, 0.3, 9, TRAINING)


def captions(files):
    rows = [{"image_id": i, "caption": f"It is {i % 3}"} for i in range(20)]
    return write_table(files("captions")["captions"], tables.CAPTIONS, rows)


def generator(files, **common):
    pretrain(**files("labelled development word_vectors curves"), settings=LSTM, **common)


def adversarial(files, **common):
    paths = files("pretrained labelled development splits curves")
    if not paths["pretrained"].exists():
        generator(lambda names: files(names) | {"model": paths["pretrained"]}, compute=EXACT)
    judges = sections.DiscriminatorSettings(8, (1, 2), 4, warmup_steps=6, steps=2)
    settings = sections.AdversarialSettings(4, 4, learning_rate=0.1, discriminators=judges)
    train_adversarially(**paths, settings=settings, **common)


def captioner(files, **common):
    paths = files("splits curves")
    del paths["seed"]
    settings = sections.CaptionerSettings(8, 1, 2, training=TRAINING)
    train_captioner(*[captions(files)] * 2, **paths, fold=0, folds=0, settings=settings, **common)


def region_captioner(files, **common):
    paths = files("descriptions curves")
    del paths["seed"]
    rows = [{"image_id": i, "box": [0, 0, 1, 1], "phrase": f"a {i % 3}"} for i in range(20)]
    write_table(paths["descriptions"], tables.REGION_DESCRIPTIONS, rows)
    settings = sections.RegionCaptionerSettings(min_overlap=0, model=LSTM)
    train_region_captioner(**paths, settings=settings, **common)


def vqa(name):
    def train(files, **common):
        paths = files("labelled development word_vectors answers curves")
        phases = dict.fromkeys({"training", "fine_tuning"} & vars(NARROW[name]).keys(), TRAINING)
        settings = sections.VqaSettings(), replace(NARROW[name], **phases), Presentation()
        common |= dict(zip(("settings", "architecture", "presentation"), settings, strict=True))
        labels = [paths.pop("labelled")]
        train_vqa(labels, [], **paths, experiment="x", human_captions=captions(files), **common)

    return train


@pytest.mark.parametrize(
    "stage",
    [
        generator,
        adversarial,
        captioner,
        region_captioner,
        *(pytest.param(vqa(name), id=name) for name in NARROW),
    ],
)
def test_a_stage_goes_on_exactly_where_it_stopped(stage, tmp_path, caplog):
    files, outputs = animal_files(tmp_path), [tmp_path / "model", tmp_path / "curves"]
    stage(files, compute=EXACT)
    expected = [file.read_bytes() for file in outputs]
    for file in outputs:
        file.unlink()

    def terminate(*_):
        if next(updates) == 4:
            os.kill(os.getpid(), signal.SIGTERM)

    caplog.set_level(logging.INFO)
    with register_optimizer_step_post_hook(terminate):
        for _ in range(9):
            updates = count()
            torch.manual_seed(99)
            try:
                stage(files, compute=EXACT, checkpoints=tmp_path / "checkpoints")
                break
            except SystemExit as stop:
                assert stop.code == 143
    assert caplog.text.count("stopped by SIGTERM") >= 2
    assert [file.read_bytes() for file in outputs] == expected
