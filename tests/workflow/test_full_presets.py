"""Both full presets from an empty folder, against a server with a sample of the real data."""

import hashlib
import json
from zipfile import ZipFile

import pytest
import yaml

from loopback import serving
from other_formats import (
    random_features,
    write_densecap,
    write_genome,
    write_hdf5,
    write_test_split,
)
from workflow_runs import ROOT, Run


@pytest.fixture(scope="module")
def site(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for archive in (real_data / "vqa-sample").glob("*.zip"):
        (folder / archive.name).symlink_to(archive)
    ids = []
    for origin in ("train", "val"):
        with ZipFile(folder / f"{origin}2014.zip") as archive:
            names = [name for name in archive.namelist() if name.endswith(".jpg")]
            ids += [int(name[-16:-4]) for name in names]
            pictures = list(map(archive.read, names[:3]))
    write_genome(folder, ids)
    questions = write_test_split(folder, pictures)
    with serving(folder) as server:
        sums = {f.name: hashlib.sha256(f.read_bytes()).hexdigest() for f in folder.iterdir()}
        server.downloads = {"mirror": server.url, "checksums": sums}
        server.ids, server.questions = ids, questions
        yield server


def preset(folder, name):
    return Run(folder, [ROOT / f"config/{name}.yaml", ROOT / "tests/workflow/shrunk.yaml"])


def only(*kept):
    """The other workflow tests run the other rows."""
    files = (ROOT / "config/experiments").iterdir()
    rows = [row for file in files for row in yaml.safe_load(file.read_text())["experiments"]]
    return {"seeds": [0], "experiments": {row: None for row in rows if row not in kept}}


def test_pseudo_labels(site, tmp_path):
    run, config = preset(tmp_path, "pseudo-labels"), only("densecap")
    config["splits"] = {"validation": 50}
    site.drop_after = 30_000_000
    output = run.snakemake(**config, downloads=site.downloads)
    assert "[download train2014.zip] resuming after" in output
    query = "SELECT method, dense_captions FROM table1_pseudo_labels"
    assert run.sql(query) == [("Densecap", "region_captioner")]
    assert not (tmp_path / "downloads/test2015.zip").exists()

    # Another mirror, moved archives and DenseCap's own results cost no download or extraction.
    (tmp_path / "downloads").rename(tmp_path / "archives")
    write_densecap(tmp_path / "dense.json", {i: {"a red bus": 1} for i in site.ids})
    moved = site.downloads | {"mirror": f"{site.url}/moved", "folder": "archives"}
    output = run.snakemake(**config, downloads=moved, densecap={"file": "dense.json"})
    assert "[download" not in output and "_features" not in output
    assert run.sql("SELECT DISTINCT source, caption FROM captions") == [
        ("densecap_file", "a red bus")
    ]


def test_similar_captions_with_imported_features_and_the_test_split(site, tmp_path):
    (folder := tmp_path / "bottom-up").mkdir()
    write_hdf5(folder / "trainval.hdf5", random_features(site.ids))
    run = preset(tmp_path, "similar-captions")
    config = only("mcan", "mcan_cap") | {"features": {"imported": "bottom-up"}}
    output = run.snakemake(**config, downloads=site.downloads)
    assert [path.name for path in (run.results / "features").iterdir()] == ["imported"]
    assert run.sql("SELECT method, paper_accuracy, flagged FROM reproduction") == [
        ("MCAN", 67.2, True)
    ]
    assert "67.20 in the paper: **more than 1 point apart** (not comparable" in output

    # The test split comes later, when the other images are gone, and trains nothing.
    (tmp_path / "downloads/train2014.zip").unlink()
    write_hdf5(folder / "test2015.hdf5", random_features({q["image_id"] for q in site.questions}))
    assert "[train_" not in run.snakemake(
        **config, downloads=site.downloads, test_split=["mcan_cap"]
    )
    answers = json.loads((run.results / "test/mcan_cap.json").read_text())
    assert [row["question_id"] for row in answers] == [q["question_id"] for q in site.questions]
    assert all(row.keys() == {"question_id", "answer"} and row["answer"] for row in answers)
