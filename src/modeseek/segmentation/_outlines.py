"""Regions as polygons that follow the edges of their pixels, so that they tile without gaps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modeseek._arrays import Array, as_labels
from modeseek._jit import kernel
from modeseek.segmentation._graph import Labels, label_connected


class Outline(NamedTuple):
    """One connected piece of a region. Rings are closed (corners, 2) arrays of x and y."""

    label: int
    exterior: Array
    holes: list[Array]


def region_outlines(labels: ArrayLike) -> list[Outline]:
    """The polygon of each connected piece of each region but 0, in raster order.

    The image's top left corner is (0, 0), so a polygon's area is its count of pixels. No ring
    touches itself. With y upwards, exteriors run anticlockwise and holes clockwise.

    Examples
    --------
    >>> region_outlines([[0, 5, 5]])[0].exterior.tolist()
    [[1, 0], [3, 0], [3, 1], [1, 1], [1, 0]]
    """
    labels = as_labels(labels)
    if labels.ndim != 2:
        raise ValueError(f"outlines are drawn on flat images, not on shape {labels.shape}")
    flat = labels.ravel()
    valid = (flat != 0).reshape(1, *labels.shape)
    pieces = np.pad(label_connected(valid, lambda a, b: flat[a] == flat[b], None)[0], 1)
    n_level_edges = 2 * np.count_nonzero(pieces[1:] != pieces[:-1])
    # A ring has two corners for each level side, and one more to close it.
    corners = np.empty((2 * n_level_edges + n_level_edges // 2, 2), np.int32)
    ends = _trace(pieces, corners)
    corners = corners[: ends[-1] if len(ends) else 0].copy()

    outlines: list[Outline] = []
    for ring in np.split(corners, ends)[:-1]:
        x, y = ring[0]
        piece = pieces[y + 1, x + 1]
        if piece > len(outlines):  # a piece's first ring, in raster order, is its exterior
            outlines.append(Outline(int(labels[y, x]), ring, []))
        else:
            outlines[piece - 1].holes.append(ring)
    return outlines


@kernel
def _trace(pieces: Labels, corners: Labels) -> Array:
    """Walk round each ring with its piece on the right. Returns where each ends in `corners`."""
    walked = np.zeros(pieces.shape, np.bool_)  # along the top of each pixel
    ends, n_rings, count = np.empty(len(corners) // 5, np.int64), 0, 0
    for row in range(1, len(pieces) - 1):
        for column in range(1, pieces.shape[1] - 1):
            piece = pieces[row, column]
            if piece == 0 or piece == pieces[row - 1, column] or walked[row, column]:
                continue
            # The corner (x, y) is the top left of the pixel at row y and column x.
            x, y, dx, dy, turned = column, row, 1, 0, True
            while True:
                if turned:
                    corners[count, 0], corners[count, 1] = x - 1, y - 1
                    count += 1
                if dx == 1:
                    if walked[y, x]:
                        break
                    walked[y, x] = True
                x, y, turned = x + dx, y + dy, True
                if pieces[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2] == piece:
                    dx, dy = dy, -dx  # ahead on the left
                elif pieces[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2] == piece:
                    turned = False
                else:
                    dx, dy = -dy, dx
            ends[n_rings] = count
            n_rings += 1
    return ends[:n_rings]
