import torch

from support import rows_of, write_store, write_table
from vqaflow import tables
from vqaflow.captions.densecap import label_from_captions
from vqaflow.captions.detector_phrases import Detection, describe
from vqaflow.captions.region_captioner import caption_regions, train_region_captioner
from vqaflow.features.pooling import grid_boxes
from vqaflow.settings.sections import (
    GeneratorSettings,
    RegionCaptionerSettings,
    ThinningSettings,
    TrainingSettings,
)


def unlabelled(path, image_ids):
    rows = [{"image_id": image_id, "split": "unlabelled"} for image_id in image_ids]
    return write_table(path, tables.IMAGE_SPLITS, rows)


def test_detections_become_phrases_of_class_count_colour_and_position():
    detections = [
        Detection("dining table", None, [0, 0.5, 1, 1]),
        Detection("cup", "orange", [0.1, 0.4, 0.2, 0.6]),
        Detection("person", "blue", [0.7, 0, 1, 0.7]),
        *[Detection("bus", "red", [0, 0, 0.1, 0.1])] * 3,
    ]
    assert set(describe(detections)) == {
        "a dining table in the middle",
        "an orange cup on the left",
        "a person on the right",
        "three buses",
        "a cup on a dining table",
    }


def test_the_region_captioner_describes_new_images_but_not_their_background(tmp_path, compute):
    phrases, kinds, cells = ["a red star", "two circles"], torch.eye(3), grid_boxes(2)
    vectors = {i: kinds[[i % 2 if cell == i % 3 else 2 for cell in range(4)]] for i in range(26)}
    write_store(tmp_path / "store", vectors, dict.fromkeys(vectors, cells))
    rows = [
        {"image_id": i, "box": (cells[i % 3] * 0.9).tolist(), "phrase": phrases[i % 2]}
        for i in range(24)
    ]
    descriptions = write_table(tmp_path / "descriptions", tables.REGION_DESCRIPTIONS, rows)
    training = TrainingSettings(epochs=30, batch_size=32, learning_rate=1e-2, schedule="constant")
    settings = RegionCaptionerSettings(model=GeneratorSettings(16, 0.0, 6, training))
    features, model, words = [tmp_path / "store"], tmp_path / "model", tmp_path / "words"
    train_region_captioner(descriptions, features, model, words, tmp_path / "c", settings, compute)

    splits = unlabelled(tmp_path / "splits", [24, 25])
    caption_regions(model, words, splits, features, tmp_path / "out", 10, compute)
    found = [(row["image_id"], row["caption"]) for row in rows_of(tmp_path / "out")]
    assert found == [(24, "a red star"), (25, "two circles")]


def test_densecap_thins_frequent_answers_and_limits_each_image(tmp_path):
    rows = [{"image_id": i, "question": "what color", "answer": "red"} for i in range(1, 500)]
    rows += [{"image_id": 0, "question": "what", "answer": f"thing{i}"} for i in range(9)]
    questions = write_table(tmp_path / "questions", tables.CAPTION_QUESTIONS, rows)
    splits, thinning = unlabelled(tmp_path / "splits", range(500)), ThinningSettings(10, 1.0)
    label_from_captions(questions, tmp_path / "unread", splits, tmp_path / "out", 0, 3, thinning)
    pairs = rows_of(tmp_path / "out")
    assert sum(pair["image_id"] == 0 for pair in pairs) == 3
    assert 10 < sum(pair["answer"] == "red" for pair in pairs) < 25
