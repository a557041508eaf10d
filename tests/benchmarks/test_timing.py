from contextlib import ExitStack
from functools import partial
from itertools import groupby

import pyarrow as pa
import torch

from benchmarks.record import record
from benchmarks.timing import Schedule, run_interleaved, start_target
from support import rows_of


def multiply_matrices(name, log_file, record_step):
    while True:
        with torch.autocast("cpu"):
            torch.ones(5, 3) @ torch.ones(3, 7)
            torch.conv2d(torch.ones(5, 2, 1, 1), torch.ones(4, 2, 1, 1))
        with log_file.open("a") as file:
            file.write(name)
        record_step(5)


def test_targets_alternate_and_a_profile_counts_their_operations(tmp_path):
    log_file, schedule = tmp_path / "log", Schedule(2, 0.01, 0.01)
    with ExitStack() as stack:
        processes = {}
        for name in "ab":
            target = partial(multiply_matrices, name, log_file)
            processes[name] = stack.enter_context(start_target(target, schedule))
            processes[name].wait_for_warm_up()
        rates = run_interleaved(processes, 2)
        profile = processes["a"].profile_step()
    assert "".join(name for name, _ in groupby(log_file.read_text())) == "ab" + "abab" + "a"
    assert {name: len(values) for name, values in rates.items()} == {"a": 2, "b": 2}
    assert profile.flops_per_item == 2 * (3 * 7 + 2 * 4)


def test_a_new_measurement_replaces_only_its_own_row(tmp_path):
    schema = pa.schema({"workload": pa.string(), "device": pa.string(), "ours": pa.float64()})
    for values in ("a", "cpu", 1), ("a", "cuda", 2), ("b", "cpu", 3), ("a", "cpu", 4):
        record(tmp_path / "table", schema, dict(zip(schema.names, values, strict=True)))
    assert [row["ours"] for row in rows_of(tmp_path / "table")] == [4, 2, 3]
