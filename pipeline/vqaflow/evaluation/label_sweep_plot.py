"""Accuracy against the number of human labels."""

from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from vqaflow import tables


def plot_label_sweep(sweep: Path, figures: list[Path]) -> None:
    table, lines = tables.read(sweep), defaultdict(list)
    for row in table.to_pylist():
        lines[row["method"]].append([row[k] for k in ("labels", "accuracy", "ci_low", "ci_high")])
    figure = Figure((6, 3.8), layout="constrained")
    panel = figure.subplots()
    for method, points in lines.items():
        labels, accuracy, low, high = zip(*points, strict=True)
        [line] = panel.plot(labels, accuracy, marker="o", label=method.replace("$", r"\$"))
        panel.fill_between(labels, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    counts = table["labels"].unique().to_pylist()
    panel.set(xscale="log", xlabel="Human labels", ylabel="Accuracy, with its 95% interval")
    panel.set_xticks(counts, [f"{count:,}" for count in counts])
    panel.minorticks_off()
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False)
    for file in figures:
        figure.savefig(file, dpi=150)
