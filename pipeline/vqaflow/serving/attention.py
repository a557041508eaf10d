"""A picture of where a model looked."""

from threading import get_ident

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from vqaflow.features.store import Regions
from vqaflow.text.sentences import Sentences
from vqaflow.vqa.model import VqaModel

SIDE = 768  # pixels, of the longer one
DIMMEST = 0.25
# The layer of each model whose output becomes its weights for the regions.
_SCORES = {
    "BUTD": "attention.score",
    "MCAN": "reduce_image.score",
    "GQRC": "by_question.score",
    "BAN": "attention",
}


@torch.no_grad()
def region_weights(model: VqaModel, regions: Regions, question: Sentences) -> Tensor:
    """The attention on each region of one image, which sums to one."""
    outputs: list[Tensor] = []
    layer = model.get_submodule(_SCORES[type(model).__name__])
    thread_id = get_ident()

    def record_output(_layer: object, _inputs: object, output: Tensor) -> None:
        if get_ident() == thread_id:  # the hook also fires for other threads that use the model
            outputs.append(output.float())

    with layer.register_forward_hook(record_output):
        model(regions, question)
    # BAN has several glimpses, each over words and regions. The others have one, over regions.
    logits = outputs[0][0] if outputs[0].dim() == 4 else outputs[0].T[None]
    return logits.flatten(1).softmax(1).view_as(logits).sum(1).mean(0).cpu()


def draw_attention(image: Image.Image, boxes: Tensor, weights: Tensor) -> Image.Image:
    """Dims each pixel by the attention that it lacks, and frames the region with the most."""
    width, height = (max(1, round(side * SIDE / max(image.size))) for side in image.size)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    corners = (boxes.cpu().numpy() * [width, height, width, height]).round().astype(int).tolist()
    heat = np.zeros((height, width, 1))
    for (left, top, right, bottom), weight in zip(corners, weights.tolist(), strict=True):
        heat[top:bottom, left:right] += weight
    light = DIMMEST + (1 - DIMMEST) * heat / (heat.max() or 1)
    picture = Image.fromarray((pixels * light).round().astype(np.uint8))
    ImageDraw.Draw(picture).rectangle(corners[int(weights.argmax())], outline="#ffd400", width=3)
    return picture
