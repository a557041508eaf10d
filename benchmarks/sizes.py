"""The sizes of the stages' inputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    question_count: int
    validation_count: int  # of those questions
    image_count: int
    caption_counts: tuple[int, ...]
    detected_image_counts: tuple[int, ...]
    teacher_label_counts: tuple[int, ...]


# The first three are VQA v2's.
FULL = Sizes(658_111, 214_354, 123_287, (500, 20_000), (8, 48), (300, 5000))
TINY = Sizes(540, 216, 100, (5,), (1,), (20,))
