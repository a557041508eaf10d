"""Files as other programs write them, from each image id's boxes in pixels and its vectors."""

import json
import pickle
from base64 import b64encode
from zipfile import ZipFile

import h5py
import numpy as np

WIDTH, HEIGHT = 640, 480


def random_features(ids, width=6, regions=None, seed=0):
    rng = np.random.default_rng(seed)
    counts = [regions or rng.integers(1, 6) for _ in ids]
    return {
        image_id: (
            np.sort(rng.integers(HEIGHT, size=(count, 2, 2)), 1).reshape(-1, 4).astype(np.float32),
            rng.random((count, width), np.float32),
        )
        for image_id, count in zip(ids, counts, strict=True)
    }


def write_tsv(path, features, lxmert=False, cell=bytes.decode):
    with path.open("w") as file:
        for image_id, arrays in features.items():
            six = image_id, WIDTH, HEIGHT
            ten = f"COCO_val2014_{image_id:012d}", HEIGHT, WIDTH, *["AAAA"] * 4
            encoded = (cell(b64encode(array.tobytes())) for array in arrays)
            print(*(ten if lxmert else six), len(arrays[0]), *encoded, sep="\t", file=file)
    return path


def write_npz(folder, features, by_rows=False):
    (folder / "val2014").mkdir(parents=True)
    for image_id, (boxes, vectors) in features.items():
        arrays = dict(x=vectors, info={"pickled": True}) if by_rows else dict(x=vectors.T)
        file = folder / f"val2014/COCO_val2014_{image_id:012d}.jpg.npz"
        np.savez(file, bbox=boxes, image_w=WIDTH, image_h=HEIGHT, **arrays)
    return folder


def write_hdf5(path, features, fixed=False):
    boxes, vectors = zip(*features.values(), strict=True)
    join = np.stack if fixed else np.concatenate
    corners = join(boxes) / np.float32([WIDTH, HEIGHT, WIDTH, HEIGHT])
    with h5py.File(path, "w") as file:
        file["image_features"], file["image_bb"] = join(vectors), join(boxes)
        file["spatial_features"] = np.concatenate(
            [corners, corners[..., 2:] - corners[..., :2]], -1
        )
        if not fixed:
            ends = np.cumsum([0, *map(len, boxes)])
            file["pos_boxes"] = np.stack([ends[:-1], ends[1:]], 1)
    rows = {image_id: row for row, image_id in enumerate(features)}
    path.with_name(f"{path.stem}_imgid2idx.pkl").write_bytes(pickle.dumps(rows, protocol=0))
    return path


def write_densecap(path, phrases):
    """`phrases` has each image id's captions, with their scores."""
    results = [
        {
            "img_name": f"COCO_train2014_{image_id:012d}.jpg",
            "boxes": [[1, 2, 30, 40]] * len(scored),
            "scores": list(scored.values()),
            "captions": list(scored),
        }
        for image_id, scored in phrases.items()
    ]
    path.write_text(json.dumps({"opt": {"image_size": 720}, "results": results}))
    return path


def write_test_split(folder, pictures):
    """Two questions about each of the JPEGs, of which test-dev has one. Returns their ids."""
    ids = range(900_000, 900_000 + len(pictures))
    with ZipFile(folder / "test2015.zip", "w") as archive:
        for image_id, picture in zip(ids, pictures, strict=True):
            archive.writestr(f"test2015/COCO_test2015_{image_id:012d}.jpg", picture)
    questions = [
        {"image_id": image_id, "question": text, "question_id": 1000 * image_id + number}
        for image_id in ids
        for number, text in enumerate(["What color is it?", "Is there a dog?"])
    ]
    with ZipFile(folder / "v2_Questions_Test_mscoco.zip", "w") as archive:
        for split, some in ("test2015", questions), ("test-dev2015", questions[::2]):
            name = f"v2_OpenEnded_mscoco_{split}_questions.json"
            archive.writestr(name, json.dumps({"questions": some}))
    return questions


def write_genome(folder, coco_ids):
    """Every image has the same two descriptions, at many places."""
    images = [
        {"image_id": number, "width": 400, "height": 400, "coco_id": coco_id}
        for number, coco_id in enumerate(coco_ids)
    ]
    regions = [
        {"phrase": phrase, "x": x, "y": y, "width": size, "height": size}
        for size, phrase in ((400, "a red bus"), (200, "two dogs"))
        for x in range(0, 401 - size, 100)
        for y in range(0, 401 - size, 100)
    ]
    described = [{"id": image["image_id"], "regions": regions} for image in images]
    for name, content in ("image_data.json", images), ("region_descriptions.json", described):
        with ZipFile(folder / f"{name}.zip", "w") as archive:
            archive.writestr(name, json.dumps(content))
