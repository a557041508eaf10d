"""The Parquet tables in which stages meet."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

BATCH_SIZE = 50_000  # rows


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema(columns.items())


BOX = pa.list_(pa.float32(), 4)  # x1, y1, x2, y2 as fractions of the image

IMAGES = _schema(
    image_id=pa.int64(),
    origin=pa.string(),  # train, val, test or own
    location=pa.string(),  # a zip or a folder
    member=pa.string(),  # the path inside it
    stamp=pa.string(),  # changes with the image, so that its features are then extracted anew
)
FINDINGS = _schema(finding=pa.string())
INPUTS = _schema(file=pa.string(), sha256=pa.string())
FEATURE_PLACES = _schema(image_id=pa.int64(), file=pa.string(), place=pa.int64())
IMAGE_SPLITS = _schema(image_id=pa.int64(), split=pa.string())
PROMPTS = _schema(question_id=pa.int64(), image_id=pa.int64(), question=pa.string())
QUESTIONS = _schema(
    question_id=pa.int64(),
    image_id=pa.int64(),
    question=pa.string(),
    answers=pa.list_(pa.string()),
    answer=pa.string(),  # the commonest of them
    answer_type=pa.string(),
    question_type=pa.string(),
    split=pa.string(),
)
# Own data. A row without a question gives only the group and split of an unlabelled image.
GROUPED_QUESTIONS = QUESTIONS.append(pa.field("group_id", pa.int64()))
SCENES = _schema(
    image_id=pa.int64(), shape=pa.string(), colour=pa.string(), place=pa.string(), box=BOX
)
REGION_DESCRIPTIONS = _schema(image_id=pa.int64(), box=BOX, phrase=pa.string())
CAPTIONS = _schema(image_id=pa.int64(), source=pa.string(), caption=pa.string())
TAGGED_CAPTIONS = _schema(
    image_id=pa.int64(),
    caption=pa.string(),
    caption_words=pa.list_(
        pa.struct({"word": pa.string(), "tag": pa.string(), "stop": pa.bool_()})
    ),
)
CAPTION_QUALITY = _schema(
    source=pa.string(),
    images=pa.string(),
    count=pa.int64(),
    bleu1=pa.float64(),
    bleu4=pa.float64(),
    cider=pa.float64(),
)
CAPTION_QUESTIONS = _schema(
    image_id=pa.int64(),
    source=pa.string(),
    caption=pa.string(),
    kind=pa.string(),
    question=pa.string(),
    answer=pa.string(),
)
VOCABULARY = _schema(id=pa.int32(), token=pa.string(), count=pa.int64())
WORD_VECTORS = _schema(id=pa.int32(), vector=pa.list_(pa.float32()))
ANSWERS = _schema(id=pa.int32(), answer=pa.string(), count=pa.int64())
QUESTION_BANK = _schema(look=pa.int64(), question=pa.string())  # a row of the labelled looks
PSEUDO_LABELS = _schema(
    source=pa.string(),
    seed=pa.int64(),
    image_id=pa.int64(),
    question=pa.string(),
    answer=pa.string(),
    answer_type=pa.string(),
    guesses=pa.map_(pa.string(), pa.float32()),  # a teacher's likeliest answers, or null
    flaw=pa.string(),  # malformed, duplicate or null
    similarity=pa.float32(),
    confidence=pa.float32(),
    kept=pa.bool_(),
)
CURVES = _schema(
    model=pa.string(), seed=pa.int64(), step=pa.int64(), metric=pa.string(), value=pa.float64()
)
PREDICTIONS = _schema(
    experiment=pa.string(),
    seed=pa.int64(),
    question_id=pa.int64(),
    caption=pa.string(),  # the words that were appended to the question, if any
    answer=pa.string(),
    score=pa.float64(),  # the official metric, from 0 to 1; null until scored
)
RESAMPLES = _schema(
    experiment=pa.string(), seeds=pa.int64(), resample=pa.int32(), accuracy=pa.float64()
)
EXPERIMENTS = _schema(
    position=pa.int32(),
    experiment=pa.string(),
    trained_as=pa.string(),  # the experiment whose models it uses
    method=pa.string(),
    series=pa.string(),  # the method, whatever the number of labels
    labels=pa.int64(),  # null for all
    tables=pa.list_(pa.string()),
    model=pa.string(),
    threshold=pa.float64(),
    oracle=pa.bool_(),
    versus=pa.list_(pa.string()),
    paper_accuracy=pa.float64(),
    dense_captions=pa.string(),
    filter_captions=pa.string(),
    teacher_captions=pa.string(),
    appended_captions=pa.string(),
    imported_features=pa.bool_(),
)
VERDICT = _schema(
    method=pa.string(),
    versus=pa.string(),
    verdict=pa.string(),  # helped, hurt or made no clear difference
    difference=pa.float64(),
    ci_low=pa.float64(),
    ci_high=pa.float64(),
    questions=pa.int64(),
    folds=pa.int64(),
    chosen=pa.string(),  # the method whose model is handed over
)
TRUTH = _schema(
    source=pa.string(),
    pairs=pa.int64(),
    readable=pa.float64(),
    true_before_filter=pa.float64(),
    true_after_filter=pa.float64(),
)
SHARED_MODELS = _schema(experiment=pa.string(), trained_as=pa.string())
DIVERSITY = _schema(
    source=pa.string(),
    seed=pa.int64(),
    questions=pa.int64(),
    novel_questions=pa.float64(),
    unique_ngrams=pa.int64(),
    self_bleu=pa.float64(),
)


def read(*paths: Path, columns: list[str] | None = None) -> pa.Table:
    """The rows of one or more files with the same schema."""
    return pa.concat_tables(pq.ParquetFile(path).read(columns) for path in paths)


def each(values: pa.Table | pa.ChunkedArray) -> Iterator[Any]:
    """Rows or values as Python objects, of which only a few exist at a time."""
    for first in range(0, len(values), BATCH_SIZE):
        yield from values.slice(first, BATCH_SIZE).to_pylist()


def write(path: Path, schema: pa.Schema, rows: pa.Table | Iterable[Mapping[str, Any]]) -> None:
    """Writes `rows` with exactly the schema's columns. Those that a mapping lacks are null."""
    if isinstance(rows, pa.Table):
        write_parts(path, schema, [rows])
    else:
        rest = iter(rows)
        batches = iter(lambda: list(islice(rest, BATCH_SIZE)), [])
        write_parts(path, schema, (pa.Table.from_pylist(batch, schema) for batch in batches))


def write_parts(path: Path, schema: pa.Schema, parts: Iterable[pa.Table]) -> None:
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for part in parts:
            writer.write_table(part.select(schema.names).cast(schema))


def with_column(table: pa.Table, name: str, values: Any) -> pa.Table:
    """`table` with other values in one column. NaN becomes null."""
    index = table.schema.get_field_index(name)
    field = table.schema.field(index)
    return table.set_column(index, field, pa.array(values, field.type, from_pandas=True))
