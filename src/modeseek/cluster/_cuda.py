"""Kernel-weighted sums on a GPU: a thread for each query, and the points a node at a time.

Nearby queries share a block of threads, which passes over any node that none of them reaches.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, float64

from modeseek._backends import cuda as gpu
from modeseek._backends.cuda import THREADS, VECTOR_ALIGNMENT, cuda, gpu_kernel, launch, shared
from modeseek._core.arrays import Array
from modeseek._estimator.tree import list_blocks
from modeseek.cluster import _window
from modeseek.cluster._window import Sources

MAX_DIMS = 2048  # the driver keeps room for two rows for every thread that could run

_NODE_POINTS = 1024  # in a node that a block of threads takes or passes over
_SHARED_BYTES = 2**15  # of shared memory, which every GPU has for a block
_MOST_SHARED_ROWS = 64  # fetched at once
_MOST_SPREAD = 64.0  # bandwidths across a node, past which float32 would lose distances
_FULL_GPU = 2**16  # threads; with fewer queries, the nodes are shared out among layers of them
_MOST_SUMS = 2**25  # at once

_weigh = shared(_window.weigh)


class _Nodes(NamedTuple):
    """On the GPU."""

    spans: Any
    centres: Any
    half_widths: Any
    narrowness: Any  # the least in each
    points: Any  # from the centre of their node; then their weight and narrowness
    cutoff: Any  # in the type of the points


def send_sources(sources: Sources, *, in_float32: bool) -> Any:
    """A function from queries to their rows of sums, as `sum_windows` fills them."""
    tree = sources.tree
    if (n_dims := tree.points.shape[1]) > MAX_DIMS:
        raise ValueError(f"X has {n_dims:,} columns; the limit on a GPU is {MAX_DIMS:,}")
    nodes = list_blocks(tree, _NODE_POINTS)
    spans, lows, highs = tree.spans[nodes], tree.lows[nodes], tree.highs[nodes]
    centres, unit = lows / 2 + highs / 2, tree.weights.max()
    is_narrow = (highs - lows).max() < _MOST_SPREAD and tree.weights.min() > 1e-20 * unit
    dtype = float32 if in_float32 and is_narrow else float64
    points = np.empty((len(tree.points), n_dims + 2), dtype)
    np.subtract(tree.points, centres.repeat(np.diff(spans)[:, 0], axis=0), out=points[:, :n_dims])
    points[:, -2], points[:, -1] = tree.weights / unit, sources.narrowness
    # A little wide, so that rounding never hides a point on the rim.
    half_widths = ((highs - lows) * 0.5001 + 1e-4).astype(dtype)
    arrays = spans, centres, half_widths, sources.node_narrowness[nodes, 0].astype(dtype), points
    with gpu.working_on(None):
        gpu_number = gpu.get_current_gpu()
        sent = _Nodes(*map(gpu.to_gpu, arrays), cutoff=dtype(sources.cutoff))  # type: ignore[misc]
    kernel = make_sum(n_dims, dtype, sources.profile)

    def sum_batch(queries: Array) -> Array:
        n_threads = min(_FULL_GPU, _MOST_SUMS // n_dims)
        n_layers = int(np.clip(n_threads // len(queries), 1, min(len(nodes), 256)))
        sums = gpu.empty((n_layers, len(queries), n_dims + 1), float64)
        launch(kernel, len(queries), sent, gpu.to_gpu(queries), sums, n_layers=n_layers)
        return sums.copy_to_host().sum(axis=0) * unit

    def sum_windows(queries: Array) -> Array:
        step = _MOST_SUMS // n_dims
        with gpu.working_on(gpu_number):
            return np.concatenate(
                [sum_batch(queries[at : at + step]) for at in range(0, len(queries), step)]
            )

    return sum_windows


@functools.cache
def make_sum(n_dims: int, dtype: Any, profile: int) -> Any:
    """The kernel, with these compiled in so that a query and its sums can stay in registers."""
    n_columns, n_sums = n_dims + 2, n_dims + 1
    width = -(-n_columns // 4) * 4  # rows start on 16 bytes, and are read four values at once
    n_rows = int(np.clip(_SHARED_BYTES // (width * np.dtype(dtype).itemsize), 1, _MOST_SHARED_ROWS))

    def add_up(nodes: _Nodes, queries: Any, sums: Any) -> None:
        rows = cuda.shared.array((n_rows, width), dtype, alignment=VECTOR_ALIGNMENT)
        query, moments = cuda.local.array(n_dims, dtype), cuda.local.array(n_dims, dtype)
        number, layer, cutoff = cuda.grid(1), cuda.blockIdx.y, dtype(nodes.cutoff)
        # A thread with no query of its own still helps to fetch the points.
        has_query = number < len(queries)
        number = min(number, len(queries) - 1)
        for column in range(n_sums if has_query else 0):
            sums[layer, number, column] = 0
        for node in range(layer, len(nodes.spans), len(sums)):
            nearest = mass = dtype(0)
            for axis in range(n_dims):
                query[axis], moments[axis] = queries[number, axis] - nodes.centres[node, axis], 0
                gap = max(abs(query[axis]) - nodes.half_widths[node, axis], dtype(0))
                nearest += gap * gap
            reaches = has_query and nearest * nodes.narrowness[node] <= cutoff
            if not cuda.syncthreads_or(1 if reaches else 0):
                continue
            for first in range(nodes.spans[node, 0], nodes.spans[node, 1], n_rows):
                count = min(n_rows, nodes.spans[node, 1] - first)
                for at in range(cuda.threadIdx.x, count * n_columns, THREADS):
                    row, column = divmod(at, n_columns)
                    rows[row, column] = nodes.points[first + row, column]
                cuda.syncthreads()
                for row in range(count if reaches else 0):
                    squared = dtype(0)
                    for axis in range(n_dims):
                        apart = query[axis] - rows[row, axis]
                        squared += apart * apart
                    t = squared * rows[row, n_dims + 1]
                    weight = _weigh(profile, rows[row, n_dims], t, cutoff)
                    if weight > dtype(0):
                        mass += weight
                        for axis in range(n_dims):
                            moments[axis] += weight * rows[row, axis]
                cuda.syncthreads()
            if mass > 0:
                sums[layer, number, n_dims] += mass
                for axis in range(n_dims):
                    sums[layer, number, axis] += moments[axis] + mass * nodes.centres[node, axis]

    return gpu_kernel(add_up)
