"""What `init` and the report say about a user's data."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

from vqaflow.data.own.dataset import Dataset, get_image_ids
from vqaflow.data.own.image_index import decode_member_name
from vqaflow.data.own.messages import join_first
from vqaflow.data.own.rows import LABEL_ROLES
from vqaflow.data.own.split_column import describe_split_column
from vqaflow.evaluation.normalise import literal

EXAMPLE_COUNT = 3
MAX_LISTED_ITEMS = 20
MAX_LISTED_MEMBERS = 5


def iter_findings(dataset: Dataset, show_rows: bool = False) -> Iterator[str]:
    """With `show_rows`, each table's summary is followed by its first rows as they were read."""
    names = {r["image_id"]: decode_member_name(r["member"]) for r in reversed(dataset.images)}
    labels = dataset.labels
    titles = ["Labels"] * len(labels.training) + ["Validation"] * len(labels.validation)
    for title, table, rows in zip(titles, labels.tables, dataset.table_rows, strict=True):
        columns = "; ".join(f"{r} from {', '.join(table.columns[r])}" for r in LABEL_ROLES)
        yield (
            f"{title}: {len(rows):,} questions on {len(get_image_ids(rows)):,} images "
            f"in {table.file.name} ({columns})."
        )
        for row in rows[:EXAMPLE_COUNT] if show_rows else ():
            answer_counts = Counter(row["answers"]).most_common()
            answers = [f'"{text}"' + (f" x {n}" if n > 1 else "") for text, n in answer_counts]
            listed = join_first(answers, ", ", MAX_LISTED_MEMBERS)
            yield f"  {names[row['image_id']]} | {row['question']} | {listed}"
        yield from table.notes
    yield from dataset.notes
    yield from _describe_repeats(dataset, names)
    normalise = cache(literal)
    spellings = {normalise(row["answer"]): row["answer"] for row in reversed(dataset.training)}
    counts = Counter(normalise(row["answer"]) for row in dataset.training)
    top = ", ".join(f'"{spellings[key]}" ({n:,})' for key, n in counts.most_common(3))
    yield f"Answers: {len(counts):,} different ones, most often {top}."

    unlabelled_ids = names.keys() - set().union(*map(get_image_ids, dataset.table_rows))
    yield f"Images: {len(names):,}, of which {len(unlabelled_ids):,} have no question."
    if unlabelled_ids:
        yield _describe_unlabelled(sorted(names[i] for i in unlabelled_ids))
    if dataset.damaged:
        reasons = [f"{decode_member_name(row['member'])} ({why})" for row, why in dataset.damaged]
        listed = join_first(reasons, ", ", MAX_LISTED_ITEMS)
        yield f"Unreadable: {len(reasons):,} files are left out: {listed}."
    if copy_count := len(dataset.images) - len(names):
        yield f"Copies: {copy_count:,} more files equal one of these, and count as the same image."
    if clusters := sorted(sorted(names[i] for i in ids) for ids in dataset.near_duplicates):
        sets = [join_first(cluster, " = ", MAX_LISTED_MEMBERS) for cluster in clusters]
        yield (
            f"Near-duplicates: {len(clusters):,} sets of re-encoded or resized copies each stay "
            f"in one split: {join_first(sets, '; ', MAX_LISTED_ITEMS)}."
        )
    yield from _describe_groups(dataset)
    if finding := describe_split_column(labels.training, bool(labels.validation)):
        yield finding
    if leaked_ids := get_image_ids(dataset.leaked):
        yield (
            f"Overlap: {len(leaked_ids):,} training images, such as "
            f"{min(names[i] for i in leaked_ids)}, are also held out, or are copies or in the "
            f"group of an image that is. Their {len(dataset.leaked):,} training questions are left "
            "out, so that validation measures unseen images."
        )
    if excluded_ids := unlabelled_ids - dataset.unlabelled:
        yield (
            f"Not pseudo-labelled: {len(excluded_ids):,} images without a question are held out or "
            f"are copies of labelled images, such as {min(names[i] for i in excluded_ids)}."
        )


def _describe_repeats(dataset: Dataset, names: dict[int, str]) -> Iterator[str]:
    """Counts the rows that ask a question again, within the labels and within validation."""
    training_count, normalise = len(dataset.labels.training), cache(literal)
    repeats, conflicts = list[str](), list[str]()
    for tables in (dataset.table_rows[:training_count], dataset.table_rows[training_count:]):
        rows_by_image = defaultdict(list)
        for row in (row for rows in tables for row in rows):
            rows_by_image[row["image_id"]].append(row)
        for image_id, rows in rows_by_image.items():
            answer_counts = defaultdict[str, Counter[str]](Counter)
            for row in rows:
                answer_counts[row["question"].casefold()][normalise(row["answer"])] += 1
            for question, counts in answer_counts.items():
                subject = f'"{question}" on {names[image_id]}'
                repeats += [subject] * (counts.total() - len(counts))
                if len(counts) > 1:
                    answers = join_first([f'"{a}"' for a in counts], " or ", MAX_LISTED_MEMBERS)
                    conflicts.append(f"{subject} ({answers})")
    if repeats:
        yield (
            f"Repeated rows: {len(repeats):,} have the image, question and answer of an earlier "
            f"row, such as {repeats[0]}. All are kept."
        )
    if conflicts:
        yield (
            f"Conflicting answers: {len(conflicts):,} questions have different answers in "
            f"different rows: {join_first(conflicts, '; ', EXAMPLE_COUNT)}. All are kept."
        )


def _describe_unlabelled(names: list[str]) -> str:
    """Shows the commonest kinds of file name, where digits do not distinguish kinds."""
    names_by_kind = defaultdict[str, list[str]](list)
    for name in names:
        names_by_kind[re.sub(r"\d+", "*", PurePosixPath(name).name)].append(name)
    kinds = sorted(names_by_kind.values(), key=len, reverse=True)
    examples = list(dict.fromkeys([kind[0] for kind in kinds] + names))[:EXAMPLE_COUNT]
    return (
        f"Unlabelled: such as {', '.join(examples)}. Leave out files such as masks with a "
        "pattern, as in --ignore-files '*mask*'."
    )


def _describe_groups(dataset: Dataset) -> Iterator[str]:
    for heading in dataset.get_group_headings():
        group_count = len({dataset.group_ids[image_id] for image_id in dataset.group_names})
        yield (
            f"Groups: images with the same {heading} stay in one split "
            f"({len(dataset.group_names):,} images in {group_count:,} groups)."
        )
        for table in dataset.labels.tables:
            if not table.columns["group"]:
                yield f"Groups: {table.file.name} has no column {heading} to check."
    if patients := dataset.patients:
        yield (
            f"Groups: images with the same DICOM PatientID stay in one split "
            f"({len(patients):,} images of {len(set(patients.values())):,} patients)."
        )
