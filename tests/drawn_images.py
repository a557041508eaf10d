"""Distinct images with a similar layout."""

from random import Random

from vqaflow.data.demo.drawing import draw
from vqaflow.data.demo.scenes import random_scene


def draw_scene(seed):
    return draw(random_scene(Random(seed)))
