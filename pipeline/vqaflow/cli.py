"""The `vqaflow` command. Each subcommand imports what it needs, so that all start quickly."""

import json
import logging
import re
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Literal

import typer

from vqaflow import launch
from vqaflow.atomic import check_writable
from vqaflow.errors import InputError, is_full_disk
from vqaflow.exporting import Format, Labels, Split
from vqaflow.exporting.guard import check_output, check_query_outputs
from vqaflow.settings.fields import FOLDER_NAME
from vqaflow.settings.sections import (
    ChoiceKey,
    Device,
    ListCells,
    Matching,
    OwnSettings,
    TableSettings,
    TeacherSettings,
)

app = typer.Typer(
    help="Visual question answering with few labels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Run = Annotated[Path, typer.Argument(help="A run's folder, such as results/demo.")]
ModelFolder = Annotated[Path, typer.Argument(help="A model's folder, or a run's.")]
Images = Annotated[Path, typer.Argument(help="A folder or zip of images.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]
FormatOption = Annotated[Format | None, typer.Option(help="By default, the output's ending.")]
Confidence = Annotated[float, typer.Option(min=0, max=1, help="Leave out pairs below this.")]
DeviceOption = Annotated[Device, typer.Option()]
Column = Annotated[str | None, typer.Option(help="Where its name is none of the usual ones.")]
SheetName = Annotated[str | None, typer.Option(help="Where a workbook has several tables.")]
Encoding = Annotated[str | None, typer.Option(help="Of text files. By default, it is detected.")]
ChoicesColumn = Annotated[
    str | None, typer.Option(help="Holds a list of choices. '' ignores any choices.")
]
ChoiceKeyOption = Annotated[
    ChoiceKey | None, typer.Option(help="How an answer refers to its choice.")
]
ListCellsOption = Annotated[
    ListCells | None, typer.Option(help="How to read answers such as [1, 2].")
]
JoinFiles = Annotated[
    list[str] | None,
    typer.Option(help="A file with the questions or answers that a table lacks. Repeatable."),
]
SkipMissing = Annotated[
    bool,
    typer.Option("--skip-missing-images", help="Leave out rows whose image is missing or damaged."),
]
IgnoreDirectories = Annotated[
    bool, typer.Option("--ignore-image-directories", help="Find images by their file name alone.")
]


@app.command()
def init(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="LABELS... [IMAGES]",
            help="Tables of images, questions and answers, and then a directory or zip of images.",
        ),
    ],
    validation: Annotated[Path | None, typer.Option(help="Another, to score on.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A table of images and captions.")] = None,
    image_column: Column = None,
    question_column: Column = None,
    answer_column: Annotated[list[str] | None, typer.Option(help="Can be repeated.")] = None,
    caption_column: Column = None,
    group_column: Annotated[
        str | None,
        typer.Option(help="Images that share its value stay in one split. '' disables this."),
    ] = None,
    split_column: Annotated[
        str | None, typer.Option(help="Marks rows as train, val or test. '' ignores such a column.")
    ] = None,
    choices_column: ChoicesColumn = None,
    choice_key: ChoiceKeyOption = None,
    list_cells: ListCellsOption = None,
    join: JoinFiles = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    ignore_files: Annotated[
        list[str] | None, typer.Option(help="A glob pattern, such as '*mask*'. Repeatable.")
    ] = None,
    skip_missing_images: SkipMissing = False,
    ignore_image_directories: IgnoreDirectories = False,
    name: Annotated[str, typer.Option(help="Results go to results/NAME.")] = "own",
    force: Annotated[bool, typer.Option("--force", help="Replace vqaflow.yaml.")] = False,
) -> None:
    """Check your own data, and write vqaflow.yaml for it."""
    from vqaflow.data.own.init import describe_data, write_settings
    from vqaflow.data.own.table_readers import TABLE_EXTENSIONS

    if not re.match(FOLDER_NAME, name):
        raise InputError("A name can have letters, digits, dots and dashes, and starts with no dot")
    check_writable(launch.SETTINGS)
    has_images = len(paths) > 1 and (
        paths[-1].is_dir() or paths[-1].suffix.lower() not in TABLE_EXTENSIONS
    )
    labels = tuple(map(str, paths[:-1] if has_images else paths))
    table = TableSettings(
        image_column=image_column,
        question_column=question_column,
        answer_columns=tuple(answer_column or ()),
        caption_column=caption_column,
        sheet=sheet,
        encoding=encoding,
        group_column=group_column,
        split_column=split_column,
        choices_column=choices_column,
        choice_key=choice_key,
        list_cells=list_cells,
        join_files=tuple(join or ()),
        skip_missing_images=skip_missing_images,
        ignore_image_directories=ignore_image_directories,
    )
    captions = captions or (paths[0] if caption_column else None)
    own = OwnSettings(
        labels=labels if len(labels) > 1 else labels[0],
        images=str(paths[-1]) if has_images else None,
        validation=str(validation) if validation else None,
        captions=str(captions) if captions else None,
        table=table,
        ignore_files=tuple(ignore_files or ()),
    )
    print(*describe_data(own), sep="\n")
    write_settings(launch.SETTINGS, name, own, force)
    print(f"Wrote {launch.SETTINGS}. Next: vqaflow run")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(context: typer.Context) -> None:
    """Run the workflow on vqaflow.yaml, or else the demo.

    Any arguments go to Snakemake, such as --dry-run, --cores 4 or --config 'seeds=[0]'.
    """
    launch.run(context.args)


@app.command()
def ask(
    model: ModelFolder,
    image: Path,
    question: str,
    top: Annotated[int, typer.Option(min=1, help="The number of answers.")] = 5,
    attention: Annotated[Path | None, typer.Option(help="Save where the model looked.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    device: DeviceOption = "auto",
    force: Force = False,
) -> None:
    """Answer a question about an image, with confidences."""
    from vqaflow.api import Model

    answers = Model(model, device).ask(image, question, top, attention, force)
    if as_json:
        print(json.dumps(list(map(vars, answers)), indent=2, ensure_ascii=False))
    else:
        width = max(len(each.answer) for each in answers)
        print(*(f"{each.answer:<{width}}  {each.confidence:.3f}" for each in answers), sep="\n")


@app.command()
def predict(
    model: ModelFolder,
    questions: Annotated[Path, typer.Argument(help="A table of images and questions.")],
    output: Output,
    images: Annotated[
        Path | None, typer.Argument(help="A directory or zip, unless the table holds the images.")
    ] = None,
    image_column: Column = None,
    question_column: Column = None,
    choices_column: ChoicesColumn = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    skip_missing_images: SkipMissing = False,
    ignore_image_directories: IgnoreDirectories = False,
    device: DeviceOption = "auto",
    force: Force = False,
) -> None:
    """Answer a whole table of questions."""
    from vqaflow.data.own.prompts import read_prompts
    from vqaflow.exporting.writers import writer_for

    check_output(output, force, filter(None, [model, questions, images]))
    _show_progress()
    write = writer_for(output, None, with_images=False, force=force)
    table = TableSettings(
        image_column,
        question_column,
        sheet=sheet,
        encoding=encoding,
        choices_column=choices_column,
        skip_missing_images=skip_missing_images,
        ignore_image_directories=ignore_image_directories,
    )
    prompts = read_prompts(questions, images, table)  # before torch, so that a fault shows at once
    from vqaflow.api import Model

    write(Model(model, device).answer(prompts))


@app.command()
def label(
    model: ModelFolder,
    images: Images,
    output: Output,
    format: FormatOption = None,
    per_image: Annotated[int, typer.Option(min=1)] = TeacherSettings.per_image,
    min_confidence: Confidence = 0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: DeviceOption = "auto",
    force: Force = False,
) -> None:
    """Write question-answer pairs for new images."""
    from vqaflow.exporting.writers import writer_for

    check_output(output, force, [model, images])
    _show_progress()
    write = writer_for(output, format, force=force)
    from vqaflow.api import Model

    write(Model(model, device).label(images, per_image, min_confidence, seed))


@app.command()
def export(
    run: Run,
    output: Output,
    format: FormatOption = None,
    labels: Annotated[Labels, typer.Option(help="Pseudo-labels, human labels or both.")] = "pseudo",
    split: Annotated[Split, typer.Option(help="The split of the human labels.")] = "train",
    source: Annotated[str | None, typer.Option(help="By default, the verdict's.")] = None,
    predictions: Annotated[
        str | None, typer.Option(help="An experiment's answers instead.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="By default, the first.")] = None,
    min_confidence: Confidence = 0,
    images: Annotated[Path | None, typer.Option(help="Where the images have moved to.")] = None,
    force: Force = False,
) -> None:
    """Write a run's pseudo-labels, human labels or predictions, for other tools."""
    from vqaflow.exporting.from_run import Export
    from vqaflow.exporting.writers import writer_for

    if predictions and (source or min_confidence or labels != "pseudo" or split != "train"):
        raise InputError(
            "--predictions takes none of --source, --min-confidence, --labels, --split"
        )
    check_output(output, force, filter(None, [run, images]))
    write, found = writer_for(output, format, force=force), Export(run, images)
    _show_progress()
    if predictions:
        write(found.predictions(predictions, seed))
    else:
        write(found.select_labels(labels, split, source, seed, min_confidence))


@app.command()
def sql(
    run: Run,
    query: Annotated[str, typer.Argument(help='DuckDB SQL. "SHOW TABLES" lists the views.')],
    format: Annotated[Literal["table", "csv", "json"], typer.Option()] = "table",
    force: Force = False,
) -> None:
    """Query a run's tables."""
    from vqaflow.evaluation.formats import as_csv, as_json, as_markdown
    from vqaflow.evaluation.queries import query_run

    check_query_outputs(query, force, run)
    print({"table": as_markdown, "csv": as_csv, "json": as_json}[format](*query_run(run, query)))


@app.command()
def score(
    annotations: Annotated[
        Path, typer.Argument(help="A table of true answers, or VQA annotations.")
    ],
    results: Annotated[Path, typer.Argument(help="A table of answers, as predict writes it.")],
    matching: Annotated[
        Matching | None,
        typer.Option(help="By default, literal for a table and official for VQA annotations."),
    ] = None,
    image_column: Column = None,
    question_column: Column = None,
    answer_column: Annotated[list[str] | None, typer.Option(help="Can be repeated.")] = None,
    choices_column: ChoicesColumn = None,
    choice_key: ChoiceKeyOption = None,
    list_cells: ListCellsOption = None,
    join: JoinFiles = None,
    sheet: SheetName = None,
    encoding: Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Add each question type.")] = False,
) -> None:
    """Score answers with the VQA metric. The table options apply to the true answers."""
    from vqaflow.evaluation.file_scores import score_files

    table = TableSettings(
        image_column=image_column,
        question_column=question_column,
        answer_columns=tuple(answer_column or ()),
        sheet=sheet,
        encoding=encoding,
        choices_column=choices_column,
        choice_key=choice_key,
        list_cells=list_cells,
        join_files=tuple(join or ()),
    )
    scores = score_files(annotations, results, matching, table)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        for name, value in [
            ("overall", scores["overall"]),
            *sorted(scores["perAnswerType"].items()),
        ]:
            print(f"{name:<8} {value:6.2f}")


def _show_progress() -> None:
    log = logging.getLogger("vqaflow")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # its encoding may lack the users' letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if not is_full_disk(error):
            raise
        sys.exit(f"Error: a disk is full: {error}")
