"""What the classes round each pixel say of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from modeseek._arrays import Array, Raster
from modeseek._tiles import Tile, Tiling, total
from modeseek.classify._palette import Palette

N_PURIFICATIONS = 3  # rounds of weighing by purity and fitting again

_FAR = 2.5  # a step, in finest steps, past which pixels are not taken to be alike
# By the count of neighbours, how many are nearly all of them.
_NEEDED = np.maximum(np.ceil(0.85 * np.arange(27)), 2).astype(np.uint8)
_CLEAN = 2e-3
_N_STEPS = 50_000
_PURITY = 8.0  # a pixel's weight falls by e to this power as its neighbours all turn against it
_COHERENT = 0.1  # the agreement beyond chance that even a class of thin lines has


class Neighbourhood(NamedTuple):
    """The 8 or 26 pixels round each one. Each figure is a sum over the tiles of the image."""

    palette: Palette
    axes: list[int]
    tiling: Tiling

    def weigh_by_purity(self, labels: Array) -> tuple[Array, Array]:
        """The palette's counts, shifted within each class to pixels well inside its regions.

        Those on a border are blends of two classes. A class with no regions at all is only noise,
        and loses its weight. Second comes how much more than by chance each class borders itself.
        """
        counts, axes = self.palette.counts, self.axes

        def add_up(tile: Tile, codes: Array, classes: Array) -> Array:
            is_valid = codes[tile.inner] >= 0
            sizes, alike = _count_around(codes >= 0, axes), count_alike(classes, axes)
            grids = codes, classes, sizes, alike
            codes, classes, sizes, alike = (grid[tile.inner][is_valid] for grid in grids)
            unlike = (sizes - alike) / np.maximum(sizes, 1).astype(np.float32)
            by_entry = np.bincount(codes, np.exp(np.float32(-_PURITY) * unlike), n_entries)
            # Narrow, as those of many tiles may be waiting to be added.
            return np.concatenate([by_entry, np.bincount(classes, unlike, n_classes)], dtype="f4")

        n_entries, n_classes = len(counts), labels.max() + 1
        weights, unlike = np.split(self._total(add_up, labels).astype(np.float64), [n_entries])
        masses = np.bincount(labels, counts) + 1e-100
        discord = unlike / masses
        by_chance = 1 - masses / masses.sum() + 1e-100
        coherence = 1 - discord / by_chance
        weights *= (
            masses
            * np.clip(coherence / _COHERENT, 0.01, 1) ** 2
            / (np.bincount(labels, weights) + 1e-100)
        )[labels]
        return weights * (counts.sum() / weights.sum()), coherence

    def measure_noise(self) -> Array:
        """The usual step between neighbours in each band, which is never zero."""
        values = self.palette.values

        def add_up(_tile: Tile, codes: Array) -> Array:
            codes = codes.ravel()
            firsts = np.flatnonzero((codes[1:] >= 0) & (codes[:-1] >= 0))
            firsts = firsts[:: len(firsts) // _N_STEPS + 1]
            steps = np.abs(values[codes[firsts + 1]] - values[codes[firsts]])
            return np.append(steps.sum(axis=0), np.array(len(steps), steps.dtype))

        sums = total(add_up, self.tiling, self.palette.codes)
        return np.where(sums[:-1] > 0, sums[:-1] / max(sums[-1], 1), 1)

    def find_confusion(self, labels: Array, n_classes: int) -> Array:
        """How often a pixel has each class, in a column, amid neighbours of each, in a row."""
        axes = self.axes

        def add_up(tile: Tile, codes: Array, classes: Array) -> Array:
            needed = _NEEDED[_count_around(codes >= 0, axes)[tile.inner]]
            needed[codes[tile.inner] < 0] = 255
            amid = (
                _count_around(classes == k, axes)[tile.inner] >= needed for k in range(n_classes)
            )
            rows = [np.bincount(classes[tile.inner][at], minlength=n_classes) for at in amid]
            return np.array(rows, np.float64)

        return self._total(add_up, labels)

    def count_pairs(self, symbols: Array, n_symbols: int, axes: list[int], lag: int) -> Array:
        """On each axis, how often two of the `symbols` lie `lag` apart, either way round."""
        size = n_symbols + 1

        def add_up(tile: Tile, _codes: Array, image: Array) -> Array:
            tables = np.zeros((len(axes), n_symbols, n_symbols))
            for table, axis in zip(tables, axes, strict=True):
                box = list(tile.inner)
                box[axis] = slice(box[axis].start, box[axis].stop + lag)
                along = np.moveaxis(image[*box], axis, 0)
                cells = (along[lag:].astype(np.int32) + 1) * size + along[:-lag] + 1
                table += np.bincount(cells.ravel("K"), minlength=size**2).reshape(size, size)[
                    1:, 1:
                ]
            return tables + tables.swapaxes(1, 2)

        return self._total(add_up, symbols)

    def _total(self, job: Callable[[Tile, Array, Array], Array], labels: Array) -> Array:
        """The sum over tiles of a job on their codes and on the `labels` of those."""
        table = np.append(labels, -1).astype(np.int16)
        return total(
            lambda tile, codes: job(tile, codes, table[codes]), self.tiling, self.palette.codes
        )


def count_alike(classes: Array, axes: list[int]) -> Array:
    """How many of each pixel's neighbours have its class."""
    alike = np.zeros(classes.shape, np.uint8)
    for label in range(classes.max() + 1):
        is_member = classes == label
        alike += _count_around(is_member, axes) * is_member
    return alike


def is_clean(confusion: Array) -> bool:
    """Whether hardly a pixel is at odds with all its neighbours."""
    return bool(confusion.trace() > (1 - _CLEAN) * confusion.sum())


def find_near_axes(raster: Raster) -> list[int]:
    """The axes along which a pixel has close neighbours. Thick slices have none between them."""
    return [a for a in range(3) if raster.valid.shape[a] > 1 and raster.steps[a] <= _FAR]


def _count_around(is_marked: Array, axes: list[int]) -> Array:
    counts = marks = is_marked.view(np.uint8)
    for axis in axes:
        before, counts = counts, counts.copy()
        source, target = np.moveaxis(before, axis, 0), np.moveaxis(counts, axis, 0)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
    return counts - marks
