"""What a run's settings come to, given the files that are on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vqaflow.data.layout import Layout
from vqaflow.data.own.inputs import OwnInputs
from vqaflow.data.sources import CHECKSUMS
from vqaflow.errors import InputError
from vqaflow.settings.experiments import GENERATORS
from vqaflow.settings.run import Settings
from vqaflow.settings.sections import CaptionSettings


@dataclass(frozen=True)
class Plan:
    """Caption sources, and the user's files. A file that the run does not need is left out."""

    dense_captions: str
    filter_captions: str
    captions: list[str]  # the sources that some experiment needs
    images: list[Path]
    questions: list[Path]
    annotations: list[Path]
    visual_genome: dict[str, Path]
    human_captions: list[Path]
    imported_captions: dict[str, Path]
    captioning_model: list[Path]  # none for a model from the hub
    glove: dict[str, Path]
    densecap_file: dict[str, Path]
    imported_features: dict[str, Path]
    test_split: dict[str, Path]
    extractors: list[str]  # those that some stage reads

    def files(self) -> list[Path]:
        """All of the above."""
        groups = (
            group.values() if isinstance(group, dict) else group for group in vars(self).values()
        )
        return sorted({file for group in groups for file in group if isinstance(file, Path)})


def plan_run(settings: Settings, demo_folder: Path, links: Path) -> Plan:
    """Raises InputError for any file that the run needs and can neither find nor download."""
    layout: Layout | OwnInputs
    if settings.preset == "own":
        layout = OwnInputs(settings.own)
    elif settings.data is not None:
        layout = Layout(Path(settings.data).expanduser())
    elif settings.drawn:
        layout = Layout(demo_folder, pending=demo_folder)
    else:
        layout = Layout(Path(settings.downloads.folder).expanduser(), pending=links)
    if unknown := settings.downloads.checksums.keys() - CHECKSUMS:
        raise InputError(f"downloads.checksums: {min(unknown)} is none of {', '.join(CHECKSUMS)}")

    dense: str = settings.densecap.captions
    if dense == "auto" and settings.densecap.file:
        dense = "densecap_file"
    elif dense == "auto":
        dense = "region_captioner" if layout.has_region_descriptions() else "detector_phrases"
    for_filter = dense if settings.filter.captions == "dense" else settings.filter.captions
    needed = {dense} if "densecap" in settings.sources else set()
    rows, teachers = settings.rows.values(), settings.teachers
    if any(row.filter != "none" for row in rows) or (settings.drawn and settings.sources):
        needed.add(for_filter)  # the demo also says what the filter would make of each source
    used = {source for row in rows for source in row.sources if source in teachers}
    read = {origin for source in used for origin in teachers[source].captions}
    needed |= read
    appends = any(row.captions for row in rows)
    if appends:
        needed.add(settings.captions.source)
    gqrc = any(row.model == "gqrc" for row in rows)
    if "captioner" in needed or gqrc or (appends and layout.has_captions()):
        needed.add("human")  # to learn from, or to measure a model's captions by
    _check_origins(settings.captions, needed, chosen={settings.captions.source, for_filter, *read})
    if "densecap_file" in needed and not settings.densecap.file:
        raise InputError("Captions from densecap_file need densecap.file")
    if settings.densecap.file and "densecap_file" not in {dense, *read}:
        raise InputError("densecap.file is unused. Set densecap.captions to auto.")

    return Plan(
        dense_captions=dense,
        filter_captions=for_filter,
        captions=sorted(needed),
        images=layout.images(),
        questions=layout.questions(),
        annotations=layout.annotations(),
        visual_genome=layout.visual_genome() if "region_captioner" in needed else {},
        human_captions=layout.captions() if "human" in needed else [],
        imported_captions=_optional("file", "captions.file", settings.captions.file),
        captioning_model=_files_in(settings.captions.model),
        glove=_optional("glove", "text.vectors", settings.text.vectors),
        densecap_file=_optional("file", "densecap.file", settings.densecap.file),
        imported_features=_optional(
            "location", "features.imported", settings.features.imported, Path.exists
        ),
        test_split=layout.test_split() if settings.test_split else {},
        extractors=_extractors(settings, needed),
    )


def _extractors(settings: Settings, captions: set[str]) -> list[str]:
    readers = [
        (settings.vqa.features, True),
        (settings.captions.features, "captioner" in captions),
        (settings.densecap.captioner.features, "region_captioner" in captions),
        ("resnet", bool(settings.sources.keys() & GENERATORS)),
    ]
    stores = {settings.features.store_of(extractor) for extractor, runs in readers if runs}
    if settings.features.imported and "imported" not in stores:
        raise InputError("features.imported is unused. Set vqa.features to detector.")
    return sorted(stores | ({"detector"} if "detector_phrases" in captions else set()))


def _optional(
    role: str, setting: str, name: str | None, exists: Callable[[Path], bool] = Path.is_file
) -> dict[str, Path]:
    if name is None:
        return {}
    if not exists(file := Path(name).expanduser()):
        raise InputError(f"{setting}: there is no file {file}")
    return {role: file}


def _check_origins(captions: CaptionSettings, needed: set[str], chosen: set[str]) -> None:
    for source, key in (("imported", "file"), ("pretrained", "model")):
        given = getattr(captions, key) is not None
        if source in needed and not given:
            raise InputError(f"{source.capitalize()} captions need captions.{key}")
        if given and source not in chosen:
            raise InputError(
                f"captions.{key} is unused. Set captions.source or filter.captions to {source}."
            )


def _files_in(folder: str | None) -> list[Path]:
    return sorted(filter(Path.is_file, Path(folder).expanduser().glob("*"))) if folder else []
