"""Resolves the image names of tables to files, and reports all failures at once."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from vqaflow.data.checksums import sha256
from vqaflow.data.embedded_images import is_parquet
from vqaflow.data.images import ImageFiles
from vqaflow.data.members import matches_stamp
from vqaflow.data.own.image_collection import ImageRow
from vqaflow.data.own.image_index import ImageIndex
from vqaflow.data.own.messages import join_first
from vqaflow.data.own.rows import Row, Table
from vqaflow.data.own.split_names import parse_split
from vqaflow.errors import InputError
from vqaflow.settings.sections import TableSettings

MAX_LISTED_NAMES = 20


class ImageResolver:
    """`damaged` maps image ids to the reasons why they cannot be decoded."""

    def __init__(
        self,
        images: Iterable[ImageRow],
        settings: TableSettings,
        damaged: Mapping[int, str] | None = None,
    ) -> None:
        self._settings, self._damaged = settings, damaged or {}
        self._images = defaultdict[Path, dict[str, ImageRow]](dict)
        for image in images:
            self._images[Path(image["location"])][image["member"]] = image
        self._get_index = cache(lambda location: ImageIndex(self._images[location], location))
        self._first_rows: dict[tuple[str, str], Row] = {}  # by location and member
        self._unavailable = defaultdict[str, list[str]](list)  # descriptions, by cause
        self._conflicts: list[str] = []
        self._has_other_directory = False

    def resolve(self, table: Table) -> dict[str, ImageRow]:
        """The image for each name in `table`. Failures are left out and kept for `check`."""
        first_rows = {row.image: row for row in reversed(table.rows)}
        names = [*reversed(first_rows), *(row.image for row in table.image_only_rows)]
        resolved = {}
        for name, candidates in self._find_candidates(table.file, names).items():
            if row := first_rows.get(name):
                if self._validate(row, candidates):
                    resolved[name] = candidates[0]
            elif len(candidates) == 1 and candidates[0].get("image_id") not in self._damaged:
                resolved[name] = candidates[0]
        return resolved

    def reject(self, row: Row, reason: str) -> None:
        self._unavailable["cannot be read"].append(f"{row.image} ({row.location}: {reason})")

    def check(self) -> list[str]:
        """Raises one InputError for all failures, or returns notes on the skipped images."""
        lines = [
            f"{len(names):,} images {cause}: {join_first(names, ', ', MAX_LISTED_NAMES)}."
            for cause, names in self._unavailable.items()
        ]
        if self._settings.skip_missing_images and not self._conflicts:
            return [f"Skipped with their rows: {line}" for line in lines]
        if self._has_other_directory:
            lines.append(
                "Files with such names are in another directory. If they are the same images, "
                "add --ignore-image-directories."
            )
        if self._unavailable and not self._settings.skip_missing_images:
            lines.append("To go on without their rows, add --skip-missing-images.")
        if self._conflicts:
            lines.append(join_first(self._conflicts, "\n", MAX_LISTED_NAMES))
        if lines:
            raise InputError("\n".join(lines))
        return []

    def _list_locations(self, file: Path) -> list[Path]:
        """Images inside a table serve another table only if there are no others."""
        external = [location for location in self._images if not is_parquet(location)]
        return [file, *external] if file in self._images else external or list(self._images)

    def _find_candidates(self, file: Path, names: Sequence[str]) -> dict[str, list[ImageRow]]:
        candidates: dict[str, list[ImageRow]] = {name: [] for name in names}
        for location in self._list_locations(file):
            images = self._images[location]
            if location == file:
                found = {name: [name] for name in candidates if name in images}
            else:
                is_final = file in self._images
                pending = [name for name, rows in candidates.items() if not (rows and is_final)]
                found = self._find_members(file, location, pending)
            for name, members in found.items():
                candidates[name] += (images[member] for member in members)
        return candidates

    def _find_members(self, file: Path, location: Path, names: list[str]) -> dict[str, list[str]]:
        """If any name is relative to the table, no name is taken from outside its directory."""
        index = self._get_index(location)
        if self._settings.ignore_image_directories:
            return {name: index.find_candidates(name, ignore_directories=True) for name in names}
        directory, root = file.parent.resolve(), location.resolve()
        base, table_split = os.path.relpath(directory, root), parse_split(directory.name)

        def is_other_split(path: Path, name: str) -> bool:
            """As for a bare name in test/metadata.csv, and a file in train/."""
            if not table_split or Path(name).name != name:
                return False
            parts = Path(os.path.relpath(path.parent, directory)).parts
            splits = set(map(parse_split, parts)) - {None}
            return ".." in parts and bool(splits) and table_split not in splits

        def find_relative(name: str) -> list[str]:
            path = os.path.relpath(root / base / name.replace("\\", "/"), root)
            return [] if path.startswith("..") else index.find_exact(path)

        found = {name: find_relative(name) if location.is_dir() else [] for name in names}
        is_confined = any(found.values()) and not base.startswith(".")
        prefix = f"{Path(base).as_posix()}/" if is_confined else ""
        for name in names:
            if not found[name]:
                members = index.find_candidates(name)
                found[name] = [
                    member
                    for member in members
                    if member == name
                    or (member.startswith(prefix) and not is_other_split(root / member, name))
                ]
                if len(found[name]) > 1:
                    found[name] = _select_split_members(found[name], file) or found[name]
                if len(found[name]) == 1:
                    [member] = found[name]
                    adjacent = (file.parent / name).parent / Path(member).name
                    self._check_adjacent_file(adjacent, location, member)
        return found

    def _check_adjacent_file(self, path: Path, location: Path, member: str) -> None:
        """A name that exists relative to its table must not get a file with other content."""
        if not path.is_file():
            return
        image = self._images[location][member]
        with ImageFiles([image]) as files:
            if not matches_stamp(files.read(image), sha256(path)):
                self._conflicts.append(
                    f"{path} is not in {location}, whose {member} is another image. Name a "
                    "directory that holds both, or take the latter with --ignore-image-directories."
                )

    def _validate(self, row: Row, candidates: list[ImageRow]) -> bool:
        match candidates:
            case []:
                self._record_missing(row)
            case [image] if reason := self._damaged.get(image.get("image_id", -1)):
                self.reject(row, reason)
            case [image]:
                self._check_same_directory(row, image)
                return True
            case [first, second, *_]:
                self._conflicts.append(
                    f"The image {row.image} in {row.location} could be {first['member']} or "
                    f"{second['member']}. Give its directory and extension."
                )
        return False

    def _record_missing(self, row: Row) -> None:
        locations = self._list_locations(row.file)
        images = self._images[locations[-1]]
        cause = (
            f"are not among the {len(images):,} in {locations[-1]}, such as {next(iter(images))}"
        )
        self._unavailable[cause].append(f"{row.image} ({row.location})")
        self._has_other_directory = self._has_other_directory or any(
            self._get_index(location).find_candidates(row.image, ignore_directories=True)
            for location in locations
        )

    def _check_same_directory(self, row: Row, image: ImageRow) -> None:
        """a/images/1.jpg and b/images/1.jpg are two images, even if only one was supplied."""
        if self._settings.ignore_image_directories or not (directories := _get_directories(row)):
            return
        first = self._first_rows.setdefault((image["location"], image["member"]), row)
        pairs = zip(reversed(directories), reversed(_get_directories(first)), strict=False)
        if any(named != other for named, other in pairs):
            self._conflicts.append(
                f"{first.image} in {first.location} and {row.image} in {row.location} would both "
                f"be {image['member']} in {image['location']}. Name a directory that holds both, "
                "or add --ignore-image-directories."
            )


def _select_split_members(members: list[str], file: Path) -> list[str]:
    """The members in a directory of the split that `file` is named for, as test/ for test.csv."""
    split = parse_split(file.stem)
    return [m for m in members if split and split in map(parse_split, m.split("/")[:-1])]


def _get_directories(row: Row) -> list[str]:
    parts = row.image.casefold().replace("\\", "/").split("/")[:-1]
    return [part for part in parts if part not in ("", ".", "..")]
