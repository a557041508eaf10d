"""Small charts, as addresses that hold them. Legends are left to the page, where they can wrap."""

import base64
from collections import defaultdict
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from duckdb import DuckDBPyConnection
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from vqaflow.evaluation.queries import records

_TAB20 = [to_hex(matplotlib.colormaps["tab20"](n)) for n in range(20)]
COLOURS = _TAB20[::2] + _TAB20[1::2]
BINS = 40
_STYLE: dict[Any, Any] = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "vqaflow"}
_CURVES = """
SELECT metric, model, list(step ORDER BY step) AS steps, list(value ORDER BY step) AS "values"
FROM (FROM curves SELECT metric, model, step, avg(value) AS value GROUP BY ALL)
WHERE list_contains(?, model) AND step > 0 AND metric NOT LIKE 'final%'
GROUP BY ALL ORDER BY ALL"""


@dataclass(frozen=True)
class Panel:
    title: str
    legend: dict[str, str]  # each series' colour
    charts: dict[str, str]  # by their titles


def data_address(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def curves(database: DuckDBPyConnection, title: str, names: dict[str, str]) -> Panel:
    """A chart for each metric of the models `names`, with means over seeds."""
    colours, lines = dict(zip(names, cycle(COLOURS))), defaultdict(list)
    for row in records(database, _CURVES, [list(names)]):
        lines[row["metric"]].append(row)
    charts = {}
    with matplotlib.rc_context(_STYLE):
        for metric, rows in lines.items():
            axes = _axes("Step")
            for row in rows:
                marker = "." if len(row["steps"]) < 5 else ""
                axes.plot(row["steps"], row["values"], color=colours[row["model"]], marker=marker)
            charts[metric.replace("_", " ").capitalize()] = _svg(axes)
    return Panel(title, {names[model]: colour for model, colour in colours.items()}, charts)


def histograms(
    database: DuckDBPyConnection, title: str, query: str, series: list[str], axis: str
) -> Panel:
    """`query` gives `chart`, `series` and `value`, from 0 to 1. A chart stacks its series."""
    binned = f"""
    SELECT chart, series, least(greatest(floor(value * {BINS}), 0), {BINS} - 1)::INT AS bin,
        count(*) AS size
    FROM ({query}) WHERE isfinite(value) GROUP BY ALL ORDER BY ALL"""
    counts: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(series), BINS)))
    for row in records(database, binned):
        counts[row["chart"]][series.index(row["series"]), row["bin"]] = row["size"]
    charts = {}
    with matplotlib.rc_context(_STYLE):
        for chart, heights in counts.items():
            axes = _axes(axis)
            for top, own, colour in zip(heights.cumsum(0), heights, COLOURS, strict=False):
                edges = np.linspace(0, 1, BINS + 1)
                axes.stairs(top, edges, baseline=top - own, fill=True, color=colour)
            charts[chart] = _svg(axes)
    return Panel(title, dict(zip(series, COLOURS, strict=False)), charts)


def _axes(label: str) -> Axes:
    axes = Figure((3.7, 2.4)).add_axes((0.14, 0.19, 0.82, 0.77), xlabel=label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=5)
    return axes


def _svg(axes: Axes) -> str:
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None})
    return data_address(file.getvalue(), "svg+xml")
