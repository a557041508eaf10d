import pytest
import torch
from PIL import Image

from support import NARROW, regions_of, seeded_model
from vqaflow.serving.attention import draw_attention, region_weights
from vqaflow.text.sentences import Sentences

QUESTION = Sentences.of([[5, 6, 7]], 4)


@pytest.mark.parametrize("name", NARROW)
def test_each_weight_belongs_to_its_region(name):
    model, vectors = seeded_model(NARROW[name]).eval(), torch.randn(5, 7)
    weights = region_weights(model, regions_of([vectors]), QUESTION)
    assert weights.sum() == pytest.approx(1)
    assert len(weights.unique()) == 5
    reverse = region_weights(model, regions_of([vectors.flip(0)]), QUESTION)
    torch.testing.assert_close(reverse.flip(0), weights)


def test_they_are_the_weights_that_butd_averages_by():
    model, regions = seeded_model(NARROW["butd"]).eval(), regions_of([torch.randn(5, 7)])
    seen = []
    model.attention.register_forward_hook(lambda _, __, output: seen.append(output[0]))
    torch.testing.assert_close(region_weights(model, regions, QUESTION) @ regions.vectors, seen[0])


def test_the_picture_is_bright_where_the_model_looked():
    halves = torch.tensor([[0, 0, 0.5, 1], [0.5, 0, 1, 1]])
    picture = draw_attention(Image.new("RGB", (40, 20), "white"), halves, torch.tensor([0.0, 1]))
    assert picture.size == (768, 384)
    assert [picture.getpixel((x, 192))[0] for x in (192, 576)] == [64, 255]
