"""The settings of a whole run: its stages' settings and its experiments."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

from vqaflow.settings.experiments import SOURCES, Experiment, Table, TeacherName
from vqaflow.settings.fields import Count, FolderName, Limits, Natural, Section
from vqaflow.settings.models import BanSettings, ButdSettings, GqrcSettings, McanSettings
from vqaflow.settings.sections import (
    AdversarialSettings,
    CaptionSettings,
    ComputeSettings,
    DemoSettings,
    DensecapSettings,
    DownloadSettings,
    FeatureSettings,
    FilterSettings,
    GeneratorSettings,
    LabelSweepSettings,
    OwnSettings,
    PseudoLabelSettings,
    SplitSettings,
    TeacherSettings,
    TextSettings,
    VerdictSettings,
    VqaSettings,
)

FULL_SIZE = ("pseudo-labels", "similar-captions")  # the presets that download their data


@dataclass(frozen=True)
class Settings(Section):
    preset: str = "demo"
    name: FolderName = "demo"
    data: str | None = None
    max_images: Count | None = None
    exclude_images: tuple[int, ...] = ()
    seeds: Annotated[tuple[Natural, ...], Limits(min_length=1)] = (0, 1, 2)
    tables: Annotated[tuple[Table, ...], Limits(min_length=1)] = (
        "table1_pseudo_labels",
        "table1_captions",
        "table2_tags",
        "table3_similarity",
        "table4_thresholds",
    )
    table_seeds: dict[Table, Count | None] = field(default_factory=dict)
    test_split: tuple[str, ...] = ()
    models: tuple[str, ...] = ("mcan_cap",)
    own: OwnSettings = OwnSettings()
    compute: ComputeSettings = ComputeSettings()
    demo: DemoSettings = DemoSettings()
    downloads: DownloadSettings = DownloadSettings()
    splits: SplitSettings = SplitSettings()
    features: FeatureSettings = FeatureSettings()
    text: TextSettings = TextSettings()
    generator: GeneratorSettings = GeneratorSettings()
    adversarial: AdversarialSettings = AdversarialSettings()
    densecap: DensecapSettings = DensecapSettings()
    pseudo_labels: PseudoLabelSettings = PseudoLabelSettings()
    teachers: dict[TeacherName, TeacherSettings] = field(default_factory=dict)
    filter: FilterSettings = FilterSettings()
    verdict: VerdictSettings = VerdictSettings()
    label_sweep: LabelSweepSettings = LabelSweepSettings()
    captions: CaptionSettings = CaptionSettings()
    vqa: VqaSettings = VqaSettings()
    butd: ButdSettings = ButdSettings()
    mcan: McanSettings = McanSettings()
    ban: BanSettings = BanSettings()
    gqrc: GqrcSettings = GqrcSettings()
    experiments: Annotated[dict[FolderName, Experiment], Limits(min_length=1)] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        if self.preset == "own" and not self.own.labels:
            raise ValueError("the own preset needs own.labels: run vqaflow init")
        if self.preset == "own" and (self.data or self.test_split):
            raise ValueError("the own preset takes neither data nor test_split")
        if self.own.validation and self.splits.validation:
            raise ValueError("splits.validation would train on own.validation's labels: drop one")
        if self.preset != "own" and self.own != OwnSettings():
            raise ValueError(f"own needs the own preset, but the preset is {self.preset}")
        if self.data is None and self.preset not in ("demo", "own", *FULL_SIZE):
            raise ValueError(f"the {self.preset} preset needs data: add --config data=FOLDER")
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("seeds lists a seed twice")
        if self.data is not None and self.name == "demo":
            raise ValueError("data needs a preset for it: add --configfile config/small.yaml")
        if "label_sweep" in self.tables and not self.label_sweep.labels:
            raise ValueError("the table label_sweep needs label_sweep.labels")
        if self.experiments and not self.rows:
            raise ValueError("no experiment is in any of the tables")
        if len({row.title for row in self.rows.values()}) < len(self.rows):
            raise ValueError("two experiments have the same method")
        if max(self.adversarial.discriminators.kernels) > self.generator.max_tokens:
            raise ValueError(
                "generator.max_tokens is below the widest of adversarial.discriminators.kernels"
            )
        for name in self.test_split:
            if self.drawn:
                raise ValueError("test_split: the demo has none")
            if name not in self.rows:
                raise ValueError(f"test_split: {name} is none of {', '.join(self.rows)}")
            if self.rows[name].oracle:
                raise ValueError(f"test_split: {name} is an oracle, which needs the true answers")
        for name in self.models:
            if name in self.rows and self.rows[name].oracle:
                raise ValueError(f"models: {name} is an oracle, which needs the true answers")
        if taken := self.teachers.keys() & SOURCES:
            raise ValueError(f"a teacher cannot be named {min(taken)}, which is another source")
        for name, row in self.rows.items():
            if name in self.cross_validated and row.labels != "labelled":
                raise ValueError(f"the verdict needs experiments.{name}.labels to be labelled")
            if name in self.cross_validated or isinstance(row.labels, int):
                self._require_any_labels_do(name, row)

    def _require_any_labels_do(self, name: str, row: Experiment) -> None:
        """Only teachers are trained anew for other labels than the run's own."""
        if row.captions or row.filter != "none" or {*row.sources} & {*SOURCES}:
            use = "in verdict.experiments" if name in self.cross_validated else "on other labels"
            raise ValueError(
                f"{name} cannot run {use}: only teachers can be sources there, "
                "without a filter or appended captions"
            )

    @property
    def drawn(self) -> bool:
        """Whether its data is the demo's scenes."""
        return self.data is None and self.preset == "demo"

    @cached_property
    def rows(self) -> dict[str, Experiment]:
        """The experiments in the run's tables, and their rivals, with sweeps fanned out."""
        placed = {
            name: replace(row, tables=self._tables_of(row))
            for listed, experiment in self.experiments.items()
            for name, row in experiment.rows(listed).items()
        }
        placed |= self._label_sweep(placed)
        rivals = {rival for row in placed.values() if row.tables for rival in row.versus}
        return {name: row for name, row in placed.items() if row.tables or name in rivals}

    def _label_sweep(self, placed: dict[str, Experiment]) -> dict[str, Experiment]:
        """A row for each number of labels. The run's own number needs no new one."""
        named = [name for name in self.label_sweep.experiments if name in placed]
        wanted = {*named, *(rival for name in named for rival in placed[name].versus)}
        swept = {name: row for name, row in placed.items() if name in wanted}
        rows = {}
        for count in sorted(set(self.label_sweep.labels)):
            for name, row in swept.items():
                if row.labels != "labelled":
                    raise ValueError(f"label_sweep needs experiments.{name}.labels to be labelled")
                if count == self.splits.labelled:
                    rows[name] = replace(row, tables=(*row.tables, "label_sweep"))
                else:
                    rows[f"{name}-labels{count}"] = replace(
                        row,
                        labels=count,
                        tables=("label_sweep",),
                        versus=tuple(f"{rival}-labels{count}" for rival in row.versus),
                        paper_accuracy=None,
                    )
        return rows

    def _tables_of(self, row: Experiment) -> tuple[Table, ...]:
        """A row that names none joins the first, or with captions the first that shows them."""
        if row.tables:
            return tuple(table for table in row.tables if table in self.tables)
        suited = (t for t in self.tables if not (row.captions and t == "table1_pseudo_labels"))
        return (next(suited, self.tables[0]),)

    def seeds_of(self, *names: str) -> tuple[int, ...]:
        """As many of the first seeds as any table needs of these rows, also to compare with."""
        counts = [
            self.table_seeds.get(table) or len(self.seeds)
            for name, row in self.rows.items()
            if {name, *row.versus} & {*names}
            for table in row.tables
        ]
        return self.seeds[: max(counts)]

    @cached_property
    def cross_validated(self) -> tuple[str, ...]:
        """The experiment that the verdict is about, and its rival without pseudo-labels, or ()."""
        for name in filter(self.rows.__contains__, self.verdict.experiments):
            row = self.rows[name]
            rivals = {other: self.rows[other] for other in row.versus if other in self.rows}
            for other, rival in rivals.items():
                alike = (rival.model, rival.blank_images) == (row.model, row.blank_images)
                if row.sources and not rival.sources and alike:
                    return name, other
            if rivals:
                raise ValueError(
                    f"the verdict needs {name} to have pseudo-labels and, in its versus, the same "
                    "model without them. Add that, or change verdict.experiments."
                )
        return ()

    @property
    def candidates(self) -> tuple[str, ...]:
        """The experiments of which one is handed over. Own data gets a model without a verdict."""
        usable = [name for name, row in self.rows.items() if not row.oracle]
        return self.cross_validated or tuple(usable[: self.preset == "own"])

    @property
    def packed(self) -> list[str]:
        """The experiments that get a model folder."""
        return sorted({*self.candidates, *filter(self.rows.__contains__, self.models)})

    @property
    def sources(self) -> dict[str, tuple[int, ...]]:
        """The pseudo-label sources that learn from the run's own labels, and their seeds."""
        rows = {name: row for name, row in self.rows.items() if not isinstance(row.labels, int)}
        return {
            source: self.seeds_of(*(name for name, row in rows.items() if source in row.sources))
            for source in sorted({source for row in rows.values() for source in row.sources})
        }

    def filter_of(self, source: str) -> str:
        """Whose verdict the `pseudo_labels` view shows."""
        used = {row.filter for row in self.rows.values() if source in row.sources} - {"none"}
        return "similarity" if used == {"similarity"} else "confidence" if used else "none"
