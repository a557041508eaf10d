"""Experiments: the rows of the results tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from vqaflow.settings.fields import Count, Limits, Section, Share, ValueOrGroup
from vqaflow.settings.models import Model

GENERATORS = ("baseline", "adversarial", "novel")
SOURCES = (*GENERATORS, "densecap")  # each teacher is a further one
TeacherName = Annotated[str, Limits(pattern=r"^[a-z][a-z0-9_]*$")]
Thresholds = Annotated[tuple[Share, ...], Limits(min_length=1)]
Table = Literal[
    "table1_pseudo_labels",
    "table1_captions",
    "table2_tags",
    "table3_similarity",
    "table4_thresholds",
    "controls",
    "ablation",
    "label_sweep",
]


@dataclass(frozen=True)
class CaptionUse(Section):
    """Which questions get their image's caption, and which of its words."""

    similarity: Literal["question", "total"] = "question"
    threshold: Share | None = None  # without one, every question gets it
    tags: tuple[Literal["N", "J", "V"], ...] = ()
    stop_words: bool = True
    max_tokens: Count = 18


@dataclass(frozen=True)
class Range(Section):
    start: Share
    stop: Share  # included
    step: Annotated[float, Limits(ge=0.001)] = 0.01

    def __post_init__(self) -> None:
        if self.start > self.stop:
            raise ValueError("start is above stop")

    def __iter__(self) -> Iterator[float]:
        steps = int(round((self.stop - self.start) / self.step, 6))
        return (self.start + self.step * index for index in range(steps + 1))


@dataclass(frozen=True)
class Experiment(Section):
    """One row or, with a `sweep` of thresholds, several."""

    method: str
    tables: tuple[Table, ...] = ()
    model: Model = "butd"
    labels: Literal["labelled", "all"] | Count = "labelled"
    sources: tuple[str, ...] = ()
    filter: Literal["none", "confidence", "similarity"] = "none"
    random: bool = False
    captions: CaptionUse | None = None
    sweep: Annotated[Thresholds | Range, ValueOrGroup()] | None = None
    blank_images: bool = False
    versus: tuple[str, ...] = ()
    paper_accuracy: Annotated[float | dict[float, float], ValueOrGroup()] | None = None

    def __post_init__(self) -> None:
        if self.filter != "none" and not self.sources:
            raise ValueError("a filter needs pseudo-label sources")
        if self.random and self.filter == "none":
            raise ValueError("a random subset needs a filter to take its size from")
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("a source is listed twice")
        if self.sweep and (self.captions is None or self.captions.threshold is not None):
            raise ValueError("a sweep needs captions without a threshold of their own")
        if self.paper_accuracy and isinstance(self.paper_accuracy, dict) != bool(self.sweep):
            raise ValueError(
                "paper_accuracy is null, one figure or, in a sweep, one for each threshold"
            )
        if self.oracle and self.captions and self.captions.threshold is None and not self.sweep:
            raise ValueError("a similarity needs a threshold or a sweep")

    @property
    def oracle(self) -> bool:
        """Total similarity reads the true answer of the question that is being scored."""
        return self.captions is not None and self.captions.similarity == "total"

    @property
    def title(self) -> str:
        """Its name in the tables."""
        count = f", {self.labels:,} labels" if isinstance(self.labels, int) else ""
        return self.method + " (oracle)" * self.oracle + count

    def rows(self, name: str) -> dict[str, "Experiment"]:
        """Itself, or an experiment for each threshold of its sweep."""
        if not (self.sweep and self.captions):
            return {name: self}
        papers = self.paper_accuracy if isinstance(self.paper_accuracy, dict) else {}
        return {
            f"{name}-{threshold:g}": replace(
                self,
                method=f"{self.method} {threshold:.{max(2, len(f'{threshold:g}') - 2)}f}",
                captions=replace(self.captions, threshold=threshold),
                sweep=None,
                paper_accuracy=papers.get(threshold),
            )
            for threshold in sorted(round(threshold, 4) for threshold in self.sweep)
        }
