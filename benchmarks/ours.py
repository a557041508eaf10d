"""The workflow's own code as benchmark targets."""

from dataclasses import replace
from itertools import cycle
from typing import Any

import torch
import torchvision
from torch.optim.optimizer import register_optimizer_step_post_hook

from benchmarks.context import Context
from benchmarks.inputs import ANSWERS, WIDTH, WORD_WIDTH
from benchmarks.timing import RecordStep
from vqaflow import tables
from vqaflow.features.extract import extract
from vqaflow.features.resnet import ResNetGrid
from vqaflow.features.store import FeatureStore
from vqaflow.generation.adversarial import Game
from vqaflow.generation.generator import Generator
from vqaflow.generation.pairs import Examples, read_pairs
from vqaflow.generation.pretrain import pretrain
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.runtime import start
from vqaflow.vqa.inputs import Inputs, Presentation
from vqaflow.vqa.model import new_model
from vqaflow.vqa.predict import BATCH_SIZE, best_answers
from vqaflow.vqa.train import train_vqa

BATCHES_PER_PASS = 4
CPU_BAN_BATCH = 64  # at the paper's 256, the peer takes over 12 GB


def _replace_training(settings: Any, **changes: Any) -> Any:
    return replace(settings, training=replace(settings.training, **changes))


def get_model_settings(context: Context, model: str, device: torch.device) -> Any:
    settings = getattr(context.settings, model)
    if model == "ban" and device.type == "cpu":
        batch_size = min(settings.training.batch_size, CPU_BAN_BATCH)
        return _replace_training(settings, batch_size=batch_size, cpu_rows=None)
    return settings


def train_model(context: Context, model: str, regions: str, record_step: RecordStep) -> None:
    compute = context.settings.compute
    settings = get_model_settings(context, model, start(compute).device)
    register_optimizer_step_post_hook(lambda *_: record_step(settings.training.batch_size))
    train_vqa(
        [context.directory / "labelled"],
        [],
        **context.get_files("development vocabulary word_vectors model answers curves"),
        features=[context.directory / regions],
        experiment="",
        seed=0,
        settings=context.settings.vqa,
        architecture=_replace_training(settings, epochs=10**6),
        presentation=Presentation(),
        compute=compute,
    )


def predict_answers(context: Context, model: str, regions: str, record_step: RecordStep) -> None:
    runtime, directory = start(context.settings.compute), context.directory
    words = Vocabulary.read(directory / "vocabulary")
    sizes = dict(vocabulary_size=len(words), word_width=WORD_WIDTH, region_width=WIDTH)
    network = new_model(getattr(context.settings, model), answers=ANSWERS, **sizes)
    questions, store = tables.read(directory / "labelled"), FeatureStore([directory / regions])
    network.eval().to(runtime.device)
    arguments = store, words, network.max_tokens, Presentation(), runtime.device
    # Batches come sorted by their cost, so a step is a whole pass over some questions.
    size = BATCHES_PER_PASS * BATCH_SIZE[runtime.device.type]
    with runtime.autocast():
        for first in cycle(range(0, len(questions), size)):
            inputs = Inputs(questions.slice(first, size), *arguments)
            record_step(len(best_answers(network, inputs)))


def pretrain_generator(context: Context) -> None:
    """The cost of rollouts depends on their lengths, so the generator must have learnt those."""
    changes = dict(epochs=2, learning_rate=3e-3, checkpoint="last")
    pretrain(
        context.directory / "pairs",
        **context.get_files("development vocabulary word_vectors curves"),
        features=[context.directory / "pooled"],
        model=context.directory / "generator",
        seed=0,
        settings=_replace_training(context.settings.generator, **changes),
        compute=context.settings.compute,
    )


def load_generator_and_pairs(context: Context, device: torch.device) -> tuple[Generator, Examples]:
    directory = context.directory
    generator = Generator.load(directory / "generator", device)
    store, words = FeatureStore([directory / "pooled"]), Vocabulary.read(directory / "vocabulary")
    return generator, read_pairs(directory / "pairs", store, words, generator.max_tokens).to(device)


def train_adversarially(context: Context, method: str, record_step: RecordStep) -> None:
    runtime = start(context.settings.compute)
    generator, labelled = load_generator_and_pairs(context, runtime.device)
    game = Game(generator, labelled, labelled.images, context.settings.adversarial, runtime)
    while True:
        getattr(game, method)()
        record_step(1)


def extract_features(context: Context, record_step: RecordStep) -> None:
    settings, directory = context.settings.features.resnet, context.directory
    extractor = ResNetGrid(torchvision.models.get_model(settings.architecture), settings)
    extractor.register_forward_hook(lambda _, inputs, __: record_step(len(inputs[0])))
    while True:
        files = directory / "images", directory / f"extracted_{context.settings.compute.device}"
        extract(extractor, *files, 0, 1, context.settings.compute)
