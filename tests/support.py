"""Small inputs that several test modules build."""

import numpy as np
import pytest
import torch

from vqaflow import tables
from vqaflow.captions.captioner.model import Captioner
from vqaflow.features.store import FeatureStore, Regions, region_batch, write_shard
from vqaflow.generation.generator import Generator
from vqaflow.settings.models import BanSettings, ButdSettings, GqrcSettings, McanSettings
from vqaflow.settings.sections import ComputeSettings
from vqaflow.text.vocabulary import build_vocabulary
from vqaflow.training.runtime import start
from vqaflow.vqa.model import new_model

EXACT = ComputeSettings("cpu", "float32")
requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
ANIMALS = ["cat", "dog", "teddy bear"]


def cpu(seed=0):
    return start(EXACT, seed)


def write_store(path, vectors_by_image, boxes_by_image=None):
    """One shard, from each image id's [regions, width] vectors."""
    batches = [
        region_batch(
            np.full(len(vectors), image_id),
            boxes_by_image[image_id] if boxes_by_image else torch.zeros(len(vectors), 4),
            vectors,
        )
        for image_id, vectors in vectors_by_image.items()
    ]
    write_shard(path, next(iter(vectors_by_image.values())).shape[1], batches)
    return FeatureStore([path])


def write_table(path, schema, rows):
    tables.write(path, schema, rows)
    return path


def rows_of(path):
    return tables.read(path).to_pylist()


def tiny_generator(vocabulary_size=8, max_tokens=6, seed=0):
    torch.manual_seed(seed)
    return Generator(vocabulary_size, 8, 4, 16, 0.0, max_tokens).eval()


def regions_of(images):
    """A batch from each image's [regions, width] vectors. Boxes follow from the vectors."""
    vectors = torch.cat(images)
    corners = vectors[:, :2].sigmoid() / 2
    counts = torch.tensor([len(image) for image in images])
    return Regions(vectors, counts, torch.cat([corners, corners + 0.4], 1))


NARROW = {
    "butd": ButdSettings(width=32),
    "mcan": McanSettings(width=32, layers=2, heads=2),
    "ban": BanSettings(width=32, glimpses=2, objects=4),
    "gqrc": GqrcSettings(width=32, caption_width=16, heads=2, max_words=4, captions=2),
}


def seeded_model(settings, **sizes):
    torch.manual_seed(0)
    tiny = dict(vocabulary_size=10, word_width=6, region_width=7, answers=4)
    return new_model(settings, **tiny | sizes).eval()


def tiny_captioner(vocabulary_size=9, max_words=4, seed=0):
    torch.manual_seed(seed)
    return Captioner(vocabulary_size, 7, 16, 2, 2, 0.1, 0.5, max_words).eval()


def assert_same_with_gradients(found, expected, model):
    torch.testing.assert_close(found, expected)
    gradients = (
        torch.autograd.grad(
            x.square().sum(), model.parameters(), retain_graph=True, materialize_grads=True
        )
        for x in (found, expected)
    )
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


def disable_dropout(model):
    """cuDNN's recurrent layers have no gradient in evaluation mode."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0
    return model.train()


def get_gradients(model):
    return {n: p.grad.cpu() for n, p in model.named_parameters() if p.grad is not None}


def is_exact(runtime):
    return (runtime.device.type, runtime.dtype) == ("cpu", torch.float32)


def assert_close_gradients(actual, expected, runtime):
    """Each parameter's relative error. Some gradients are zero in theory, such as a key's bias.

    bfloat16 has 8 significant bits, and cuDNN's float32 has 11. A rounding error can also switch
    a ReLU, which matters in layers this narrow.
    """
    tolerance = 0.2 if runtime.dtype == torch.bfloat16 else 0.02
    tolerance = 1e-3 if is_exact(runtime) else tolerance
    floor = 0.01 * torch.nn.utils.get_total_norm(expected.values())
    assert actual.keys() == expected.keys()
    errors = {n: float((actual[n] - g).norm() / (g.norm() + floor)) for n, g in expected.items()}
    assert all(error < tolerance for error in errors.values()), errors


def about(image_id):
    answer = ANIMALS[image_id % 3]
    question = {"question_id": image_id, "image_id": image_id, "question": "What is it?"}
    return question | {"answer": answer, "answers": [answer]}


def animal_files(tmp_path):
    """A task whose answer only the image holds. Returns a function from names to arguments."""
    torch.manual_seed(0)
    regions = {i: torch.eye(8)[[i % 3] + [7] * (i % 2)] + torch.randn(8) / 200 for i in range(48)}
    write_store(tmp_path / "features", regions)
    for name, ids in dict(labelled=range(24), development=range(24, 36), new=range(36, 48)).items():
        write_table(tmp_path / name, tables.QUESTIONS, map(about, ids))
    splits = [{"image_id": i, "split": "unlabelled"} for i in range(36, 48)]
    write_table(tmp_path / "splits", tables.IMAGE_SPLITS, splits)
    build_vocabulary([tmp_path / "labelled"], tmp_path / "vocabulary", 99)
    vectors = [{"vector": torch.randn(8).tolist()} for _ in rows_of(tmp_path / "vocabulary")]
    write_table(tmp_path / "word_vectors", tables.WORD_VECTORS, vectors)

    def named(names):
        return {name: tmp_path / name for name in names.split()} | {
            "features": [tmp_path / "features"],
            "vocabulary": tmp_path / "vocabulary",
            "model": tmp_path / "model",
            "seed": 0,
        }

    return named
