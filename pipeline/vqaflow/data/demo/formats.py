"""The JSON documents of VQA v2, COCO captions and Visual Genome."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from vqaflow.data.demo.questions import Question
from vqaflow.data.demo.scenes import SIDE, Item
from vqaflow.evaluation.metric import answer_type

Json = dict[str, Any]

_INFO = {"description": "Scenes drawn by vqaflow, laid out like VQA v2"}
_REFERENCES = 10
# Visual Genome's copy of a COCO image has another size, and its boxes are in that copy's pixels.
_GENOME_SCALE = 4
# Those of VQA's question types that the templates can have. The longest that fits applies.
_QUESTION_TYPES = (
    "are there any",
    "can you",
    "how many",
    "is the",
    "is there a",
    "is there",
    "what",
    "what color is the",
    "what is in the",
    "what is the",
    "what is the color of the",
    "where is the",
)


def image_name(split: str, image_id: int) -> str:
    return f"COCO_{split}_{image_id:012d}.jpg"


def vqa_questions(split: str, questions: Mapping[int, Sequence[Question]]) -> Json:
    rows = [{**ids, "question": question.text} for ids, question in _numbered(questions)]
    return {**_vqa_header(split), "task_type": "Open-Ended", "questions": rows}


def vqa_annotations(split: str, questions: Mapping[int, Sequence[Question]]) -> Json:
    rows = [
        {
            **ids,
            "question_type": _question_type(question.text),
            "answer_type": answer_type(question.answer),
            "multiple_choice_answer": question.answer,
            "answers": [
                {"answer": question.answer, "answer_id": i + 1} for i in range(_REFERENCES)
            ],
        }
        for ids, question in _numbered(questions)
    ]
    return {**_vqa_header(split), "annotations": rows}


def coco_captions(split: str, captions: Mapping[int, Sequence[str]]) -> Json:
    images = [
        {"id": image_id, "file_name": image_name(split, image_id), "width": SIDE, "height": SIDE}
        for image_id in captions
    ]
    rows = [
        {"image_id": image_id, "id": _id_within(image_id, index), "caption": caption}
        for image_id, sentences in captions.items()
        for index, caption in enumerate(sentences)
    ]
    return {"info": _INFO, "licenses": [], "images": images, "annotations": rows}


def genome_images(coco_ids: Mapping[int, int]) -> list[Json]:
    """`image_data.json`, from the COCO id of each Visual Genome id."""
    return [
        {
            "image_id": genome_id,
            "url": f"VG_100K/{genome_id}.jpg",
            "width": SIDE * _GENOME_SCALE,
            "height": SIDE * _GENOME_SCALE,
            "coco_id": coco_id,
            "flickr_id": None,
        }
        for genome_id, coco_id in coco_ids.items()
    ]


def genome_regions(regions: Mapping[int, Sequence[tuple[Item, str]]]) -> list[Json]:
    """`region_descriptions.json`, from the described items of each Visual Genome id."""
    region_ids = count(1)
    return [
        {
            "id": genome_id,
            "regions": [
                {
                    "region_id": next(region_ids),
                    "image_id": genome_id,
                    "phrase": phrase,
                    "x": item.x * _GENOME_SCALE,
                    "y": item.y * _GENOME_SCALE,
                    "width": item.size * _GENOME_SCALE,
                    "height": item.size * _GENOME_SCALE,
                }
                for item, phrase in described
            ],
        }
        for genome_id, described in regions.items()
    ]


def _vqa_header(split: str) -> Json:
    licence = {"name": "", "url": ""}
    return {"info": _INFO, "data_type": "mscoco", "data_subtype": split, "license": licence}


def _numbered(questions: Mapping[int, Sequence[Question]]) -> Iterator[tuple[Json, Question]]:
    for image_id, asked in questions.items():
        for index, question in enumerate(asked):
            yield {"image_id": image_id, "question_id": _id_within(image_id, index)}, question


def _id_within(image_id: int, index: int) -> int:
    """VQA v2's numbering: the image's id, then three digits."""
    return image_id * 1000 + index


def _question_type(text: str) -> str:
    fitting = (start for start in _QUESTION_TYPES if text.lower().startswith(f"{start} "))
    return max(fitting, key=len, default="none of the above")
