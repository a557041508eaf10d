"""Where a run's files lie: in a folder of VQA v2, COCO and Visual Genome."""

from dataclasses import dataclass
from pathlib import Path

from vqaflow.errors import InputError

ORIGINS = ("train", "val")
_REGIONS = "region_descriptions.json"


@dataclass(frozen=True)
class Layout:
    """Finds each file zipped or else unpacked, under its official name.

    With `pending`, a rule will put the zips there. Only unpacked files are then read in place.
    """

    folder: Path
    pending: Path | None = None

    def images(self) -> list[Path]:
        return [self._find(f"{origin}2014", f"{origin}2014.zip") for origin in ORIGINS]

    def questions(self) -> list[Path]:
        return [
            self._find(
                f"v2_OpenEnded_mscoco_{origin}2014_questions.json",
                f"v2_Questions_{origin.title()}_mscoco.zip",
            )
            for origin in ORIGINS
        ]

    def annotations(self) -> list[Path]:
        return [
            self._find(
                f"v2_mscoco_{origin}2014_annotations.json",
                f"v2_Annotations_{origin.title()}_mscoco.zip",
            )
            for origin in ORIGINS
        ]

    def captions(self) -> list[Path]:
        return [
            self._find(f"annotations/captions_{origin}2014.json", "annotations_trainval2014.zip")
            for origin in ORIGINS
        ]

    def visual_genome(self) -> dict[str, Path]:
        return {
            "region_file": self._find(_REGIONS, f"{_REGIONS}.zip"),
            "image_file": self._find("image_data.json", "image_data.json.zip"),
        }

    def test_split(self) -> dict[str, Path]:
        questions = "v2_OpenEnded_mscoco_test2015_questions.json", "v2_Questions_Test_mscoco.zip"
        return {
            "images": self._find("test2015", "test2015.zip"),
            "questions": self._find(*questions),
        }

    def has_captions(self) -> bool:
        names = "annotations_trainval2014.zip", "annotations/captions_val2014.json"
        return bool(self.pending) or any((self.folder / name).exists() for name in names)

    def has_region_descriptions(self) -> bool:
        return bool(self.pending) or any(self.folder.glob(f"{_REGIONS}*"))

    def files(self) -> set[Path]:
        listed = *self.images(), *self.questions(), *self.annotations(), *self.captions()
        return {*listed, *self.visual_genome().values()}

    def _find(self, unpacked: str, zipped: str) -> Path:
        # The zip comes first: an unpacked folder beside it may be incomplete.
        found = next((name for name in (zipped, unpacked) if (self.folder / name).exists()), None)
        if self.pending and found != unpacked:
            return self.pending / zipped
        if not self.folder.is_dir():
            raise InputError(f"There is no data folder {self.folder}")
        if not found:
            raise InputError(f"{self.folder} has neither {zipped} nor {unpacked}")
        return self.folder / found
