"""Finds the files that an image's name in a table can refer to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from vqaflow.data.own.split_names import parse_split
from vqaflow.data.pixels import ENDINGS

_NUMBERED_STEM = re.compile(r"(?:coco_[a-z]+\d+_)?0*(\d+)")
_INTEGER = re.compile(r"0*(\d+)(?:\.0+)?")
_EXTENSION_ALIASES = {"jpeg": "jpg", "jfif": "jpg", "tiff": "tif", "heif": "heic", "dicom": "dcm"}
_GENERIC_DIRECTORY = re.compile(r"(image|img|picture|pic|photo|file|upload|dataset)s?|data|\.\.")
_ABSOLUTE_PATH = re.compile(r"[/\\~]|[A-Za-z][\w+]*:[/\\]")
_LABEL_STUDIO_UPLOAD = re.compile(r".*\bupload/\d+/[0-9a-f]{8}-(.+)")
_Key = tuple[str, ...]  # the kind of name, the name, and its directories


def decode_member_name(member: str) -> str:
    """macOS does not mark the names in its zips as UTF-8, so they are read as cp437."""
    with suppress(UnicodeError):
        member = member.encode("cp437").decode("utf-8")
    return unicodedata.normalize("NFC", member)


class ImageIndex:
    """Looks up the members of `location` by path, file name, stem or number, in any case."""

    def __init__(self, members: Iterable[str], location: Path) -> None:
        self._paths = {member: _split_path(decode_member_name(member)) for member in members}
        root = location.absolute()
        self._is_directory = root.is_dir()
        self._root = _fold(root.with_suffix("").parts if root.is_file() else root.parts)
        # The depth of the directory that holds all images, which may have been renamed.
        directories = {tuple(path[:-1]) for path in self._paths.values()}
        self._common_depth = next(
            (i for i, names in enumerate(zip(*directories, strict=False)) if len({*names}) > 1),
            min(map(len, directories), default=0),
        )
        self._by_directories = defaultdict[_Key, list[str]](list)
        self._by_directory_suffix = defaultdict[_Key, list[str]](list)
        self._extensions = set[str]()
        for member, path in self._paths.items():
            *parents, name = _fold(path[self._common_depth :])
            stem = name.rpartition(".")[0] or name
            keys = [("name", _normalise_extension(name)), ("stem", stem)]
            self._extensions.add(keys[0][1].rpartition(".")[2])
            if number := _NUMBERED_STEM.fullmatch(stem):
                keys.append(("number", number[1]))
            for key in keys:
                self._by_directories[*key, *parents].append(member)
                for start in range(len(parents) + 1):
                    self._by_directory_suffix[*key, *parents[start:]].append(member)

    def find_exact(self, path: str) -> list[str]:
        """The members in exactly the directory of `path`, which is relative to the location."""
        *parents, name = _split_path(path) or [""]
        directories = _fold(parents)
        for key in self._list_keys(name):
            members = self._by_directories.get((*key, *directories[self._common_depth :]), [])
            if members := [m for m in members if _fold(self._paths[m][:-1]) == directories]:
                return self._prefer_same_spelling(members, parents, name)
        return []

    def find_candidates(self, name: str, ignore_directories: bool = False) -> list[str]:
        """The members whose paths do not contradict the directories in `name`."""
        spellings = [name, unquote(name.partition("?d=")[2] or name.partition("?")[0])]
        if upload := _LABEL_STUDIO_UPLOAD.fullmatch(spellings[-1]):
            spellings.append(upload[1])
        for spelling in dict.fromkeys(spellings):
            *parents, file_name = _split_path(spelling) or [""]
            is_absolute = bool(_ABSOLUTE_PATH.match(spelling))
            if members := self._find(parents * (not ignore_directories), file_name, is_absolute):
                return members
        return []

    def _find(self, parents: list[str], name: str, is_absolute: bool) -> list[str]:
        directories = _fold(parents)
        for key in self._list_keys(name):
            # The full path, then longer paths that end in it, then ever shorter suffixes of it.
            matches = [
                self._by_directories.get((*key, *directories)) if key[0] == "name" else None,
                self._by_directory_suffix.get((*key, *directories)),
                *(
                    self._by_directories.get((*key, *directories[start:]))
                    for start in range(1, len(directories) + 1)
                ),
            ]
            members = next(filter(None, matches), [])
            if members := [m for m in members if self._is_compatible(m, directories, is_absolute)]:
                return self._prefer_same_spelling(members, parents, name)
        return []

    def _is_compatible(self, member: str, directories: list[str], is_absolute: bool) -> bool:
        """Compares directories from the innermost. Those that hold all images may differ."""
        actual = self._root + _fold(self._paths[member][:-1])
        pairs = zip(reversed(directories), reversed(actual), strict=False)
        for depth, (named, found) in enumerate(pairs):
            if named != found:
                if parse_split(named) and parse_split(found):
                    return parse_split(named) == parse_split(found)
                is_below_location = depth < len(self._paths[member]) - 1 and self._is_directory
                is_relocated = not is_below_location and (
                    depth > 0 or (is_absolute and not parse_split(named))
                )
                return is_relocated or bool(_GENERIC_DIRECTORY.fullmatch(named))
        return True

    def _prefer_same_spelling(self, members: list[str], parents: list[str], name: str) -> list[str]:
        for path in ([*parents, name], [name]):
            if same := [m for m in members if self._paths[m][-len(path) :] == path]:
                return same
        return members

    def _list_keys(self, name: str) -> list[tuple[str, str]]:
        """A missing file is never replaced by one with a similar name."""
        name = _normalise_extension(folded := name.casefold())
        stem, _, extension = name.rpartition(".")
        keys = [("name", name), ("stem", folded)]
        if folded.endswith(ENDINGS):
            if extension not in self._extensions:  # all images were converted to another format
                keys.append(("stem", stem))
        elif number := _INTEGER.fullmatch(name):
            keys += [("stem", name.partition(".")[0]), ("number", number[1])]
        return keys


def _normalise_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem + dot + _EXTENSION_ALIASES.get(extension, extension)


def _split_path(name: str) -> list[str]:
    return [" ".join(part.split()) for part in re.split(r"[/\\]", name) if part not in ("", ".")]


def _fold(parts: Sequence[str]) -> list[str]:
    return [part.casefold() for part in parts]
