"""Building blocks for settings.

Settings are plain dataclasses, so that models import without pydantic. The hooks here tell
pydantic how to check them when a configuration is loaded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar


class Section:
    """A group of settings that accepts no unknown key."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }


@dataclass(frozen=True)
class Limits:
    """Constraints on a value, under pydantic's names for them."""

    gt: float | None = None
    ge: float | None = None
    lt: float | None = None
    le: float | None = None
    min_length: int | None = None
    pattern: str | None = None

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(source) | {k: v for k, v in vars(self).items() if v is not None}


class ValueOrGroup:
    """Marks a union of a plain value and a group, so that only the one given reports its faults."""

    TAGS = ("(value)", "(group)")  # pydantic puts one of these into the path of a fault

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        return {
            "type": "tagged-union",
            "choices": dict(zip(self.TAGS, handler(source)["choices"], strict=True)),
            "discriminator": lambda given: self.TAGS[isinstance(given, dict)],
        }


Count = Annotated[int, Limits(ge=1)]
Natural = Annotated[int, Limits(ge=0)]
Positive = Annotated[float, Limits(gt=0)]
NonNegative = Annotated[float, Limits(ge=0)]
Share = Annotated[float, Limits(ge=0, le=1)]
Dropout = Annotated[float, Limits(ge=0, lt=1)]
FOLDER_NAME = r"^\w[\w.-]*$"
FolderName = Annotated[str, Limits(pattern=FOLDER_NAME)]


def require_whole_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError(f"a width of {width} cannot be divided among {heads} heads")
