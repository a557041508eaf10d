"""Sample images with what the run wrote about them: paper A's Figure 3 and paper B's Figure 4."""

from collections.abc import Collection
from io import BytesIO
from typing import Any

from duckdb import DuckDBPyConnection

from vqaflow.data.images import ImageFiles, decoding
from vqaflow.data.own.image_index import decode_member_name
from vqaflow.data.pixels import load
from vqaflow.errors import InputError
from vqaflow.evaluation.queries import records
from vqaflow.reporting.charts import data_address

IMAGES = 6  # of each split
EACH = 3  # of a source's kept pairs, its rejected ones and its captions, and of questions
SIDE = 420  # pixels

_DRAWN = f"""
SELECT images.* FROM images JOIN splits USING (image_id) WHERE split = ?
ORDER BY md5(image_id::VARCHAR) LIMIT {IMAGES}"""
_PAIRS = f"""
SELECT source, question, answer, kept, flaw, similarity,
    coalesce(confidence, guesses[answer]) AS confidence
FROM pseudo_labels WHERE image_id = ? AND seed = (SELECT min(seed) FROM pseudo_labels)
QUALIFY row_number() OVER (PARTITION BY source, kept ORDER BY md5(question), answer) <= {EACH}
ORDER BY source, kept DESC, confidence DESC, question"""
_CAPTIONS = f"""
SELECT source, caption FROM captions WHERE image_id = ?
QUALIFY row_number() OVER (PARTITION BY source ORDER BY md5(caption)) <= {EACH} ORDER BY ALL"""
_ANSWERS = f"""
SELECT question, questions.answer AS truth,
    list({{method: method, answer: predictions.answer, score: score, caption: caption}}
        ORDER BY position) AS answers
FROM questions JOIN predictions USING (question_id) JOIN results USING (experiment)
WHERE image_id = ? AND list_contains(?, experiment) AND seed = ?
GROUP BY question_id, question, truth ORDER BY question_id LIMIT {EACH}"""


def gallery(
    database: DuckDBPyConnection, views: Collection[str], experiments: list[str]
) -> dict[str, list[dict[str, Any]]]:
    """Drawn by a hash of their ids, so that neither successes nor failures are preferred."""
    [first] = records(database, "SELECT min(seed) AS seed FROM predictions")

    def card(image: dict[str, Any], **more: Any) -> dict[str, Any]:
        captions = records(database, _CAPTIONS, [image["image_id"]]) if "captions" in views else []
        return dict(
            name=decode_member_name(image["member"]),
            picture=_picture(image),
            captions=captions,
            **more,
        )

    unlabelled = records(database, _DRAWN, ["unlabelled"]) if "pseudo_labels" in views else []
    return {
        "unlabelled": [
            card(i, pairs=records(database, _PAIRS, [i["image_id"]])) for i in unlabelled
        ],
        "validation": [
            card(
                i,
                questions=records(database, _ANSWERS, [i["image_id"], experiments, first["seed"]]),
            )
            for i in records(database, _DRAWN, ["validation"])
        ],
    }


def _picture(image: dict[str, Any]) -> str | None:
    """None if it is gone: a run that has its features does without its images."""
    try:
        with ImageFiles([image]) as files, decoding(image):
            picture = load(files.read(image), SIDE)
    except InputError:
        return None
    picture.thumbnail((SIDE, SIDE))
    picture.info.clear()  # such as a comment in the original
    picture.save(file := BytesIO(), "JPEG", quality=85)
    return data_address(file.getvalue(), "jpeg")
