"""Arranges pairs as JSON values: flat records, VQA v2, LLaVA conversations and chat messages."""

from collections.abc import Sequence
from typing import Any

from vqaflow.evaluation.metric import answer_type, question_type
from vqaflow.evaluation.normalise import literal
from vqaflow.exporting.pair import Pair

COLUMNS = ("question_id", "image", "question", "answer", "confidence")
HUMAN_LABEL_COLUMNS = ("answers", "split", "source")
_VQA_REFERENCE_COUNT = 10  # which programs for VQA v2 assume
_IMAGE_PLACEHOLDER = "<image>"


def build_record(pair: Pair) -> dict[str, Any]:
    columns = COLUMNS + HUMAN_LABEL_COLUMNS if pair.source else COLUMNS
    return {column: getattr(pair, column) for column in columns}


def _select_columns(pair: Pair, *columns: str) -> dict[str, Any]:
    return {column: value for column, value in build_record(pair).items() if column in columns}


def build_vqa_file(pairs: Sequence[Pair]) -> dict[str, Any]:
    """One object that serves as both the questions file and the annotations file."""
    names = {pair.file["image_id"]: pair.image for pair in reversed(pairs)}
    is_generated = all(pair.source != "human" for pair in pairs)
    questions, annotations = [], []
    for pair in pairs:
        ids = {"question_id": pair.question_id, "image_id": pair.file["image_id"]}
        questions.append(ids | _select_columns(pair, "question", "split", "source"))
        annotations.append(ids | _build_annotation(pair))
    return {
        "info": {"description": f"{'Model-labelled' if is_generated else 'Exported'} with vqaflow"},
        "license": {},
        "task_type": "Open-Ended",
        "data_type": "vqaflow",
        "data_subtype": "generated" if is_generated else "exported",
        "images": [{"id": id_, "file_name": name} for id_, name in sorted(names.items())],
        "questions": questions,
        "annotations": annotations,
    }


def _build_annotation(pair: Pair) -> dict[str, Any]:
    references = pair.answers if len(pair.answers) > 1 else [pair.answer] * _VQA_REFERENCE_COUNT
    confidence = "yes" if pair.source == "human" else "maybe"
    return {
        "question_type": question_type(pair.question),
        "answer_type": answer_type(pair.answer, literal),
        "multiple_choice_answer": pair.answer,
        "answers": [
            {"answer": answer, "answer_confidence": confidence, "answer_id": number}
            for number, answer in enumerate(references, 1)
        ],
    }


def build_conversations(pairs: Sequence[Pair]) -> list[dict[str, Any]]:
    """One for each image. LLaVA inserts the image at the placeholder in its first turn."""
    records: dict[str, dict[str, Any]] = {}
    for pair in pairs:
        record = {"id": pair.image, "image": pair.image} | _select_columns(pair, "split")
        turns = records.setdefault(pair.image, record).setdefault("conversations", [])
        prefix = "" if turns else f"{_IMAGE_PLACEHOLDER}\n"
        turns += [
            {"from": "human", "value": prefix + _remove_placeholder(pair.question)},
            {"from": "gpt", "value": _remove_placeholder(pair.answer)},
        ]
    return list(records.values())


def build_messages(pair: Pair) -> dict[str, Any]:
    """`apply_chat_template` loads the image part's `path`, and TRL reads the key `images`."""
    question, answer = (
        {"type": "text", "text": _remove_placeholder(text)} for text in (pair.question, pair.answer)
    )
    return _select_columns(pair, "question_id", "confidence", *HUMAN_LABEL_COLUMNS) | {
        "images": [pair.image],
        "messages": [
            {"role": "user", "content": [{"type": "image", "path": pair.image}, question]},
            {"role": "assistant", "content": [answer]},
        ],
    }


def _remove_placeholder(text: str) -> str:
    """Processors reject text that has more placeholders than images."""
    while _IMAGE_PLACEHOLDER in text:
        text = text.replace(_IMAGE_PLACEHOLDER, "image")
    return text
