"""An image-to-text model from a folder: a tiny BLIP, taught to name two colours."""

import pytest
import torch
import transformers
from PIL import Image

from support import EXACT, rows_of, write_table
from vqaflow import tables
from vqaflow.captions.pretrained import caption_with_model
from vqaflow.errors import InputError

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "blue", "wall"]
COLOURS = {7: "red", 8: "blue"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blip")
    pictures = [Image.new("RGB", (50, 30), colour) for colour in COLOURS.values()]
    for image_id, picture in zip(COLOURS, pictures, strict=True):
        picture.save(folder / f"{image_id}.png")
    rows = [{"image_id": i, "location": str(folder), "member": f"{i}.png"} for i in COLOURS]
    write_table(folder / "images", tables.IMAGES, rows)

    torch.manual_seed(0)
    sizes = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
    config = transformers.BlipConfig(
        text_config=sizes | dict(vocab_size=len(TOKENS), bos_token_id=2, sep_token_id=3),
        vision_config=sizes | dict(image_size=16, patch_size=8, initializer_range=0.02),
    )
    model = transformers.BlipForConditionalGeneration(config)
    processor = transformers.BlipImageProcessor(size={"height": 16, "width": 16})
    tokeniser = transformers.BertTokenizer(vocab={token: i for i, token in enumerate(TOKENS)})
    pixels = processor(images=pictures, return_tensors="pt")["pixel_values"]
    text = tokeniser(["a red wall", "a blue wall"], return_tensors="pt")["input_ids"]
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(100):
        optimiser.zero_grad()
        model(pixels, text, labels=text).loss.backward()
        optimiser.step()
    for part in (model, processor, tokeniser):
        part.save_pretrained(folder / "model")
    return folder


def test_a_model_in_a_folder_captions_every_image(folder, tmp_path, compute):
    files = sorted((folder / "model").iterdir())
    caption_with_model(folder / "images", files, tmp_path / "out", "~/as/typed", 2, compute)
    assert rows_of(tmp_path / "out") == [
        {"image_id": image_id, "source": "pretrained", "caption": f"a {colour} wall"}
        for image_id, colour in COLOURS.items()
    ]


def test_a_folder_without_a_model_is_named(folder, tmp_path):
    with pytest.raises(InputError, match=f"Cannot read {folder} as an image-to-text model"):
        caption_with_model(folder / "images", [], tmp_path / "out", str(folder), 2, EXACT)
