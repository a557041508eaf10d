"""Hub models, from an offline cache whose main branch moves after a run has recorded it."""

import json

import huggingface_hub.constants
import pytest
import torch
import torchvision
import transformers
from PIL import Image
from safetensors.torch import save_file

from support import EXACT, write_table
from vqaflow import tables
from vqaflow.captions.pretrained import caption_with_model
from vqaflow.data.pretrained import fetch_captioning_model, fetch_weights
from vqaflow.errors import InputError
from vqaflow.features.detector import extract_regions
from vqaflow.features.resnet import extract_grid
from vqaflow.settings.sections import DetectorSettings, ResNetSettings

REPOSITORY, RECORDED, LATEST = "owner/model", "a" * 40, "b" * 40


def save_resnet(directory):
    save_file(torchvision.models.resnet18().state_dict(), directory / "model.safetensors")
    (directory / "config.json").write_text("{}")


def save_detector(directory):
    backbone = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic"
    )
    sizes = dict(d_model=32, encoder_ffn_dim=8, decoder_ffn_dim=8, num_queries=4)
    config = transformers.DetrConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=1, **sizes
    )
    transformers.DetrForObjectDetection(config).save_pretrained(directory)


def save_captioner(directory):
    sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    config = transformers.BlipConfig(
        text_config=sizes | dict(vocab_size=len(tokens), bos_token_id=2, sep_token_id=3),
        vision_config=sizes | dict(image_size=16, patch_size=8),
    )
    for component in (
        transformers.BlipForConditionalGeneration(config),
        transformers.BlipImageProcessor(size={"height": 16, "width": 16}),
        transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}),
    ):
        component.save_pretrained(directory)


def run_resnet(images, output, receipts):
    extract_grid(images, output, 0, 1, ResNetSettings("resnet18", REPOSITORY, 32), EXACT, receipts)


def run_detector(images, output, receipts):
    settings = DetectorSettings(weights=REPOSITORY, size=32, min_regions=2, max_regions=2)
    extract_regions(images, output, 0, 1, settings, EXACT, receipts)


def run_captioner(images, output, receipts):
    caption_with_model(images, [], output, REPOSITORY, 1, EXACT, receipts)


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The repository's directory in the cache. Its latest commit has corrupt files."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    directory = tmp_path / "models--owner--model"
    for name in ("refs", f"snapshots/{RECORDED}", f"snapshots/{LATEST}"):
        (directory / name).mkdir(parents=True)
    for name in ("config.json", "model.safetensors"):
        (directory / "snapshots" / LATEST / name).write_text("corrupt")
    (directory / "refs/main").write_text(RECORDED)
    return directory


@pytest.mark.parametrize(
    ("save_model", "run_stage"),
    [(save_resnet, run_resnet), (save_detector, run_detector), (save_captioner, run_captioner)],
)
def test_stages_load_the_recorded_revision(repository, tmp_path, save_model, run_stage):
    torch.manual_seed(0)
    save_model(repository / "snapshots" / RECORDED)
    Image.new("RGB", (32, 32), "red").save(tmp_path / "1.png")
    images, receipt = tmp_path / "images", tmp_path / "receipt.json"
    write_table(images, tables.IMAGES, [dict(image_id=1, location=str(tmp_path), member="1.png")])
    fetch_weights(receipt, REPOSITORY, ["config.json", "model.safetensors"])
    run_stage(images, tmp_path / "expected", [])

    (repository / "refs/main").write_text(LATEST)
    run_stage(images, tmp_path / "actual", [receipt])
    assert (tmp_path / "actual").read_bytes() == (tmp_path / "expected").read_bytes()
    with pytest.raises(InputError):
        run_stage(images, tmp_path / "latest", [])


def test_refilling_the_cache_keeps_the_recorded_revision(repository, tmp_path):
    save_captioner(repository / "snapshots" / RECORDED)
    (repository / "refs/main").write_text(LATEST)
    fetch_captioning_model(receipt := tmp_path / "receipt.json", REPOSITORY, RECORDED)
    assert json.loads(receipt.read_text()) == {"repository": REPOSITORY, "revision": RECORDED}
