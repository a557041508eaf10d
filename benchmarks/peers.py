"""Drives the models in a user's checkouts of OpenVQA and bottom-up-attention-vqa.

Their own training scripts need CUDA, and the second needs Python 2.
"""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from copy import copy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import chain, repeat
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
import yaml
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from benchmarks.context import Context
from benchmarks.inputs import ANSWERS, WIDTH
from benchmarks.ours import get_model_settings
from benchmarks.timing import RecordStep
from vqaflow import tables
from vqaflow.features.store import FeatureStore
from vqaflow.settings.models import BanSettings, ButdSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import Vocabulary
from vqaflow.training.runtime import runtime_for
from vqaflow.vqa.predict import BATCH_SIZE

PADDED = {"ragged": 100, "fixed": 36}  # the regions that a peer gives each image
OPENVQA_SETTINGS = {"butd": "butd", "mcan": "mcan_small", "ban": "ban_8"}
OPENVQA_WORKERS = 8


@dataclass(frozen=True)
class Peer:
    network: nn.Module
    examples: Any  # a data set of the network's arguments, then the target
    optimiser: Callable[[], Any]
    workers: int


def write_openvqa_files(folder: Path) -> None:
    """The same questions and features, as OpenVQA reads them."""
    rows = tables.read(folder / "labelled").to_pylist()
    answered = [row | {"answers": [{"answer": a} for a in row["answers"]]} for row in rows]
    (folder / "vqa.json").write_text(json.dumps({"questions": rows, "annotations": answered}))
    (folder / "results").mkdir()
    for name in PADDED:
        store, target = FeatureStore([folder / name]), folder / f"{name}_npz"
        target.mkdir()
        with ThreadPoolExecutor() as pool:
            list(pool.map(partial(_write_npz, store, target), {row["image_id"] for row in rows}))


def _write_npz(store: FeatureStore, directory: Path, image_id: int) -> None:
    vectors, boxes = store.vectors(image_id).T.astype(np.float32), store.boxes(image_id)
    np.savez(directory / f"{image_id}.npz", x=vectors, bbox=boxes, image_h=1, image_w=1)


def openvqa(checkout: Path, folder: Path, model: str, regions: str, mode: str) -> Peer:
    sys.modules["en_vectors_web_lg"] = ModuleType("unused")
    os.chdir(folder)  # its settings make folders
    settings = import_module(f"openvqa.models.{model}.model_cfgs").Cfgs()
    shipped = (checkout / f"configs/vqa/{OPENVQA_SETTINGS[model]}.yml").read_text()
    vars(settings).update(yaml.safe_load(shipped), DATASET="vqa", RUN_MODE=mode, USE_GLOVE=False)
    settings.SPLIT = {mode: mode}
    settings.RAW_PATH["vqa"] = dict.fromkeys(settings.RAW_PATH["vqa"], folder / "vqa.json")
    settings.FEATS_PATH["vqa"] = dict.fromkeys(("train", "val", "test"), f"{folder}/{regions}_npz")
    padded = PADDED[regions]
    settings.FEAT_SIZE["vqa"].update(FRCN_FEAT_SIZE=(padded, WIDTH), BBOX_FEAT_SIZE=(padded, 5))

    os.chdir(checkout)  # where it finds its list of answers
    with redirect_stdout(None):
        examples = import_module("openvqa.datasets.vqa.vqa_loader").DataSet(settings)
    tokens = max(len(Vocabulary.read(folder / "vocabulary")), examples.token_size)
    sizes = None, tokens, examples.ans_size
    build = import_module(f"openvqa.models.{model}.net").Net
    network = _papers_ban(build, settings, sizes) if model == "ban" else build(settings, *sizes)
    optimiser = import_module("openvqa.utils.optim").get_optim
    return Peer(
        network, examples, lambda: optimiser(settings, network, len(examples)), OPENVQA_WORKERS
    )


def _papers_ban(build: Any, settings: Any, sizes: tuple[object, ...]) -> nn.Module:
    """As shipped it triples the width of every glimpse. The paper triples only the attention's."""
    width, attention = BanSettings.width, copy(settings)
    vars(settings).update(HIDDEN_SIZE=width, BA_HIDDEN_SIZE=width, K_TIMES=1)
    vars(attention).update(HIDDEN_SIZE=width, BA_HIDDEN_SIZE=3 * width)
    settings.FLAT_OUT_SIZE = 2 * width
    network = build(settings, *sizes)
    network.backbone.BiAtt = import_module("openvqa.models.ban.ban").BiAttention(attention)
    return network


def bottom_up(checkout: Path, folder: Path, model: str, regions: str, mode: str) -> Peer:
    """It holds all features in memory, so its examples are rows of tensors."""
    rows, words = tables.read(folder / "labelled"), Vocabulary.read(folder / "vocabulary")
    store, images = FeatureStore([folder / regions]), rows["image_id"].to_pylist()
    features = torch.zeros(images[-1] + 1, PADDED[regions], WIDTH)
    for image, target in enumerate(features.numpy()):
        target[: len(store.vectors(image))] = store.vectors(image)
    questions = Sentences.of(list(map(words.encode, rows["question"].to_pylist())), 14).tokens
    unread = torch.zeros(1)
    targets = torch.eye(ANSWERS) if mode == "train" else unread.expand(ANSWERS, 1)
    examples = [
        (features[image], unread, question, unread, targets[number % ANSWERS])
        for number, (image, question) in enumerate(zip(images, questions, strict=True))
    ]
    sizes = SimpleNamespace(
        dictionary=SimpleNamespace(ntoken=len(words)), v_dim=WIDTH, num_ans_candidates=ANSWERS
    )
    network = import_module("base_model").build_baseline0_newatt(sizes, ButdSettings.width)
    return Peer(network, examples, lambda: torch.optim.Adamax(network.parameters()), 1)


PEERS = {"openvqa": openvqa, "bottom-up-attention-vqa": bottom_up}


def _load(
    checkout: Path, folder: Path, model: str, regions: str, mode: str, device: torch.device
) -> Peer:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(checkout))
    warnings.simplefilter("ignore", FutureWarning)
    torch.manual_seed(0)
    peer = PEERS[checkout.name](checkout, folder, model, regions, mode)
    for layer in peer.network.to(device).modules():
        if isinstance(layer, nn.Dropout):
            layer.inplace = False  # today's PyTorch refuses it after a ReLU
    return peer


def _batches(peer: Peer, size: int, shuffle: bool, device: torch.device) -> Iterable[list[Tensor]]:
    """On a CPU there are no workers, as they would load while the other contender is timed."""
    gpu = device.type == "cuda"
    loader = DataLoader(
        peer.examples,
        size,
        shuffle,
        num_workers=peer.workers * gpu,
        pin_memory=gpu,
        persistent_workers=gpu,
        multiprocessing_context="fork" if gpu else None,
    )
    return ([part.to(device) for part in batch] for batch in chain.from_iterable(repeat(loader)))


def train_model(
    context: Context, checkout: Path, model: str, regions: str, record_step: RecordStep
) -> None:
    runtime = runtime_for(context.settings.compute)
    peer = _load(checkout, context.directory, model, regions, "train", runtime.device)
    optimiser = peer.optimiser()
    settings = get_model_settings(context, model, runtime.device).training
    for *arguments, targets in _batches(peer, settings.batch_size, True, runtime.device):
        optimiser.zero_grad()
        with runtime.autocast():
            logits = peer.network(*arguments)
        F.binary_cross_entropy_with_logits(logits.float(), targets, reduction="sum").backward()
        if settings.clip:
            nn.utils.clip_grad_norm_(peer.network.parameters(), settings.clip)
        optimiser.step()
        record_step(len(targets))


@torch.no_grad()
def predict_answers(
    context: Context, checkout: Path, model: str, regions: str, record_step: RecordStep
) -> None:
    runtime = runtime_for(context.settings.compute)
    peer = _load(checkout, context.directory, model, regions, "val", runtime.device)
    peer.network.eval()
    size = BATCH_SIZE[runtime.device.type]
    with runtime.autocast():
        for *arguments, _ in _batches(peer, size, False, runtime.device):
            record_step(len(peer.network(*arguments).argmax(1).tolist()))
