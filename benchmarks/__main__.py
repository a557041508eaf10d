"""Measures vqaflow beside its peers, and writes speed.parquet and a profile of each workload."""

import re
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import nan
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import torch

from benchmarks import ours, peers
from benchmarks.context import TINY_SETTINGS, Context
from benchmarks.inputs import read_texts, write_images, write_inputs
from benchmarks.options import add_common_options
from benchmarks.record import record
from benchmarks.timing import (
    Profile,
    Schedule,
    TargetProcess,
    measure_peak_flops,
    run_interleaved,
    start_target,
)
from benchmarks.workloads import ContextTarget, Workload, iter_workloads
from vqaflow.settings.run import Settings
from vqaflow.training.runtime import Runtime, start

TEXT, NUMBER = pa.string(), pa.float64()
SPEED = pa.schema(dict(workload=TEXT, device=TEXT, ours=NUMBER, peer=NUMBER, ratio=NUMBER))
# Questions, and the side of the matrices for the peak rate. The questions are whole batches of
# every model, and on a GPU enough that the ends of epochs weigh little.
SIZES = {"tiny": (64, 64), "cpu": (11 * 512, 2048), "gpu": (88 * 512, 8192)}
BFLOAT16_SUFFIX = ", peer in bfloat16"


def parse_options() -> Namespace:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--peers", type=Path, help=f"a directory that holds {' and '.join(peers.PEERS)}"
    )
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="the least length of a turn")
    parser.add_argument("--warm-up", type=float, default=4, help="seconds after the first step")
    add_common_options(parser)
    options = parser.parse_args()
    for name in peers.PEERS:
        if options.peers and not (options.peers / name).is_dir():
            parser.error(f"{options.peers} holds no checkout named {name}")
    return options


def time_workload(
    workload: Workload,
    context: Context,
    precisions: dict[str, str],
    schedule: Schedule,
    on_cpu: bool,
) -> tuple[dict[str, list[float]], Profile]:
    """The rates of vqaflow, and of each baseline in each precision, and vqaflow's profile."""
    with ExitStack() as stack:

        def start_process(target: ContextTarget, context: Context) -> TargetProcess:
            bound_target = partial(context.call_target, target)
            process = stack.enter_context(start_target(bound_target, schedule))
            if on_cpu:  # two steps at once could exceed the machine's memory
                process.wait_for_warm_up()
            return process

        # Operations are counted on the CPU, where a step computes no filler rows.
        cpu_process = start_process(workload.ours, context.replace_compute(device="cpu"))
        processes = {"vqaflow": cpu_process if on_cpu else start_process(workload.ours, context)}
        processes |= {
            name + suffix: start_process(target, context.replace_compute(precision=precision))
            for suffix, precision in precisions.items()
            for name, target in workload.baselines.items()
        }
        cpu_process.wait_for_warm_up()
        rates = run_interleaved(processes, schedule.round_count)
        profile = cpu_process.profile_step()
        if not on_cpu:
            profile = replace(profile, table=processes["vqaflow"].profile_step().table)
        return rates, profile


def measure_workload(
    workload: Workload, context: Context, runtime: Runtime, options: Namespace, peak_flops: float
) -> list[dict[str, Any]]:
    """Baselines run in float32, as shipped, and also in bfloat16 if vqaflow does."""
    precisions = {"": "float32"}
    if runtime.dtype == torch.bfloat16:
        precisions[BFLOAT16_SUFFIX] = "bfloat16"
    schedule, device = (
        Schedule(options.turns, options.seconds, options.warm_up),
        runtime.device.type,
    )
    rounds, profile = time_workload(workload, context, precisions, schedule, device == "cpu")

    rates = {name: median(values) for name, values in rounds.items()}
    own, limit = rates["vqaflow"], peak_flops / profile.flops_per_item
    report = "\n".join(
        f"  {name}: {rates[name]:.4g} a second ({min(values):.4g} to {max(values):.4g})"
        for name, values in rounds.items()
    )
    report += f"\n  matrix products alone allow {limit:.4g}: {own / limit:.0%} reached"
    print(workload.name, report, sep="\n", flush=True)
    file = options.output / device / (re.sub(r"\W+", "_", workload.name.lower()) + ".txt")
    file.write_text(f"{workload.name}\n{report}\n\n{profile.table}", "utf-8")

    fastest = {
        suffix: max((rates[name + suffix] for name in workload.baselines), default=nan)
        for suffix in precisions
    }
    return [
        dict(workload=workload.name + suffix, device=device, ours=own, peer=peer, ratio=own / peer)
        for suffix, peer in fastest.items()
    ]


def main(options: Namespace, directory: Path) -> None:
    context = Context(directory, TINY_SETTINGS if options.tiny else Settings())
    context = context.replace_compute(precision=options.precision)
    runtime = start(context.settings.compute)
    device, threads = runtime.device.type, torch.get_num_threads()
    question_count, side = SIZES["tiny" if options.tiny else "cpu" if device == "cpu" else "gpu"]
    peak_flops = measure_peak_flops(runtime.device, runtime.dtype, side)
    print(f"{device}, {threads} threads, {runtime.dtype}, {peak_flops / 1e9:.0f} GFLOP/s")
    (options.output / device).mkdir(parents=True, exist_ok=True)
    write_inputs(directory, read_texts(options.questions), question_count)
    write_images(directory, 20_000)
    if options.peers:
        peers.write_openvqa_files(directory)
    ours.pretrain_generator(context)

    rows = []
    for workload in iter_workloads(options.peers):
        if re.search(options.only, workload.name):
            for row in measure_workload(workload, context, runtime, options, peak_flops):
                record(options.output / "speed.parquet", SPEED, row)
                rows.append(row)
    print(f"\n{'workload':<60}{'ours':>10}{'peer':>10}{'ratio':>8}")
    for row in rows:
        print("{workload:<60}{ours:10.4g}{peer:10.4g}{ratio:8.2f}".format_map(row))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(parse_options(), Path(scratch))
