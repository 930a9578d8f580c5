"""The connected pieces of a mask with their holes filled, found on runs of pixels."""

import numpy as np

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._image.graph import find_root, join

_LARGEST_HOLE = 0.5  # of its blob's area


@kernel
def label_blobs(values: Array, threshold: float, least_area: int) -> tuple[Array, int]:
    """Labels from 1 for the pieces above a threshold that have so many pixels, and their count."""
    n_rows, n_columns = values.shape
    starts, is_on, firsts = _find_runs(values, np.float32(threshold))
    parents, areas = np.arange(len(is_on), dtype=np.int32), np.zeros(len(is_on), np.int64)
    for row in range(1, n_rows):
        above, run = firsts[row - 1], firsts[row]
        while run < firsts[row + 1]:
            if is_on[above] == is_on[run]:
                join(parents, above, run)
            end_above, end = starts[above + 1] + n_columns, starts[run + 1]
            above, run = above + (end_above <= end), run + (end <= end_above)
    is_open = np.zeros(len(is_on), np.bool_)  # to the picture's edge
    for run in range(len(is_on)):
        root, start, stop = find_root(parents, run), starts[run], starts[run + 1]
        areas[root] += stop - start
        is_open[root] |= start % n_columns == 0 or stop % n_columns == 0
        is_open[root] |= run < firsts[1] or run >= firsts[n_rows - 1]
    labels, numbers, count = np.zeros(values.size, np.int32), np.zeros(len(is_on), np.int32), 0
    for run in range(len(is_on)):
        root = find_root(parents, run)
        if not (is_on[run] or is_open[root]):
            round_it = find_root(parents, root - 1)  # a root is its piece's first run
            root = round_it if areas[root] < _LARGEST_HOLE * areas[round_it] else root
        if is_on[root] and areas[root] >= least_area:
            if numbers[root] == 0:
                count += 1
                numbers[root] = count
            labels[starts[run] : starts[run + 1]] = numbers[root]
    return labels.reshape(values.shape), count


@kernel
def _find_runs(values: Array, threshold: np.float32) -> tuple[Array, Array, Array]:
    """Where each run starts in the flat picture, whether it is on, and each row's first run."""
    starts, is_on = np.empty(values.size + 1, np.int32), np.empty(values.size, np.bool_)
    firsts, count = np.empty(len(values) + 1, np.int32), 0
    for row in range(len(values)):
        line, firsts[row], n_on = values[row], count, 0
        for column in range(len(line)):
            n_on += line[column] > threshold
        state = line[0] <= threshold
        for column in range(len(line) if n_on else 1):
            if (line[column] > threshold) != state:
                state = not state
                starts[index(count)], is_on[index(count)] = row * len(line) + column, state
                count += 1
    starts[count], firsts[-1] = values.size, count
    return starts[: count + 1], is_on[:count], firsts
