"""Combines the defaults, a preset and the user's overrides, and checks the result."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from vqaflow.errors import InputError
from vqaflow.settings.experiments import SOURCES, CaptionUse, Experiment, Range
from vqaflow.settings.fields import ValueOrGroup
from vqaflow.settings.run import Settings
from vqaflow.settings.sections import TeacherSettings

_DEFAULTS = asdict(Settings())
_BASES = {"own": ["small"]}  # presets that start from another
_PLAINER = {
    "dataclass_type": "expected a group of settings",
    "tuple_type": "expected a list in square brackets",
}


def load_settings(overrides: Mapping[str, Any], presets: Path) -> Settings:
    """Lays `overrides` over the preset that they name, a file in the folder `presets`."""
    preset = str(overrides.get("preset", "demo"))
    known = [path.stem for path in presets.glob("*.yaml")]
    if preset not in known:
        raise InputError(f"There is no preset {preset}. Did you mean {_nearest(preset, known)}?")

    files = sorted(presets.glob("experiments/*.yaml"))
    files += [presets / f"{name}.yaml" for name in [*_BASES.get(preset, []), preset]]
    values = _DEFAULTS | {"name": preset}
    for file in files:
        values = merge(values, yaml.safe_load(file.read_bytes()))
    standard = list(values["experiments"])
    values = merge(values, overrides)

    rows = values["experiments"] if isinstance(values["experiments"], dict) else {}
    for name in [name for name, row in rows.items() if row is None]:
        _require(name, standard, "experiments")
        del rows[name]
    try:
        settings = TypeAdapter(Settings).validate_python(values)
    except ValidationError as error:
        raise InputError("\n".join(map(_explain, error.errors()))) from None
    swept = [row for name, each in settings.experiments.items() for row in each.rows(name)]
    for name, experiment in settings.experiments.items():
        if (
            name not in standard
            and experiment.tables
            and not {*experiment.tables} & {*settings.tables}
        ):
            raise InputError(
                f"experiments.{name} would not run: add {experiment.tables[0]} to tables."
            )
        for source in experiment.sources:
            sources = [*SOURCES, *settings.teachers]
            _require(source, sources, f"experiments.{name}.sources", "source")
        for other in experiment.versus:  # a comparison with a row that was removed is left out
            where = f"experiments.{name}.versus"
            _require(other, [*standard, *rows, *swept], where)
            if other in rows and settings.experiments[other].sweep:
                one = next(iter(settings.experiments[other].rows(other)))
                raise InputError(
                    f"{where}: {other} is a sweep. Name one of its rows, such as {one}."
                )
    for section in ("verdict", "label_sweep"):
        for name in getattr(settings, section).experiments:
            _require(name, [*standard, *rows], f"{section}.experiments")
    for name in settings.models:
        _require(name, [*standard, *rows, *swept], "models")
        if name not in (*settings.rows, *Settings.models):
            raise InputError(f"models: {name} would not run. Add its table to tables.")
    return settings


def _require(name: str, known: list[str], where: str, kind: str = "experiment") -> None:
    if name not in known:
        nearest = _nearest(name, known)
        raise InputError(f"{where}: there is no {kind} {name}. Did you mean {nearest}?")


def merge(base: Any, layer: Any) -> Any:
    if isinstance(layer, Mapping):
        base = base if isinstance(base, dict) else {}
        return base | {key: merge(base.get(key), value) for key, value in layer.items()}
    return None if layer == "null" else layer  # Snakemake's --config leaves nested values as text


def _explain(error: ErrorDetails) -> str:
    *parents, _ = path = [str(key) for key in error["loc"] if key not in ValueOrGroup.TAGS] or [
        "Settings"
    ]
    name = ".".join(path)
    if error["type"] == "unexpected_keyword_argument":
        return f"Unknown setting {name}. Did you mean {_nearest_key(parents, path[-1])}?"
    if error["type"] == "value_error":
        return f"{name}: {error['ctx']['error']}"
    if error["type"] == "missing":
        return f"{name} is missing"
    return f"{name}: {_PLAINER.get(error['type'], error['msg'])} (got {error['input']!r})"


def _nearest_key(parents: list[str], key: str) -> str:
    """The most similar key beside the unknown one or, failing that, anywhere."""
    if parents[:1] == ["experiments"]:
        group = {"captions": CaptionUse, "sweep": Range}.get("".join(parents[2:]), Experiment)
        return ".".join([*parents, _nearest(key, [field.name for field in fields(group)])])
    if parents[:1] == ["teachers"]:
        return ".".join([*parents, _nearest(key, vars(TeacherSettings()))])
    section = _DEFAULTS
    for parent in parents:
        section = section[parent]
    if close := get_close_matches(key, section, n=1):
        return ".".join([*parents, *close])
    return _nearest(".".join([*parents, key]), _paths(_DEFAULTS))


def _paths(section: Mapping[str, Any], prefix: str = "") -> Iterable[str]:
    for key, value in section.items():
        yield prefix + key
        if isinstance(value, Mapping):
            yield from _paths(value, f"{prefix}{key}.")


def _nearest(word: str, choices: Iterable[str]) -> str:
    return get_close_matches(word, list(choices), n=1, cutoff=0)[0]
