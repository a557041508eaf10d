"""The error that users can fix themselves."""

import errno
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile


class InputError(Exception):
    """A fault in the user's files or settings. It is shown as its message, with no traceback."""


def is_full_disk(error: Exception) -> bool:
    """By its text, which libraries keep in errors of their own."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


@contextmanager
def convert_errors(context: str, *also: type[Exception]) -> Iterator[None]:
    """Turns an OSError, or any of `also`, into an InputError of `context` and the reason."""
    error_types: tuple[type[Exception], ...] = (OSError, *also)
    try:
        yield
    except error_types as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{context}: {reason}") from None


@contextmanager
def reading(what: object, *also: type[Exception]) -> Iterator[None]:
    """Turns a failure to read `what` into an InputError that names it."""
    with convert_errors(f"Cannot read {what}", BadZipFile, zlib.error, EOFError, *also):
        try:
            yield
        except UnicodeDecodeError:
            raise InputError(f"Cannot read {what}: it is not UTF-8 text") from None
