"""Each benchmark command runs at a tiny size. tests/workflow/ has the one that needs a run."""

from benchmark_runs import run_benchmark


def test_the_speed_benchmark_measures_every_workload(tmp_path):
    schedule = "--turns", "1", "--seconds", "0", "--warm-up", "0"
    rows = run_benchmark("benchmarks", tmp_path / "speed.parquet", *schedule)
    rates = {row["workload"]: row["ours"] for row in rows}
    assert {"MCAN training", "BAN prediction, 36 regions", "Feature extraction"} <= rates.keys()
    assert min(rates.values()) > 0
    assert next(row["ratio"] for row in rows if row["workload"] == "Generator step") > 0


def test_the_stage_benchmark_measures_every_stage(tmp_path, real_data):
    rows = run_benchmark("benchmarks.stages", tmp_path / "stages.parquet")
    assert {"Reading", "vqaflow sql", "Teacher, 20 labels"} <= {row["stage"] for row in rows}
    assert min(row["gigabytes"] for row in rows) > 0


def test_the_scale_benchmark_records_jobs_of_both_presets(tmp_path, real_data):
    rows = run_benchmark("benchmarks.scale", tmp_path / "scale.parquet", tmp_path / "run")
    presets = {row["preset"] for row in rows if row["finished"] and row["peak_mb"]}
    assert presets == {"pseudo-labels", "similar-captions"}
