"""The region merger: join the most alike neighbours first, until nothing is left to join."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from modeseek import _simd as simd
from modeseek._arrays import Array
from modeseek._jit import helper, index, kernel
from modeseek.segmentation import _graph as graph
from modeseek.segmentation._evidence import (
    BINS,
    BROAD,
    COLOUR,
    FACES,
    FINE,
    SALIENCE,
    TEXTURE,
    Evidence,
)
from modeseek.segmentation._graph import Labels, Table

# Merges come in rounds of this share of the regions, so that time stays linear even when one
# region touches all the others. The last twenty merge one at a time.
_ROUND_SHARE = 0.1


class Weights(NamedTuple):
    """The constants of `_cost`, fitted by benchmarks/tune_hierarchy.py."""

    bias: float = -0.176
    grey_bias: float = 1.94
    volume_bias: float = 0.835
    # Parts of the distance between histograms, beside brightness.
    colour_histogram: float = 2.17
    texture_histogram: float = 0.987
    histogram_floor: float = 0.0127
    # Parts of the contrast along a border, beside the fine step in brightness.
    broad_step: float = 1.61
    colour_step: float = 1.7
    texture_step: float = 71.0
    step_floor: float = 0.0197
    # Exponents.
    distance: float = 1.21
    size: float = 0.745
    size_by_distance: float = -0.163
    larger_size: float = 0.411
    contact: float = -0.843
    contrast: float = 1.74
    salience: float = 0.852
    # Terms added to the log.
    clean_edge: float = 1.04
    frame: float = -0.465


class Merges(NamedTuple):
    """For each leaf, the region that takes it over and the log of the cost; 0 and inf if none."""

    parents: Labels
    costs: Table  # never lower than those of the merges within the two regions
    order: Array  # the leaves that are taken over, cheapest first


class Extent(NamedTuple):
    """What the sizes of regions are measured against."""

    ndim: int
    picture_size: float  # the pixels of a whole picture


def merge_regions(evidence: Evidence, extent: Extent, weights: Weights) -> Merges:
    """Merge all the way up. `evidence` is not changed."""
    sizes, frames, histograms, pairs, borders = evidence
    state = Evidence(sizes.copy(), frames.copy(), histograms.copy(), pairs, borders)
    roots = np.sqrt(histograms / np.maximum(sizes, 1, dtype=float32)[:, None])
    parents, levels = np.arange(len(sizes), dtype=np.int32), np.full(len(sizes), -np.inf)
    changed, costs = np.ones(len(sizes), bool), np.empty(len(pairs))
    taken: list[Array] = [np.empty(0, np.int32)]
    while len(costs):
        _update_costs(weights, extent, state, roots, changed, costs)
        # A planar graph has about three edges to a region.
        count = max(int(len(costs) / 2.5 * _ROUND_SHARE), 1)
        cheapest = np.flatnonzero(costs <= np.partition(costs, count - 1)[count - 1])
        cheapest = cheapest[np.argsort(costs[cheapest], kind="stable")]
        taken.append(_merge_round(state, roots, cheapest, costs, changed, parents, levels))
        pairs, fates = graph.contract(state.pairs, parents)
        state = state._replace(
            pairs=pairs, borders=graph.sum_rows(fates, state.borders, len(pairs))[1:]
        )
        carried = np.empty(len(pairs) + 1)
        carried[fates] = costs
        costs = carried[1:]
    order = np.concatenate(taken)
    survives = parents == np.arange(len(parents))
    levels[survives], parents[survives] = np.inf, 0
    return Merges(parents, levels, order[np.argsort(levels[order], kind="stable")])


@kernel
def _merge_round(
    state: Evidence,
    roots: Array,
    edges: Array,
    costs: Table,
    changed: Array,
    parents: Labels,
    levels: Table,
) -> Array:
    """Merge across each of `edges` whose cost still holds, and return the regions taken over."""
    sizes, histograms = state.sizes, state.histograms
    taken, count = np.empty(len(edges), np.int32), 0
    changed[:] = False
    for edge in edges:
        small, large = _by_size(state, edge)
        outdated = changed[small] or (changed[large] and sizes[large] < 4 * sizes[small])
        if outdated or parents[large] != large:
            continue
        changed[small] = changed[large] = True
        parents[small], taken[count] = large, small
        count += 1
        levels[small] = levels[large] = max(costs[edge], levels[small], levels[large])
        sizes[large] += sizes[small]
        state.frames[large] += state.frames[small]
        for column in range(histograms.shape[1]):
            histograms[large, column] += histograms[small, column]
            roots[large, column] = np.sqrt(histograms[large, column] / float32(sizes[large]))
    return taken[:count]


@helper
def _by_size(state: Evidence, edge: int) -> tuple[int, int]:
    a, b = index(state.pairs[edge, 0]), index(state.pairs[edge, 1])
    return (a, b) if state.sizes[a] <= state.sizes[b] else (b, a)


@kernel
def _update_costs(
    weights: Weights, extent: Extent, state: Evidence, roots: Array, changed: Array, costs: Table
) -> None:
    for edge in range(len(costs)):
        if changed[state.pairs[edge, 0]] or changed[state.pairs[edge, 1]]:
            costs[edge] = _cost(weights, extent, state, roots, edge)


@helper
def _cost(w: Weights, extent: Extent, state: Evidence, roots: Array, edge: int) -> float:
    """The log of a product of powers, below 0 where people would draw no boundary."""
    border = state.borders[edge]
    small, large = _by_size(state, edge)
    n_colours = roots.shape[1] // BINS - 2
    distance = w.histogram_floor + _hellinger(roots, small, large, 0)
    distance += w.texture_histogram * _hellinger(roots, small, large, 1)
    for axis in range(n_colours):
        share = w.colour_histogram * math.sqrt(2 / n_colours)
        distance += share * _hellinger(roots, small, large, 2 + axis)
    distance = math.log(distance)

    steps = border[FINE] + w.broad_step * border[BROAD] + w.colour_step * border[COLOUR]
    contrast = (steps + w.texture_step * border[TEXTURE]) / border[FACES] + w.step_floor
    salience = border[SALIENCE] / border[FACES]

    # Sizes count as areas and contacts as shares of a side, so that a volume needs no constants.
    a, b = state.sizes[small], state.sizes[large]
    harmonic, whole = math.log(a * b / (a + b)), math.log(extent.picture_size)
    size = (harmonic - whole) * 2 / extent.ndim + math.log(50)
    larger = (math.log(b) - whole) * 2 / extent.ndim + math.log(5)
    side = 1 - 1 / extent.ndim
    # Regions that both run along the edge of the picture tend to be one background.
    frame = 0.0
    if state.frames[small] > 0 and state.frames[large] > 0:
        frame = min(state.frames[small] / a**side, state.frames[large] / b**side, 2)
    return (
        w.bias
        + w.grey_bias * (n_colours == 0)
        + w.volume_bias * (extent.ndim == 3)
        + w.distance * distance
        + (w.size + w.size_by_distance * distance) * size
        + w.larger_size * larger
        + w.contact * (math.log(border[FACES]) - side * harmonic)
        + w.contrast * math.log(contrast / 8)
        + w.salience * math.log(2 * salience + 0.05)
        + w.clean_edge * min(max(salience - 0.6, 0), 1.5)
        + w.frame * frame
    )


@helper
def _hellinger(roots: Array, a: int, b: int, channel: int) -> float:
    """The squared Hellinger distance between two regions' histograms of one channel."""
    width, start = roots.shape[1], channel * BINS
    gap = simd.load(roots, np.int64(a) * width + start, BINS) - simd.load(
        roots, np.int64(b) * width + start, BINS
    )
    return simd.totals((gap * gap,))[0] / 2
