"""Feature tracks: from NPZ and NPY arrays, Hopkins 155's MAT files, and tables."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.checks import check_track_count
from modeseek._core.docs import documented
from modeseek.io.files import PathLike, reading
from modeseek.io.tables._read import read_table
from modeseek.io.tables._table import Table

_TRACK = "(track|point|feature|trajectory|particle|obj|object)(id|idx|no)?"
_LONG_FORM = (
    f"{_TRACK}|id",
    "frame(id|idx|index|no|number)?|t|time",
    "(pos|position|c)?x",
    "(pos|position|c)?y",
)


class Trajectories(NamedTuple):
    """Tracks, and what their file calls them.

    Attributes
    ----------
    points : (tracks, frames, 2) array
        The x and y of each feature.
    names : array
        Numbers from 0, unless a table has a column of them.
    """

    points: Array
    names: Array


@documented()
def read_trajectories(path: PathLike, **options: Any) -> Trajectories:
    """Read feature tracks, with NaN where one has no row or an empty cell.

    An array is (tracks, frames, 2), named ``trajectories`` in an NPZ archive of several. A table
    has the columns track, frame, x and y, or else a row of x, y, x, y, ... for each track.

    Parameters
    ----------
    options : dict
        As for `read_table`.

    Returns
    -------
    Trajectories
        The tracks and their names.
    """
    path = Path(path)
    if path.suffix.lower() not in (".npz", ".npy", ".mat"):
        table = read_table(path, **options)
        names = table.plain_names
        found = [[at for at, name in enumerate(names) if re.fullmatch(p, name)] for p in _LONG_FORM]
        if all(found):
            # Of several, the longest name is the most particular: "track" before "id".
            return _read_long(table, *(max(at, key=lambda c: len(names[c])) for at in found))
        points = _read_wide(table, names, found[0])
        if found[0]:
            return Trajectories(points, _read_names(table, found[0][0]))
    else:
        with reading(path):
            points = _read_array(path)
    return Trajectories(points, np.arange(len(points)))


def _read_array(path: Path) -> Array:
    if path.suffix.lower() == ".mat":
        from scipy.io import loadmat

        variables = loadmat(path)
        array = variables.get("y", variables.get("x"))  # in pixels, or else scaled
        if array is None or array.ndim != 3 or len(array) not in (2, 3):
            raise ValueError("it has no variable y or x of 3 x points x frames")
        return (array[:2] / (array[2] if len(array) == 3 else 1)).transpose(1, 2, 0)
    array = np.load(path, mmap_mode="r")
    if not isinstance(array, np.ndarray):
        with array as archive:
            if len(archive) != 1 and "trajectories" not in archive:
                raise ValueError("it has no array named trajectories")
            array = archive["trajectories" if "trajectories" in archive else archive.files[0]]
    if array.ndim != 3 or array.shape[2] != 2:
        raise ValueError(f"it must hold (tracks, frames, 2), not {array.shape}")
    check_track_count(*array.shape[:2])
    return np.array(array, np.float64)


def _read_long(table: Table, track: int, frame: int, *place: int) -> Trajectories:
    (x, y), times = map(table.numbers, place), _read_full(table, frame)
    names, tracks = np.unique(_read_names(table, track), return_inverse=True)
    times, frames = np.unique(times, return_inverse=True)
    cells, firsts = np.unique(tracks * len(times) + frames, return_index=True)
    if len(cells) < len(table):
        row = int(np.setdiff1d(np.arange(len(table)), firsts)[0])
        raise table.complain(row, frame, f"is a frame that track {names[tracks[row]]} already has")
    check_track_count(len(names), len(times))
    points = np.full((len(names), len(times), 2), np.nan)
    points[tracks, frames] = np.column_stack([x, y])
    return Trajectories(points, names)


def _read_wide(table: Table, names: list[str], skipped: list[int]) -> Array:
    columns = [at for at in table.measurements() if at not in skipped]
    across, down = (
        sorted(
            (at for at in columns if re.fullmatch(rf"{axis}\d*|\D*\d+{axis}", names[at])),
            key=lambda at: int(re.sub(r"\D", "", names[at]) or 0),
        )
        for axis in "xy"
    )
    if not (is_named := bool(across and down)):
        across, down = columns[::2], columns[1::2]
    # Four columns with other names are likelier to be a track, a frame and a place.
    if len(across) != len(down) or len(across) < (2 if is_named else 3):
        raise ValueError(
            f"{table.path} must have the columns track, frame, x and y, or else an x and a y for "
            f"each of several frames, but has {', '.join(table.names[:12])}"
        )
    values = [list(map(table.numbers, pair)) for pair in zip(across, down, strict=True)]
    if not is_named and _is_full_grid(*values[0]):
        raise ValueError(
            f"{table.path} seems to have a row for each track and frame; "
            "name its columns track, frame, x and y"
        )
    return np.array(values).transpose(2, 0, 1)


def _is_full_grid(first: Array, second: Array) -> bool:
    """Whether they hold every pair of two lists, one of which counts up by ones."""
    lists = np.unique(first), np.unique(second)
    counts_up = any(len(one) > 1 and (np.diff(one) == 1).all() for one in lists)
    return counts_up and min(map(len, lists)) > 1 and len(lists[0]) * len(lists[1]) == len(first)


def _read_names(table: Table, column: int) -> Array:
    if not table.is_numeric(column):
        return np.array(table.texts(column))
    names = _read_full(table, column)
    return names.astype(np.int64) if (names == np.rint(names)).all() else names


def _read_full(table: Table, column: int) -> Array:
    values = table.numbers(column)
    if np.isnan(values).any():
        raise table.complain(int(np.isnan(values).argmax()), column, "is empty")
    return values
