"""Failures to read, told with the name of the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from modeseek._checks import MissingExtraError


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn any failure to decode a file into a ValueError that names it."""
    try:
        yield
    except (MemoryError, MissingExtraError):
        raise
    except Exception as error:  # decoders report damage with every type of exception
        raise ValueError(f"{path}: cannot be read: {str(error) or type(error).__name__}") from error
