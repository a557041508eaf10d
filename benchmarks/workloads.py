"""What is measured against what."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import ours, peers, plain

ContextTarget = Callable[..., None]  # takes a Context, and `record_step` as a keyword


@dataclass(frozen=True)
class Workload:
    name: str
    ours: ContextTarget
    baselines: dict[str, ContextTarget]  # the fastest one counts


def iter_workloads(checkouts: Path | None) -> Iterator[Workload]:
    for name, own, peer_target, regions in (
        ("training", ours.train_model, peers.train_model, "ragged"),
        ("prediction", ours.predict_answers, peers.predict_answers, "ragged"),
        ("training, 36 regions", ours.train_model, peers.train_model, "fixed"),
        ("prediction, 36 regions", ours.predict_answers, peers.predict_answers, "fixed"),
    ):
        for model in ("mcan", "butd", "ban"):
            arguments: dict[str, Any] = dict(model=model, regions=regions)
            baselines: dict[str, ContextTarget] = {
                peer: partial(peer_target, checkout=checkouts.resolve() / peer, **arguments)
                for peer in (peers.PEERS if model == "butd" else ["openvqa"])
                if checkouts
            }
            yield Workload(f"{model.upper()} {name}", partial(own, **arguments), baselines)

    for name, method in (
        ("Generator step", "train_generator"),
        ("Adversarial iteration", "iteration"),
    ):
        own, baseline = (partial(m.train_adversarially, method=method) for m in (ours, plain))
        yield Workload(name, own, {"plain": baseline})

    yield Workload("Feature extraction", ours.extract_features, {"plain": plain.extract_features})
