"""The options that the benchmark commands share."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path


def test_data(name: str) -> Path | None:
    folder = os.environ.get("VQAFLOW_TEST_DATA")
    return Path(folder, name) if folder else None


def add_common_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--questions",
        type=Path,
        default=test_data("vqa-text.parquet"),
        help="a Parquet file of real `question` and `answers`, in place of made-up words",
    )
    parser.add_argument("--only", default="", help="a pattern for the workloads' names")
    parser.add_argument("--tiny", action="store_true", help="check that it runs, at a tiny size")
    parser.add_argument("--output", type=Path, default=Path("results/benchmarks"))


def parse_with_real_text(parser: ArgumentParser) -> Namespace:
    parser.add_argument(
        "--captions",
        type=Path,
        default=test_data("vqa-sample/annotations_trainval2014.zip"),
        help="COCO's captions, as JSON or its zip",
    )
    options = parser.parse_args()
    if not (options.questions and options.captions):
        parser.error("only real words have vectors and tags: give --questions and --captions")
    return options
