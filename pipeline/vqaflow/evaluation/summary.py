"""A run's results as people read them, in Markdown, CSV and LaTeX."""

from dataclasses import dataclass
from pathlib import Path

from vqaflow import tables
from vqaflow.evaluation.formats import Rows, as_csv, as_latex, as_markdown

# A table shows those of these columns that it has.
_HEADINGS = {
    "labels": "Labels",
    "method": "Method",
    "accuracy": "Accuracy",
    "interval": "95% interval",
    "yes_no": "Yes/no",
    "number": "Number",
    "other": "Other",
    "gap_closed": "Gap closed",
    "pseudo_labels": "Pairs",
    "captioned": "Captioned %",
    "paired": "Difference",
    "to_choose_by": "Development",
    "seeds": "Seeds",
    "paper_accuracy": "Paper",
}
_NOTES = {
    "dense_captions": "Dense captions",
    "filter_captions": "The filter's captions",
    "read": "The teachers' captions",
    "appended_captions": "Appended captions",
    "versus": "Differences are paired, over the seeds that both rows have. They are from",
    "oracle_note": "Oracle",
    "interval_note": "Intervals",
    "paper_note": "The paper's figures",
}
_VERDICT = (
    "Pseudo-labels {verdict}. On {questions:,} held-out labelled questions, {method} scored "
    "{difference:+.1f} points against {versus} (95% interval {ci_low:+.1f} to {ci_high:+.1f}). "
    "The interval is over images, with the first seed. The folder model/ holds that seed's model "
    "of {chosen}."
)


@dataclass(frozen=True)
class Shown:
    headings: list[str]
    rows: Rows
    notes: list[str]

    def markdown(self) -> str:
        notes = "".join(f"\n- {note}" for note in self.notes)
        return f"{as_markdown(self.headings, self.rows)}\n{notes}".rstrip()


def write_summary(
    results: list[Path],
    verdicts: list[Path],
    reproductions: list[Path],
    details: list[Path],
    headline: Path,
    summary: Path,
    formatted: list[Path],
) -> None:
    """`headline` gets the results tables and the verdict, and `summary` the others as well."""
    sections = [f"## {file.stem}\n\n{results_table(file).markdown()}\n" for file in results]
    sections += [f"## verdict\n\n{in_words(file)}\n" for file in verdicts]
    sections += [f"## reproduction\n\n{_beside_the_paper(file)}\n" for file in reproductions]
    headline.write_text("\n".join(sections), "utf-8")
    sections += [f"## {file.stem}\n\n{whole_table(file).markdown()}\n" for file in details]
    summary.write_text("\n".join(sections), "utf-8")
    for file in formatted:
        [source] = (table for table in results if table.stem == file.stem)
        file.write_text(_formatted(source, file.suffix) + "\n", "utf-8")


def _formatted(file: Path, ending: str) -> str:
    """CSV is for programs, so it has every column of the view."""
    shown = whole_table(file) if ending == ".csv" else results_table(file)
    if ending == ".md":
        return shown.markdown()
    return {".csv": as_csv, ".tex": as_latex}[ending](shown.headings, shown.rows)


def whole_table(file: Path) -> Shown:
    table = tables.read(file)
    return Shown(table.column_names, [list(row.values()) for row in table.to_pylist()], [])


def in_words(verdict: Path) -> str:
    [row] = tables.read(verdict).to_pylist()
    return _VERDICT.format(**row)


def _beside_the_paper(reproduction: Path) -> str:
    return "\n".join(
        "- {method} scored {accuracy:.2f}, and {paper_accuracy:.2f} in the paper: ".format(**row)
        + ("**more than 1 point apart**" if row["flagged"] else "within 1 point")
        + (f" ({row['paper_note']})." if row["paper_note"] else ".")
        for row in tables.read(reproduction).to_pylist()
    )


def results_table(file: Path) -> Shown:
    rows = tables.read(file).to_pylist()
    for row in rows:
        row["interval"] = f"{row['ci_low']:.1f} to {row['ci_high']:.1f}"
        if row.get("difference") is not None:
            bounds = f"{row['difference_low']:+.1f} to {row['difference_high']:+.1f}"
            row["paired"] = f"{row['difference']:+.2f} ({bounds})"
        if row.get("teacher_captions"):
            row["read"] = f"{row['teacher_captions']} for {row['method']}"
        if file.stem == "table4_thresholds":
            row["to_choose_by"] = row["development_accuracy"]
    shown = [key for key in _HEADINGS if any(row.get(key) is not None for row in rows)]
    cells = [[row.get(key) for key in shown] for row in rows]
    notes = [
        f"{label}: {'; '.join(values).replace('_', ' ')}."
        for column, label in _NOTES.items()
        if (values := dict.fromkeys(row[column] for row in rows if row.get(column)))
    ]
    return Shown([_HEADINGS[key] for key in shown], cells, notes)
