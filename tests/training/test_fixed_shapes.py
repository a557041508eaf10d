"""Steps over fixed shapes, as on a GPU, compute what plain CPU steps do."""

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace

import pyarrow as pa
import pytest
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook

from benchmarks import plain
from support import (
    EXACT,
    NARROW,
    assert_close_gradients,
    disable_dropout,
    get_gradients,
    is_exact,
    regions_of,
    requires_cuda,
    seeded_model,
    tiny_generator,
    write_store,
)
from vqaflow.generation.adversarial import Game
from vqaflow.generation.discriminators import Discriminators
from vqaflow.generation.pairs import Examples
from vqaflow.settings.sections import (
    AdversarialSettings,
    ComputeSettings,
    DiscriminatorSettings,
    TrainingSettings,
)
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, SEP, SPECIALS, Vocabulary
from vqaflow.training.backward import build_backward
from vqaflow.training.optimiser import Optimiser
from vqaflow.training.runtime import start
from vqaflow.vqa.inputs import Inputs, Presentation
from vqaflow.vqa.model import Task

CPU = torch.device("cpu")
LOSS_SCALE = 1e-6  # a gradient that passes through float16 then underflows
REGION_COUNTS = [40, 3, 17, 3, 60, 1, 25, 9]
# Two capacities, each of which recurs with other values.
BATCHES = [[0, 1, 2, 3], [4, 6, 7, 5], [3, 2, 1, 8], [5, 7, 6, 12], [1, 0, 10, 11], [12, 6, 7, 13]]
PAIRS = [[BOS, 5, SEP, 6, EOS], [BOS, 7, 7, SEP, 5, EOS], [BOS, EOS], [BOS, 6, 5, 7, 5, 6]]


@pytest.fixture(
    params=[
        "cpu-float32",
        "cpu-bfloat16",
        pytest.param("cuda-float32", marks=requires_cuda),
        pytest.param("cuda-bfloat16", marks=requires_cuda),
    ]
)
def runtime(request):
    return replace(start(ComputeSettings(*request.param.split("-"))), fixed_shapes=True)


def build_inputs(directory, device, max_bytes=0):
    torch.manual_seed(0)
    images = {i: torch.randn(count, 8).half().float() for i, count in enumerate(REGION_COUNTS)}
    boxes = {i: regions_of([vectors]).boxes for i, vectors in images.items()}
    texts = [" ".join("abcde"[i % 5 :][: 1 + i % 3]) for i in range(16)]
    questions = pa.table({"image_id": [*range(8)] * 2, "question": texts})
    directory.mkdir(exist_ok=True)
    store = write_store(directory / "store", images, boxes)
    store.copy_to_device(images, device, max_bytes)
    return Inputs(questions, store, Vocabulary([*SPECIALS, *"abcde"]), 14, Presentation(), device)


def compare_steps(model, runtime, compute_loss, compute_plain_loss, batches):
    """`batches` are pairs of arguments for the two losses. The weights change between steps."""
    reference = disable_dropout(model)
    model = deepcopy(reference).to(runtime.device)

    def objective(*batch):
        loss = compute_loss(model, *batch)
        return loss * LOSS_SCALE, {"loss": loss}

    run_backward = build_backward(model, objective, runtime)
    for batch, plain_batch in batches:
        loss = run_backward(*batch)["loss"].item()
        reference.zero_grad()
        expected = compute_plain_loss(reference, *plain_batch)
        (expected * LOSS_SCALE).backward()
        assert loss == pytest.approx(expected.item(), rel=1e-5 if is_exact(runtime) else 0.02)
        assert_close_gradients(get_gradients(model), get_gradients(reference), runtime)
        for parameter in reference.parameters():
            parameter.data.mul_(0.95)
        model.load_state_dict(reference.state_dict())


def compare_vqa_steps(name, runtime, directory, max_bytes):
    def compute_loss(model, regions, questions):
        logits = model(regions.to_float32(), questions)
        return nn.functional.cross_entropy(logits, torch.arange(4, device=logits.device))

    inputs = build_inputs(directory / "fixed", runtime.device, max_bytes)
    plain_inputs = build_inputs(directory / "plain", CPU)
    batches = [
        (inputs.load_batch(rows, fixed_shape=True), plain_inputs.batch(rows))
        for rows in torch.tensor(BATCHES)
    ]
    assert len({batch[0].capacity for batch, _ in batches}) == 2
    model = seeded_model(NARROW[name], region_width=8)
    compare_steps(model, runtime, compute_loss, compute_loss, batches)


@pytest.mark.parametrize("name", ["butd", "mcan", "ban"])
@pytest.mark.parametrize("max_bytes", [0, 10**6], ids=["streamed", "resident"])
def test_a_vqa_step_has_the_plain_loss_and_gradients(name, max_bytes, runtime, tmp_path):
    compare_vqa_steps(name, runtime, tmp_path, max_bytes)


def iter_pair_batches(runtime, image_count):
    for shift in range(3):
        images, sentences = (
            torch.randn(image_count, 4),
            Sentences.of(PAIRS[shift:] + PAIRS[:shift], 6),
        )
        yield (images.to(runtime.device), sentences.to(runtime.device, True)), (images, sentences)


def test_a_generator_step_has_the_plain_loss_and_gradients(runtime):
    def compute_loss(generator, images, sentences):
        return generator.compute_loss(images, sentences)

    def compute_plain_loss(generator, images, sentences):
        return -generator(images, sentences).log_probability.mean()

    batches = iter_pair_batches(runtime, 4)
    compare_steps(tiny_generator(), runtime, compute_loss, compute_plain_loss, batches)


def test_a_discriminator_step_has_the_plain_loss_and_gradients(runtime):
    def compute_loss(model, images, sentences):
        return model(images, sentences[:2], sentences[2:])["discriminator_loss"]

    def compute_plain_loss(model, images, sentences):
        return plain.discriminator_loss(model, images, *sentences.tokens.chunk(2))

    model = Discriminators(8, 4, DiscriminatorSettings(16, (1, 2, 6), 8))
    compare_steps(model, runtime, compute_loss, compute_plain_loss, iter_pair_batches(runtime, 6))


@pytest.fixture
def meta_runtime():
    """The meta device has shapes but no values, so whatever would stall a GPU fails on it."""
    runtime = replace(start(EXACT), device=torch.device("meta"), fixed_shapes=True)
    object.__setattr__(runtime, "autocast", nullcontext)
    return runtime


@pytest.mark.parametrize("name", ["butd", "mcan", "ban"])
@pytest.mark.parametrize("max_bytes", [0, 10**6], ids=["streamed", "resident"])
def test_no_vqa_step_reads_a_value(name, max_bytes, meta_runtime, tmp_path):
    def objective(regions, questions):
        return model(regions.to_float32(), questions).sum(), {}

    model = seeded_model(NARROW[name], region_width=8).train().to(meta_runtime.device)
    inputs = build_inputs(tmp_path, meta_runtime.device, max_bytes)
    build_backward(model, objective, meta_runtime)(*inputs.load_batch(torch.arange(4), True))
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_no_adversarial_step_reads_a_value(meta_runtime, monkeypatch):
    monkeypatch.setattr(Optimiser, "update", lambda _: None)  # the fused kernel has no meta form
    images = torch.ones(4, 4, device=meta_runtime.device)
    labelled = Examples(Sentences.of(PAIRS, 6), torch.arange(4), images)
    settings = AdversarialSettings(discriminators=DiscriminatorSettings(16, (1, 2), 8, steps=2))
    generator = tiny_generator().to(meta_runtime.device)
    metrics = Game(generator, labelled, images, settings, meta_runtime, novel=True).iteration()
    assert metrics["reward"].is_meta and metrics["discriminator_loss"].is_meta


@pytest.fixture
def forbid_synchronisation():
    yield lambda forbidden=True: torch.cuda.set_sync_debug_mode("error" if forbidden else "default")
    torch.cuda.set_sync_debug_mode("default")


@requires_cuda
@pytest.mark.parametrize("name", ["butd", "mcan", "ban"])
@pytest.mark.parametrize("max_bytes", [0, 10**6], ids=["streamed", "resident"])
def test_no_vqa_step_synchronises(name, max_bytes, tmp_path, forbid_synchronisation):
    runtime = start(ComputeSettings("cuda", "bfloat16"))
    inputs, step_count = build_inputs(tmp_path, runtime.device, max_bytes), 0
    inputs.image_ids = inputs.image_ids * 0  # so that there is one capacity
    settings = replace(NARROW[name], training=TrainingSettings(epochs=1, batch_size=2))

    def count_step(*_):
        nonlocal step_count
        step_count += 1
        forbid_synchronisation(2 <= step_count < 8)  # from the third step to the end of the epoch

    model = seeded_model(settings, region_width=8).to(runtime.device)
    task = Task(inputs, lambda logits, _: logits.square().mean(), None, runtime, None)
    with register_optimizer_step_post_hook(count_step):
        model.learn(task, settings)
    assert step_count == 8


@requires_cuda
def test_no_adversarial_step_synchronises_and_each_draws_anew(forbid_synchronisation):
    runtime = start(ComputeSettings("cuda", "bfloat16"))
    images = torch.ones(4, 4, device=runtime.device)
    labelled = Examples(Sentences.of(PAIRS, 6), torch.arange(4), images)
    discriminators = DiscriminatorSettings(16, (1, 2), 8, learning_rate=0, steps=2)
    settings = AdversarialSettings(learning_rate=0, discriminators=discriminators)
    game = Game(tiny_generator().to(runtime.device), labelled, images, settings, runtime, True)
    for _ in range(2):
        game.iteration()
    forbid_synchronisation()
    rewards = [game.iteration()["reward"] for _ in range(3)]
    forbid_synchronisation(False)
    assert len({reward.item() for reward in rewards}) == 3
