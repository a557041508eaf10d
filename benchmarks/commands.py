"""Times the commands for own data on generated files, and writes commands.parquet."""

import csv
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
from PIL import Image

from benchmarks.options import add_common_options
from benchmarks.stages import Command, timed

# Photographs, their size in pixels, and questions.
SIZES = {"small": (20, (4000, 3000), 200), "large": (400, (4000, 3000), 200_000)}
TINY_SIZES = {"small": (16, (64, 48), 32)}


def write_data(folder: Path, images: int, image_size: tuple[int, int], questions: int) -> None:
    (folder / "images").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number in range(images):
        shape = image_size[1] // 10, image_size[0] // 10, 3
        noise = Image.fromarray(rng.integers(256, size=shape, dtype=np.uint8))
        noise.resize(image_size).save(folder / f"images/{number}.jpg", quality=85)
    things = ["table", "chair", "lamp", "window", "door", "sofa", "shelf", "bed", "sink"]
    rows = [("image", "question", "answer")] + [
        (str(number % images), f"what is between the {one} and the {other}", answer)
        for number, (one, other, answer) in enumerate(rng.choice(things, (questions, 3)).tolist())
    ]
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(folder / "labels.xlsx")


def commands(run: Path, size_names: Iterable[str]) -> Iterator[tuple[str, Command]]:
    yield "ask", ["ask", run, "small/images/0.jpg", "what is on the table", "--attention", "a.png"]
    for form in ("csv", "parquet"):
        yield f"export, {form}", ["export", run, "-o", f"out.{form}"]
    for size in size_names:
        labels, images = f"{size}/labels", f"{size}/images"
        for form in ("csv", "xlsx"):
            yield f"init, {size} {form}", ["init", f"{labels}.{form}", images, "--force"]
        output = "-o", "out.csv", "--force"
        yield f"predict, {size}", ["predict", run, f"{labels}.csv", images, *output]
        yield f"label, {size}", ["label", run, images, *output]


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("run", type=Path, help="a finished run with a model and pseudo-labels")
    add_common_options(parser)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    run, results = options.run.resolve(), options.output.resolve() / "commands.parquet"
    sizes = TINY_SIZES if options.tiny else SIZES
    with TemporaryDirectory() as scratch, chdir(scratch):
        for size, counts in sizes.items():
            write_data(Path(size), *counts)
        for name, arguments in commands(run, sizes):
            if re.search(options.only, name):
                timed(name, [Path(sys.executable).with_name("vqaflow"), *arguments], results)


if __name__ == "__main__":
    main()
