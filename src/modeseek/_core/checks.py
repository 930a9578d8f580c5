"""Checks of options and of installed extras, whose errors name what is wrong."""

import importlib
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

MAX_ROWS = 2**30  # in memory; row numbers are int32
MAX_TRACK_PLACES = 2**26  # tracks times frames: a gigabyte of coordinates

MAX_MAGNITUDE = 1e300  # leaves room for sums below the largest float
_PACKAGES = {
    "parquet": "pyarrow",
    "deep": "torch transformers",
    "geo": "pyogrio shapely",
    "heic": "pillow-heif",
    "dask": '"dask[distributed]" shapely zarr',
    "cuda": '"numba-cuda[cu13]" "numpy<2.5"',
}


class OptionError(ValueError):
    """An option that is wrong whatever the data. Its message starts with the option's name."""


class DeviceError(OptionError, RuntimeError):
    """The device that was asked for cannot be used."""


class DeviceMemoryError(MemoryError):
    """A GPU has run out of memory."""


class MissingExtraError(ImportError):
    """A library that only some features need is not installed."""


def import_extra(module: str, extra: str) -> Any:
    """A module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise MissingExtraError(
            f"this needs the {extra} extra: run pip install {_PACKAGES.get(extra, module)}, "
            f'or pip install ".[{extra}]" in a clone of modeseek'
        ) from None


def check_positive(name: str, value: float, *, or_zero: bool = False) -> float:
    """`value` as a finite float above zero."""
    if isinstance(value, Real) and (0 < value < math.inf or (or_zero and value == 0)):
        return float(value)
    wanted = "zero or a positive number" if or_zero else "a positive number"
    raise OptionError(f"{name} must be {wanted}, not {_show(value)}")


def check_count(name: str, value: int, *, least: int = 1) -> int:
    """`value` as an int of at least `least`, held within what a kernel can take."""
    if isinstance(value, Integral) and value >= least:
        return min(int(value), 2**62)
    raise OptionError(f"{name} must be a whole number of at least {least}, not {_show(value)}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a `value` that is not among `choices`."""
    if value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_magnitude(largest: float) -> None:
    """Refuse values so large that their sums would overflow."""
    if not largest <= MAX_MAGNITUDE:
        raise ValueError(f"the values reach {largest:.3g}; the limit is {MAX_MAGNITUDE:g}")


def check_row_count(n_rows: int) -> None:
    """Refuse a table in memory that is past the limit."""
    if n_rows > MAX_ROWS:
        raise ValueError(f"the table has {n_rows:,} rows; the limit is {MAX_ROWS:,}")


def check_track_count(n_tracks: int, n_frames: int) -> None:
    """Refuse feature tracks that are past the limit."""
    if n_tracks * n_frames > MAX_TRACK_PLACES:
        raise ValueError(
            f"there are {n_tracks:,} tracks of {n_frames:,} frames; "
            f"the limit for their product is {MAX_TRACK_PLACES:,}"
        )


def _show(value: object) -> str:
    return str(value) if isinstance(value, Real) else repr(value)
