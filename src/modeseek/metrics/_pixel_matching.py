"""A largest one-to-one matching of the pixels of two maps, each pair within a distance.

The pairs are never listed, since their count grows with the square of the image's size.
"""

from typing import Any

import numpy as np

from modeseek._compile.jit import helper, kernel
from modeseek._core.arrays import Array
from modeseek._image.graph import find_root

_NONE = -1


def match_pixels(found: Array, true: Array, reach: float) -> Array:
    """Whether each pixel of `found`, in raster order, has a partner in `true`."""
    places = np.ascontiguousarray(np.argwhere(found))
    # True pixels are numbered in raster order, so those of a stretch of a row are a range.
    n_before = np.zeros(true.size + 1, np.int32)
    np.cumsum(true, out=n_before[1:])
    partners, owners = np.full(len(places), _NONE), np.full(n_before[-1], _NONE)
    # Near pairs come first, as in the Berkeley benchmark. That leaves few for the wide search.
    for radius in np.minimum(reach, (0, 1.5, reach / 3, reach)):
        rises = np.arange(-min(int(radius), len(true)), min(int(radius), len(true)) + 1)
        widths = np.sqrt(radius**2 - rises**2).clip(max=true.shape[1]).astype(int)
        scratch = np.empty((3, len(places)), int), np.empty((2, len(owners) + 1), int)
        while _augment(places, n_before, true.shape[1], widths, partners, owners, *scratch):
            pass
    return partners != _NONE


@kernel
def _augment(
    places: Array,
    n_before: Array,
    n_columns: int,
    widths: Array,
    partners: Array,
    owners: Array,
    for_found: Array,
    for_true: Array,
) -> int:
    """Search breadth first from all unmatched pixels for chains of swaps that end in a free one."""
    queue, roots, is_done = for_found[0], for_found[1], for_found[2]
    unvisited, parents = for_true[0], for_true[1]  # a visited one points to the next
    head = tail = n_gained = 0
    for one in range(len(places)):
        roots[one], is_done[one], queue[tail] = one, False, one
        tail += partners[one] == _NONE
    for other in range(len(unvisited)):
        unvisited[other] = other
    while head < tail:
        one, head = queue[head], head + 1
        top, column = places[one, 0] - len(widths) // 2, places[one, 1]
        for row in range(max(top, 0), min(top + len(widths), (len(n_before) - 1) // n_columns)):
            width, start = widths[row - top], row * n_columns
            first: Any = np.int64(n_before[start + max(column - width, 0)])
            other = find_root(unvisited, first)
            stop = n_before[start + min(column + width + 1, n_columns)]
            while not is_done[roots[one]] and other < stop:
                unvisited[other], parents[other] = other + 1, one
                if owners[other] == _NONE:
                    _swap_along(other, parents, partners, owners)
                    is_done[roots[one]], n_gained = True, n_gained + 1
                else:
                    queue[tail], roots[owners[other]], tail = owners[other], roots[one], tail + 1
                other = find_root(unvisited, other)
    return n_gained


@helper
def _swap_along(other: int, parents: Array, partners: Array, owners: Array) -> None:
    while other != _NONE:
        one = parents[other]
        released = partners[one]
        partners[one], owners[other] = other, one
        other = released
