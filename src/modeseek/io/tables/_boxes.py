"""Files of boxes: OTB's, VOT's and MOT's, and tables with a header."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modeseek._core.arrays import Array
from modeseek._core.checks import check_choice
from modeseek._core.docs import documented
from modeseek.io.files import PathLike
from modeseek.io.tables._read import read_table
from modeseek.io.tables._table import Table

# The names that each part of a box goes by, across and then down.
_STARTS = ("b?x|x0|x1|xmin|left|xtl", "b?y|y0|y1|ymin|top|ytl")
_SIZES = ("w|width", "h|height")
_ENDS = ("x1|x2|xmax|right|xbr", "y1|y2|ymax|bottom|ybr")
_MIDDLES = ("cx|xc|xcent(er|re)|cent(er|re)x", "cy|yc|ycent(er|re)|cent(er|re)y")


class Boxes(NamedTuple):
    """The rows of a box file.

    Attributes
    ----------
    boxes : (rows, 4) array
        The x, y, width and height, with NaN where there is no box.
    frames, targets : arrays or None
        Each row's frame and target, if the file gives them.
    empty_row : int or None
        The first empty row between boxes, from 1.
    is_first_frame_known : bool
        If False, the file may really count its frames from 1.
    is_lost : array of bool or None
        Each row's ``lost``, if the file has that column.
    """

    boxes: Array
    frames: Array | None
    targets: Array | None
    empty_row: int | None
    is_first_frame_known: bool = True
    is_lost: Array | None = None


class Start(NamedTuple):
    """A box from which a target is followed.

    Attributes
    ----------
    frame, target : int
        The frame counts from 0.
    box : (x, y, width, height)
        In pixels from 0.
    source : str
        Where it was given, for errors.
    """

    frame: int
    target: int
    box: tuple[float, ...]
    source: str = ""


@documented()
def read_boxes(
    path: PathLike,
    *,
    origin: int | None = None,
    first_frame: int | None = None,
    encoding: str = "utf-8",
) -> Boxes:
    """Read a box for each row of a table.

    Without a header, four columns are x, y, width and height; eight are VOT's corners, which give
    the upright box round them; and six, seven, nine or ten are MOT's. A header may name corners or
    middles instead. The output of ``modeseek track`` always counts from 0.

    Parameters
    ----------
    origin : {0, 1}
        1 if pixels count from 1, as in OTB. By default 1 for MOT and otherwise 0.
    first_frame : {0, 1}
        1 if frames count from 1. By default 1 for MOT and otherwise 0.
    encoding : str
        Of a text file.

    Returns
    -------
    Boxes
        With pixels and frames counted from 0.
    """
    check_choice("origin", origin, (None, 0, 1))
    check_choice("first_frame", first_frame, (None, 0, 1))
    return _read_boxes(read_table(Path(path), encoding=encoding), origin, first_frame)


@documented()
def read_starts(path: PathLike, *, encoding: str = "utf-8") -> list[Start]:
    """Read the boxes that start and correct targets: a table of frame, target, x, y, width, height.

    Parameters
    ----------
    encoding : str
        Of a text file.

    Returns
    -------
    list of Start
        In the file's order.
    """
    table = read_table(Path(path), encoding=encoding)
    if table.layout.header is None and table.layout.width == 6:
        raise ValueError(f"{path} needs the header frame,target,x,y,width,height")
    boxes, frames, targets, *_ = _read_boxes(table, None, None)
    if targets is None and "id" in table.plain_names:
        targets = _read_whole_numbers(table, table.plain_names.index("id"))
    if frames is None or targets is None:
        raise ValueError(f"{path} must have the columns frame, target, x, y, width and height")
    rows = zip(frames.tolist(), targets.tolist(), map(tuple, boxes.tolist()), strict=True)
    starts = [Start(*row, f"{path}, {table.locate(at)}") for at, row in enumerate(rows)]
    for start in starts:
        if not (np.isfinite(start.box).all() and min(start.box[2:]) > 0):
            raise ValueError(
                f"{start.source}: a box needs four numbers, with a positive width and height"
            )
    return starts


def _read_boxes(table: Table, origin: int | None, first_frame: int | None) -> Boxes:
    names = [re.sub("^(bbox|box|bb)", "", name) for name in table.plain_names]
    is_mot = table.layout.header is None and _is_mot(table)
    if is_mot:
        names = ["frame", "target", "x", "y", "width", "height"]
    frames, targets = (
        _read_whole_numbers(table, column[0]) if (column := _find(names, [pattern])) else None
        for pattern in ("frame(id|no|number|index)?", "target|(target|track|object)id")
    )
    if targets is None and frames is not None and "id" in names and len(set(frames)) < len(frames):
        targets = _read_whole_numbers(table, names.index("id"))
    n_boxed = len(names) - (frames is not None) - (targets is not None)
    boxes = None if n_boxed == 8 and "y4" in names else _read_named(table, names)
    if boxes is None:
        boxes = _read_in_order(table, names)
    if {"frame", "time", "target", "lost"} <= set(names):
        origin = first_frame = 0
    boxes[:, :2] -= is_mot if origin is None else origin
    if frames is not None:
        _refuse_repeats(table, frames, targets)
        if frames.min() == 0:
            first_frame = 0
        elif is_mot and first_frame is None:
            first_frame = 1
        frames -= first_frame or 0
    if is_mot and table.layout.width > 6 and set(table.numbers(6)) == {0, 1}:
        boxes[table.numbers(6) == 0] = np.nan  # which the truth marks as not to be scored
    steps = np.diff(table.layout.data)
    gaps = np.flatnonzero(steps > steps.min(initial=2))  # some programs leave every other line
    empty_row = table.layout.data[gaps[0]] + 2 if len(gaps) else None
    is_lost = (
        table.numbers(names.index("lost")) == 1
        if "lost" in names and table.is_numeric(names.index("lost"))
        else None
    )
    return Boxes(
        boxes, frames, targets, empty_row, frames is None or first_frame is not None, is_lost
    )


def _is_mot(table: Table) -> bool:
    """Frame, target and box; then confidence; then class and visibility, or a place in 3-D."""
    if table.layout.width == 8:  # VOT's seventh number is a corner's x
        return bool(np.isin(table.numbers(6), (-1, 0, 1)).all() and table.numbers(0).min() == 1)
    return table.layout.width in (6, 7, 9, 10)


def _refuse_repeats(table: Table, frames: Array, targets: Array | None) -> None:
    keys = frames if targets is None else frames + 1j * targets
    if len(repeats := np.setdiff1d(np.arange(len(keys)), np.unique(keys, return_index=True)[1])):
        advice = "; number them in a column named target" if targets is None else " and one target"
        raise ValueError(
            f"{table.path}, {table.locate(repeats[0])}: there are several boxes for frame "
            f"{frames[repeats[0]]}{advice}"
        )


def _find(names: list[str], patterns: Sequence[str]) -> list[int] | None:
    """A different column for each pattern, the one with the first name in order."""
    found: list[int] = []
    for pattern in patterns:
        fits = [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]
        if not (fits := [at for at in fits if at not in found]):
            return None
        found.append(min(fits, key=names.__getitem__))
    return found


def _read_named(table: Table, names: list[str]) -> Array | None:
    for first, second in ((_STARTS, _SIZES), (_STARTS, _ENDS), (_MIDDLES, _SIZES)):
        if columns := _find(names, (*first, *second)):
            boxes = np.column_stack([table.numbers(column) for column in columns])
            if second is _ENDS:
                boxes[:, 2:] -= boxes[:, :2]
            elif first is _MIDDLES:
                boxes[:, :2] -= boxes[:, 2:] / 2
            return boxes
    return None


def _read_in_order(table: Table, names: list[str]) -> Array:
    columns = [at for at, name in enumerate(names) if not name.startswith("frame")]
    if not all(re.fullmatch(r"[xy]?\d+", names[at]) for at in columns):
        raise ValueError(
            f"{table.path}: its header must name x, y, width and height, "
            f"or xmin, ymin, xmax and ymax, but has {', '.join(table.names[:12])}"
        )
    if len(columns) not in (4, 8):
        raise ValueError(
            f"{table.path} has {len(columns)} columns; a box file has 4 (x, y, width, height), "
            "8 (corners), MOT's 9 or 10, or a header that names x, y, width and height"
        )
    values = np.column_stack([table.numbers(column) for column in columns])
    is_given = ~np.isnan(values)
    # VOT mixes boxes with corners, and marks a frame that has neither with one number.
    is_whole = np.isin(is_given.sum(axis=1), (0, 1, 4, 8))
    if not is_whole.all():
        row = int(is_whole.argmin())
        raise table.complain(row, columns[0], "starts a box that has a number missing")
    if len(columns) == 4:
        return values
    corners = values.reshape(-1, 4, 2)
    round_corners = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])
    return np.where(is_given[:, 4:], round_corners, values[:, :4])


def _read_whole_numbers(table: Table, column: int) -> Array:
    values = table.numbers(column)
    if (is_bad := (values != np.rint(values)) | (values < 0)).any():
        raise table.complain(int(is_bad.argmax()), column, "is not a whole number from 0")
    return values.astype(np.int64)
