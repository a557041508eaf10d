"""Each model gives the same outputs and gradients on a GPU as on the CPU, with random weights."""

from functools import partial

import numpy as np
import pytest
import torch
import torchvision
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from support import (
    NARROW,
    assert_close_gradients,
    disable_dropout,
    get_gradients,
    regions_of,
    requires_cuda,
    seeded_model,
    tiny_captioner,
    tiny_generator,
)
from vqaflow.features.detector import DetectorRegions
from vqaflow.features.resnet import ResNetGrid
from vqaflow.generation.discriminators import Discriminators
from vqaflow.settings.sections import (
    ComputeSettings,
    DetectorSettings,
    DiscriminatorSettings,
    ResNetSettings,
)
from vqaflow.text.sentences import Sentences
from vqaflow.training.runtime import start

pytestmark = requires_cuda
SENTENCES = Sentences.of([[2, 5, 3], [2, 6, 7, 4, 5, 3], [2, 3]], 6)
ONE_EACH = torch.ones(3, dtype=torch.long)  # captions for each image


def build_resnet():
    return ResNetGrid(torchvision.models.resnet18(), ResNetSettings(grid=2))


def build_detector():
    config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_queries=1)
    return DetectorRegions(DetrForObjectDetection(config), DetectorSettings())


@pytest.mark.parametrize("build_extractor", [build_resnet, build_detector])
@torch.no_grad()
def test_features_equal_the_cpus(build_extractor):
    torch.manual_seed(0)
    extractor, pixels = build_extractor().eval(), torch.rand(2, 64, 64, 3)
    expected, actual = (
        np.array(extractor.to(device)([1, 2], pixels.to(device))["vector"].to_pylist())
        for device in ("cpu", "cuda")
    )
    assert np.linalg.norm(actual - expected) < 0.01 * np.linalg.norm(expected)


def run_generator(device):
    model = disable_dropout(tiny_generator()).to(device)
    return model, model(torch.randn(3, 4).to(device), SENTENCES.to(device)).log_probability


def run_discriminators(device):
    model = disable_dropout(Discriminators(8, 4, DiscriminatorSettings(16, (1, 2), 8))).to(device)
    return model, model.reward(torch.randn(3, 4).to(device), torch.arange(3), SENTENCES.to(device))


def draw_regions(device):
    return regions_of([torch.randn(count, 7).to(device) for count in (2, 6, 1)])


def run_vqa_model(name, device):
    model = disable_dropout(seeded_model(NARROW[name])).to(device)
    inputs = draw_regions(device), SENTENCES.to(device)
    if name == "gqrc":  # with given captions, as rounding can change those that it writes
        return model, model.answer(model.attend(*inputs), inputs[1], ONE_EACH)
    return model, model(*inputs)


def run_captioner(device):
    model = disable_dropout(tiny_captioner(max_words=5)).to(device)
    return model, model(draw_regions(device), SENTENCES.to(device), ONE_EACH)


MODELS = {run.__name__: run for run in (run_generator, run_discriminators, run_captioner)}
MODELS |= {name: partial(run_vqa_model, name) for name in NARROW}


@pytest.mark.parametrize("run_model", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_outputs_and_gradients_equal_the_cpus(run_model, precision):
    def run_backward(runtime):
        with runtime.autocast():
            model, output = run_model(runtime.device)
        (1e-6 * output.square().sum()).backward()  # in float16, such gradients underflow
        return output.detach().cpu(), get_gradients(model)

    expected, expected_gradients = run_backward(start(ComputeSettings("cpu", "float32")))
    actual, gradients = run_backward(runtime := start(ComputeSettings("cuda", precision)))
    assert (actual - expected).norm() < (0.01 if precision == "float32" else 0.03) * expected.norm()
    assert_close_gradients(gradients, expected_gradients, runtime)
