"""Paper B's Figure 6."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from vqaflow import tables

_TITLES = {
    "question_similarity": "Question similarity",
    "oracle_similarity": "Total similarity (oracle: it reads the answer)",
}


def plot_similarities(similarities: Path, figures: list[Path]) -> None:
    table, figure = tables.read(similarities), Figure((9, 3.2), layout="constrained")
    columns = {name: table[name].drop_null().to_numpy() for name in _TITLES}
    lowest = min(values.min(initial=0.55) for values in columns.values())
    edges = np.arange(np.floor(100 * lowest), 102) / 100  # the steps of the paper's sweep
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for panel, (name, values) in zip(panels, columns.items(), strict=True):
        panel.hist(values, edges, color="#3b6ea5", edgecolor="white", linewidth=0.4)
        if len(values):
            median = np.median(values)
            panel.axvline(median, color="black", linestyle="--", label=f"Median {median:.3f}")
            panel.legend(frameon=False)
        panel.set(title=_TITLES[name], xlabel="Similarity to the caption")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Validation questions")
    for file in figures:
        figure.savefig(file, dpi=150)
