"""Mean-shift regions of a raster: the classic result, and the leaves of the hierarchy."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from modeseek._arrays import Array, Raster
from modeseek._checks import check_count
from modeseek._parallel import run_chunks
from modeseek.filtering._color import ColorSpace, from_rgb
from modeseek.filtering._modes import Kernel, choose_radii, find_modes, quantise
from modeseek.filtering._statistics import measure_values
from modeseek.segmentation import _graph as graph
from modeseek.segmentation._channels import to_channels
from modeseek.segmentation._classic import link_modes, simplify
from modeseek.segmentation._graph import Labels
from modeseek.segmentation._scale import Reduction

_DEFAULT_MIN_SIZE = 20
# Values are first rounded to this part of the range radius, so that the same picture in other
# units is the same array from then on. It is irrational so that no value falls on a tie.
_QUANTA_PER_RADIUS = 10 * math.pi
# Neighbours' modes are linked within this share of the range radius. More leaks along ramps.
_LINK = 0.08


class Climb(NamedTuple):
    """The caller's options for finding regions."""

    spatial_radius: float | None = None
    range_radius: float | None = None
    min_size: int | None = None
    kernel: Kernel = "flat"
    color_space: ColorSpace | None = None
    max_iter: int | None = None
    n_jobs: int | None = None


class Style(NamedTuple):
    """How coarse the regions are to be."""

    range_share: float  # of the estimated range radius
    fusion: float  # regions fuse within this share of the range radius
    max_iter: int


CLASSIC = Style(range_share=1.0, fusion=0.5, max_iter=10)
# A boundary that the leaves miss is lost for good, so they err towards too many.
LEAVES = Style(range_share=0.7, fusion=0.0, max_iter=5)


class Leaves(NamedTuple):
    """Regions at full size, and the reduced image, in quanta, on which they were found."""

    labels: Labels
    reduced: Raster
    reduction: Reduction


def find_leaves(raster: Raster, climb: Climb, style: Style, scale: float) -> Leaves:
    """Climb on `raster` reduced by about `scale`, and join the pixels into connected regions."""
    n_jobs = climb.n_jobs
    full, climb = standardise(raster, climb)
    reduction = Reduction.of(full, scale)
    reduced, cell_size = reduction.reduce(full), reduction.factor**2
    min_size = _DEFAULT_MIN_SIZE * cell_size if climb.min_size is None else climb.min_size
    min_size = check_count("min_size", min_size, least=0)
    if climb.spatial_radius is not None:
        climb = climb._replace(spatial_radius=climb.spatial_radius / reduction.factor)

    modes, reach = _find_modes(reduced, climb, style.range_share, style.max_iter)
    labels = link_modes(modes, reduced.valid, _LINK * reach, n_jobs)
    fusion, least = style.fusion * reach, min_size // cell_size
    labels = simplify(labels, modes, fuse_within=fusion, min_size=least)
    if reduction.factor > 1:
        voted = reduction.enlarge(labels, modes, full, reach, n_jobs).ravel()
        labels = graph.label_connected(full.valid, lambda a, b: voted[a] == voted[b], n_jobs)
        labels = simplify(labels, full.pixels, fuse_within=0, min_size=min_size)
    return Leaves(labels, reduced, reduction)


def filter_to_channels(raster: Raster, climb: Climb, range_share: float, max_iter: int) -> Array:
    """The pixels' modes as brightness and colours, at the contrast of the unfiltered image."""
    standard, climb = standardise(raster, climb)
    modes, _ = _find_modes(standard, climb, range_share, max_iter)
    filtered = standard._replace(values=modes.reshape(standard.values.shape))
    return to_channels(filtered, like=standard)


def _find_modes(
    raster: Raster, climb: Climb, range_share: float, max_iter: int
) -> tuple[Array, float]:
    """A row for each pixel's mode, and the range radius of a flat kernel that reaches as far."""
    statistics, kernel = measure_values(raster), climb.kernel
    spatial_radius, range_radius = choose_radii(
        raster, statistics, climb.spatial_radius, climb.range_radius, kernel
    )
    if climb.range_radius is None:
        range_radius *= range_share
    modes = np.empty_like(raster.pixels)
    find_modes(
        raster,
        statistics.centre,
        lambda run, shifts: np.add(raster.pixels[run], shifts, out=modes[run]),
        spatial_radius=spatial_radius,
        range_radius=range_radius,
        kernel=kernel,
        max_iter=max_iter if climb.max_iter is None else climb.max_iter,
        n_jobs=climb.n_jobs,
    )
    return modes, range_radius * (2 if kernel == "gaussian" else 1)


def standardise(raster: Raster, climb: Climb) -> tuple[Raster, Climb]:
    """`raster` about its median in whole quanta, as float32, and `climb` in those units."""
    raster = from_rgb(raster, climb.color_space, climb.n_jobs)
    if raster.n_bands > 3:
        raster = _drop_constant_bands(raster)
    statistics = measure_values(raster)
    _, radius = choose_radii(raster, statistics, climb.spatial_radius, climb.range_radius, "flat")
    quantum = min(radius, statistics.range_radius) / _QUANTA_PER_RADIUS
    pixels, valid, centre = raster.pixels, raster.valid.ravel(), statistics.centre[:, None]
    quanta: Array = np.empty(pixels.shape, float32)

    def fill(start: int, stop: int) -> None:
        run = slice(start, stop)
        quantise(pixels[run].T, valid[run], centre, quantum, out=quanta[run].T)

    run_chunks(fill, len(pixels), item_cost=20 * raster.n_bands, n_jobs=climb.n_jobs)
    if climb.range_radius is not None:
        climb = climb._replace(range_radius=min(radius / quantum, 1e15))
    return raster._replace(values=quanta.reshape(raster.values.shape)), climb


def _drop_constant_bands(raster: Raster) -> Raster:
    """So that RGB with an opaque fourth band is still taken for RGB."""
    sample = measure_values(raster).sample
    varies = np.ptp(sample, axis=0) > 0
    for band in np.flatnonzero(~varies):
        varies[band] = ((raster.values[..., band] != sample[0, band]) & raster.valid).any()
    if varies.all() or not varies.any():
        return raster
    return raster._replace(values=raster.values.compress(varies, axis=-1))
