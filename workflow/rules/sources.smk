# What the run downloads, and from where.

import posixpath
from functools import cache

from vqaflow.data.links import mend_links
from vqaflow.data.members import hash_path
from vqaflow.data.revisions import recover_revision
from vqaflow.data.sources import ADDRESSES, CHECKSUMS

FOLDER = Path(settings.downloads.folder).expanduser()
ARCHIVES = {
    file.name: (CHECKSUMS | settings.downloads.checksums)[file.name]
    for file in plan.files()
    if file.parent == LINKS
}
ENGLISH = f"{RUN}/downloads/english.json"
HUB = {
    "resnet": (settings.features.resnet.weights, ["model.safetensors"]),
    "detector": (settings.features.detector.weights, ["config.json", "model.safetensors"]),
    "pretrained": (settings.captions.model, None),
}

if not workflow.remote_exec:
    mend_links(LINKS, FOLDER)


def weights(*models):
    """Receipts for those that come from the hub, and not from the user's disk."""
    named = {model: HUB[model][0] for model in models if model in HUB}
    return [
        f"{RUN}/downloads/{model}-{'+'.join(Path(name).parts)}.json"
        for model, name in named.items()
        if name and not Path(name).expanduser().exists()
    ]


def get_local_weights(*models):
    """The weights of those `models` that are on the user's disk."""
    names = (HUB[model][0] for model in models if model in HUB)
    return [path for name in names if name and (path := Path(name).expanduser()).exists()]


@cache
def hash_imported_features(side):
    """Features for the test split can be added later, and rerun nothing outside it."""
    return hash_path(plan.imported_features["location"], exclude=None if side else "test2015")


# Read before the run supersedes these files.
RECORDED_REVISIONS = {
    model: recover_revision(
        file for key in get_keys(weights(model)) for file in RECORDS.get_locations(key)
    )
    for model in HUB
}
SPARE_GIGABYTES = 0 if Path(RUN, "run.json").exists() else settings.downloads.spare_gigabytes


def download_means(wildcards):
    """The `means` param is no part of a job's record, so a new mirror reruns nothing."""
    mirror = settings.downloads.mirror
    return {
        "addresses": {n: posixpath.join(mirror, n) if mirror else ADDRESSES[n] for n in ARCHIVES},
        "folder": str(FOLDER),
        "spare_gigabytes": SPARE_GIGABYTES,
    }


def download_stage(wildcards):
    checksum = ARCHIVES.get(wildcards.name)
    download = stage("data.download.download", "name", checksum=checksum, links=str(LINKS))
    return download | {"code": ""}  # the checksum settles the result


def weights_stage(wildcards):
    repository, files = HUB[wildcards.model]
    if files is None:
        return stage("data.pretrained.fetch_captioning_model", repository=repository)
    return stage("data.pretrained.fetch_weights", repository=repository, files=files)
