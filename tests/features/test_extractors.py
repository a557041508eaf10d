import pytest
import timm
import torch
from PIL import ImageColor
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection

from support import EXACT
from vqaflow import tables
from vqaflow.data.coco import list_images
from vqaflow.data.demo.write import write_demo
from vqaflow.data.images import image_batches
from vqaflow.data.layout import Layout
from vqaflow.errors import InputError
from vqaflow.features.colours import COLOURS, name_colours
from vqaflow.features.detector import DetectorRegions
from vqaflow.features.extract import normalise
from vqaflow.features.folding import fold_batch_norms
from vqaflow.features.pooling import grid_boxes, pool_boxes
from vqaflow.features.resnet import extract_grid, load_resnet
from vqaflow.features.store import FeatureStore
from vqaflow.settings.sections import DetectorSettings, ResNetSettings

RESNET = "timm/resnet18.a1_in1k"


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    write_demo(folder, folder / "truth", train_images=3, validation_images=2, seed=0)
    list_images(Layout(folder).images(), folder / "found", folder / "used", None)
    return folder / "used"


def pixels_of(images, size):
    ids, pixels = next(image_batches(tables.read(images), size, 99, 1))
    return ids, torch.from_numpy(pixels) / 255


@pytest.mark.parametrize("grid", [1, 2])
def test_resnet_shards_equal_timms_own_model(images, tmp_path, grid):
    shards = [tmp_path / str(shard) for shard in range(7)]  # more shards than images
    for shard, file in enumerate(shards):
        extract_grid(images, file, shard, 7, ResNetSettings("resnet18", RESNET, 64, 4, grid), EXACT)
    store, (ids, pixels) = FeatureStore(shards), pixels_of(images, 64)

    reference = timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    mean, std = (torch.tensor(reference.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad():
        maps = reference.forward_features(((pixels - mean) / std).permute(0, 3, 1, 2))
    assert torch.allclose(store.pooled(ids).float(), maps.mean((2, 3)), rtol=2e-3, atol=1e-3)
    if grid == 2:
        assert store.boxes(ids[0])[1].tolist() == [0.5, 0, 1, 0.5]
        top_right = torch.tensor(store.vectors(ids[0])[1]).float()
        assert torch.allclose(top_right, maps[0, :, 0, 1], rtol=2e-3, atol=1e-3)


def test_unusable_weights_are_named(tmp_path):
    with pytest.raises(InputError, match="does not fit a resnet34"):
        load_resnet(ResNetSettings("resnet34", RESNET))
    (tmp_path / "w").write_text("no weights")
    with pytest.raises(InputError, match=r"Cannot read the weights .*w"):
        load_resnet(ResNetSettings("resnet18", str(tmp_path / "w")))


@torch.no_grad()
def test_detector_regions_are_the_whole_image_then_detrs_best_detections(images):
    detr = DetrForObjectDetection.from_pretrained(DetectorSettings().weights).eval()
    ids, pixels = pixels_of(images, 128)
    output = detr(normalise(pixels[:1]))
    confidences, labels = output.logits[0].softmax(-1)[:, :-1].max(-1)
    ranked = confidences.argsort(descending=True)

    def regions(confidence, low, high):
        settings = DetectorSettings(confidence=confidence, min_regions=low, max_regions=high)
        extractor = DetectorRegions(detr, settings)
        rows = extractor(ids[:2], pixels[:2]).to_pylist()
        assert {len(row["vector"]) for row in rows} == {extractor.width}
        return [row for row in rows if row["image_id"] == ids[0]]

    whole, best, *rest = regions(confidences[ranked[3:5]].mean().item(), 2, 20)
    assert len(rest) == 3
    assert (whole["box"], whole["label"], whole["confidence"]) == ([0, 0, 1, 1], None, None)
    assert best["label"] == detr.config.id2label[labels[ranked[0]].item()]
    corners = box_convert(output.pred_boxes[0, ranked[0]], "cxcywh", "xyxy").clamp(0, 1)
    assert best["box"] == pytest.approx(corners.tolist(), abs=1e-4)
    assert (len(regions(1, 3, 7)), len(regions(0, 3, 7))) == (3, 7)


@torch.no_grad()
def test_folding_its_batch_norms_leaves_detrs_detections_as_they_were(images):
    detr = DetrForObjectDetection.from_pretrained(DetectorSettings().weights).eval()
    pixels = normalise(pixels_of(images, 128)[1])
    expected = detr(pixels)
    fold_batch_norms(detr)
    assert not any("running_var" in name for name in detr.state_dict())
    found = detr(pixels)
    for name in ("logits", "pred_boxes"):
        torch.testing.assert_close(found[name], expected[name], atol=5e-3, rtol=1e-3)


def test_pooling_weighs_cells_by_their_share_of_the_box():
    maps = torch.tensor([[[[1.0, 2], [3, 4]]]])
    assert pool_boxes(maps, grid_boxes(2)[None]).flatten().tolist() == [1, 2, 3, 4]
    box = torch.tensor([[[0, 0, 0.75, 0.5]]])
    assert pool_boxes(maps, box).item() == pytest.approx((2 * 1 + 1 * 2) / 3)


@pytest.mark.parametrize("name", COLOURS)
def test_colours_get_their_css_names(name):
    css = {"brown": "saddlebrown", "orange": "darkorange", "pink": "hotpink", "purple": "indigo"}
    pixel = torch.tensor([ImageColor.getrgb(css.get(name, name))]) / 255
    assert COLOURS[name_colours(pixel).item()] == name
