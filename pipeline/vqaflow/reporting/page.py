"""Gathers what report.html shows, from the run's tables alone."""

from collections import Counter
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from jinja2 import Environment, StrictUndefined

from vqaflow.evaluation.formats import alignments, cell
from vqaflow.evaluation.metric import score
from vqaflow.evaluation.normalise import KEYS, Key
from vqaflow.evaluation.queries import connect, records
from vqaflow.evaluation.summary import Shown, results_table, whole_table
from vqaflow.reporting.charts import Panel, curves, histograms
from vqaflow.reporting.gallery import gallery
from vqaflow.settings.sections import Matching

QUESTION_TYPES = 12  # the commonest
_SPLITS = """
SELECT split, count(DISTINCT image_id) AS images, count(question_id) AS questions
FROM splits LEFT JOIN questions USING (image_id, split) GROUP BY split ORDER BY split"""
_MATCHED = """
SELECT unnest(['Question similarity', 'Total similarity (an oracle)']) AS chart,
    'Validation questions' AS series, unnest([question_similarity, oracle_similarity]) AS value
FROM caption_similarity"""
_SCORED = """
SELECT source AS chart, if(kept, 'Kept', 'Rejected') AS series, {} AS value FROM pseudo_labels"""


def write_report(
    template: Path,
    style: Path,
    views: list[Path],
    page: Path,
    name: str,
    results: list[str],
    details: list[str],
    notes: list[str],
    candidates: list[str],
    matching: Matching,
) -> None:
    """`results` and `details` name views, and `candidates` the experiments for model/."""
    files = {file.stem: file for file in views}
    database = connect({view: [file] for view, file in files.items()})

    def rows(view: str) -> list[dict[str, Any]]:
        return records(database, f"FROM {view}") if view in files else []

    experiments, verdict = rows("results"), next(iter(rows("verdict")), None)
    offered = [row for row in experiments if row["experiment"] in candidates]
    shown = {table: [row for row in experiments if table in row["tables"]] for table in results}
    captioned = [r for r in experiments if r["appended_captions"] and not r["oracle"]]
    sampled = [row["experiment"] for row in (offered or experiments[:2]) + captioned[:1]]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"cell": cell, "alignments": alignments}
    text = environment.from_string(template.read_text("utf-8")).render(
        style=style.read_text("utf-8"),
        name=name,
        verdict=verdict,
        handed=next((r for r in offered if not verdict or r["method"] == verdict["chosen"]), None),
        guess=_commonest_answer(database, KEYS[matching]),
        notes=notes,
        findings=[row["finding"] for row in rows("findings")],
        splits=Shown(["Split", "Images", "Questions"], database.execute(_SPLITS).fetchall(), []),
        results={
            table: dict(
                table=results_table(files[table]),
                rows=rows,
                types=_by_question_type(database, rows),
                curves=curves(database, "", {r["trained_as"]: r["method"] for r in rows}),
            )
            for table, rows in shown.items()
        },
        curves=_other_curves(database, experiments),
        distributions=_distributions(database, files),
        gallery=gallery(database, files, sampled),
        details={view: whole_table(files[view]) for view in details},
    )
    page.write_text(text, "utf-8")


def _commonest_answer(database: DuckDBPyConnection, key: Key) -> dict[str, Any]:
    """What a model scores that has learned nothing but the labels' commonest answer."""
    query = "SELECT answer FROM questions WHERE split = 'labelled' ORDER BY question_id"
    answers = [row["answer"] for row in records(database, query)]
    [(commonest, _)] = Counter(map(key, answers)).most_common(1)
    answer = next(answer for answer in answers if key(answer) == commonest)
    query = "SELECT answers, count(*) AS n FROM questions WHERE split = 'validation' GROUP BY 1"
    groups = records(database, query)
    total = sum(group["n"] for group in groups)
    right = sum(group["n"] * score(answer, group["answers"], key) for group in groups)
    return {"answer": answer, "accuracy": 100 * right / total, "questions": total}


def _by_question_type(database: DuckDBPyConnection, experiments: list[dict[str, Any]]) -> Shown:
    query = f"""
    SELECT question_type, questions,
        list(accuracy ORDER BY list_position($names, experiment)) AS accuracies
    FROM question_types WHERE list_contains($names, experiment)
    GROUP BY ALL ORDER BY questions DESC, question_type LIMIT {QUESTION_TYPES}"""
    types = records(database, query, {"names": [row["experiment"] for row in experiments]})
    rows = [[row["question_type"], row["questions"], *row["accuracies"]] for row in types]
    return Shown(["Question type", "Questions", *(row["method"] for row in experiments)], rows, [])


def _other_curves(database: DuckDBPyConnection, experiments: list[dict[str, Any]]) -> list[Panel]:
    models = {row["model"] for row in records(database, "SELECT DISTINCT model FROM curves")}
    models -= {row["trained_as"] for row in experiments}
    groups = {
        "The generator's pretraining": models & {"baseline_generator"},
        "Adversarial training": models & {"adversarial_generator", "novel_generator"},
        "Captioners": {model for model in models if "captioner" in model},
    }
    return [
        curves(database, title, {model: model.replace("_", " ") for model in sorted(group)})
        for title, group in groups.items()
        if group
    ]


def _distributions(database: DuckDBPyConnection, views: dict[str, Path]) -> list[Panel]:
    wanted = []
    if "caption_similarity" in views:
        wanted += [("Questions and captions", _MATCHED, ["Validation questions"], "Similarity")]
    if "pseudo_labels" in views:
        verdicts, sure = ["Kept", "Rejected"], "coalesce(confidence, guesses[answer])"
        wanted += [
            ("Pseudo-labels and captions", _SCORED.format("similarity"), verdicts, "Similarity"),
            (
                "A teacher's confidence in pseudo-labels",
                _SCORED.format(sure),
                verdicts,
                "Confidence",
            ),
        ]
    return [panel for each in wanted if (panel := histograms(database, *each)).charts]
