"""Region features from DETR (Carion et al. 2020).

An image's first region is the whole image; the rest are its most confident detections.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection
from transformers.utils import logging as transformers_logging

from vqaflow.data.revisions import read_revision
from vqaflow.errors import reading
from vqaflow.features.colours import COLOURS, name_colours
from vqaflow.features.extract import Extractor, extract, normalise
from vqaflow.features.pooling import pool_boxes
from vqaflow.features.store import region_batch
from vqaflow.settings.sections import ComputeSettings, DetectorSettings

# At equal scales, the backbone's thousands of values would drown the few for class, colour and box.
BACKBONE_SCALE, SUMMARY_SCALE = 0.25, 10.0
DOMINANT_COLOUR = 0.5  # the share of a region's centre that gives it a colour's name

# DETR does not return its backbone's output, so a hook stores it, separately for each thread.
_backbone_maps = ContextVar[Tensor]("backbone_maps")


def _store_backbone_maps(_: object, inputs: tuple[Tensor]) -> None:
    _backbone_maps.set(inputs[0])


class DetectorRegions(Extractor):
    """A region's vector: backbone pooled over its box, decoder state, classes, colours and box."""

    def __init__(self, detr: DetrForObjectDetection, settings: DetectorSettings) -> None:
        super().__init__()
        self.detr, self.settings, self.size = detr, settings, settings.size
        projection = detr.model.input_projection
        projection.register_forward_pre_hook(_store_backbone_maps)
        summary = detr.config.num_labels + len(COLOURS) + 10
        self.width = projection.in_channels + detr.config.d_model + summary

    def forward(self, image_ids: list[int], pixels: Tensor) -> pa.RecordBatch:
        output = self.detr(normalise(pixels))
        classes = output.logits.float().softmax(-1)[..., :-1]  # the last class is "no object"
        order = classes.amax(-1).argsort(descending=True)[:, : self.settings.max_regions - 1]
        classes, states, boxes = (
            values.float().take_along_dim(order[..., None], 1)
            for values in (classes, output.last_hidden_state, output.pred_boxes)
        )
        confidence, label = classes.max(-1)  # [B, detections]
        found = confidence >= self.settings.confidence

        # The whole image sums up its detections, since attention alone cannot count them.
        weights = found.float()[:, None]
        classes = torch.cat([(weights @ classes).log1p(), classes], 1)
        states = torch.cat([weights @ states, states], 1)
        whole = boxes.new_tensor([0.5, 0.5, 1, 1]).expand(len(boxes), 1, 4)
        boxes = torch.cat([whole, boxes], 1)
        keep = F.pad(found, (1, 0), value=True)
        keep[:, : self.settings.min_regions] = True

        corners = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
        area = boxes[..., 2:].prod(-1, keepdim=True)
        colours = _colour_shares(pixels, boxes)
        summary = [classes, colours, boxes, corners, area, F.pad(confidence, (1, 0))[..., None]]
        backbone, decoder = (
            F.layer_norm(part[keep].float(), part.shape[-1:])
            for part in (pool_boxes(_backbone_maps.get(), corners), states)
        )
        vectors = torch.cat(
            [BACKBONE_SCALE * backbone, decoder, SUMMARY_SCALE * torch.cat(summary, 2)[keep]], 1
        )

        share, colour = colours[keep].max(-1)
        labels = F.pad(label, (1, 0), value=-1)[keep].tolist()
        return region_batch(
            np.repeat(image_ids, keep.sum(1).tolist()),
            corners[keep],
            vectors,
            label=[self.detr.config.id2label.get(index) for index in labels],
            confidence=pa.array(
                F.pad(confidence, (1, 0), value=torch.nan)[keep].cpu().numpy(), from_pandas=True
            ),
            colour=[
                COLOURS[index] if dominant else None
                for index, dominant in zip(
                    colour.tolist(), (share >= DOMINANT_COLOUR).tolist(), strict=True
                )
            ],
        )


def _colour_shares(pixels: Tensor, boxes: Tensor) -> Tensor:
    """[B, N, colours] over the centres of cx, cy, w, h boxes, whose edges are often background."""
    names = F.one_hot(name_colours(pixels[:, ::4, ::4]), len(COLOURS)).permute(0, 3, 1, 2)
    centres = boxes * boxes.new_tensor([1, 1, 0.6, 0.6])
    return pool_boxes(names, box_convert(centres, "cxcywh", "xyxy"))


def load_detector(settings: DetectorSettings, revision: str | None = None) -> DetectorRegions:
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    with reading(f"the detector {settings.weights}", ValueError):
        detr = DetrForObjectDetection.from_pretrained(
            str(Path(settings.weights).expanduser()),
            revision=revision or "main",
            use_safetensors=True,
        )
    return DetectorRegions(detr, settings)


def extract_regions(
    images: Path,
    features: Path,
    shard: int,
    shards: int,
    settings: DetectorSettings,
    compute: ComputeSettings,
    receipts: Sequence[Path] = (),
) -> None:
    extractor = load_detector(settings, read_revision(receipts))
    extract(extractor, images, features, shard, shards, compute)
