"""What the classes round each pixel say of it."""

from typing import NamedTuple

import numpy as np

from modeseek._arrays import Array, Raster
from modeseek.classify._palette import Palette

N_PURIFICATIONS = 3  # rounds of weighing by purity and fitting again

_FAR = 2.5  # a step, in finest steps, past which pixels are not taken to be alike
_NEARLY_ALL = 0.85
_CLEAN = 2e-3
_N_STEPS = 50_000
_PURITY = 8.0  # a pixel's weight falls by e to this power as its neighbours all turn against it
_COHERENT = 0.1  # the agreement beyond chance that even a class of thin lines has


class Neighbourhood(NamedTuple):
    """The 8 or 26 pixels round each one."""

    palette: Palette
    axes: list[int]
    sizes: Array  # how many of them are not masked

    @staticmethod
    def of(palette: Palette, axes: list[int]) -> "Neighbourhood":
        return Neighbourhood(palette, axes, _count_around(palette.codes >= 0, axes))

    def spread(self, labels: Array) -> Array:
        """Each pixel's label, from those of the palette, or -1."""
        return self.palette.spread(labels.astype(np.int16), -1)

    def count_alike(self, labels: Array) -> Array:
        """How many of each pixel's neighbours have its label."""
        classes, alike = self.spread(labels), np.zeros(self.sizes.shape, np.uint8)
        for label in np.flatnonzero(np.bincount(labels)):
            is_member = classes == label
            alike += _count_around(is_member, self.axes) * is_member
        return alike

    def weigh_by_purity(self, labels: Array) -> tuple[Array, Array]:
        """The palette's counts, shifted within each class to pixels well inside its regions.

        Those on a border are blends of two classes. A class with no regions at all is only noise,
        and loses its weight. Second comes how much more than by chance each class borders itself.
        """
        codes, counts = self.palette.codes, self.palette.counts
        alike, is_valid = self.count_alike(labels), codes >= 0
        codes, sizes, alike = codes[is_valid], self.sizes[is_valid], alike[is_valid]
        unlike = (sizes - alike) / np.maximum(sizes, 1).astype(np.float32)
        weights = np.bincount(codes, np.exp(np.float32(-_PURITY) * unlike), len(counts))
        masses = np.bincount(labels, counts) + 1e-100
        discord = np.bincount(labels, np.bincount(codes, unlike, len(counts))) / masses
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
        codes, values = self.palette.codes.ravel(), self.palette.values
        firsts = np.flatnonzero((codes[1:] >= 0) & (codes[:-1] >= 0))
        firsts = firsts[:: len(firsts) // _N_STEPS + 1]
        steps = np.abs(values[codes[firsts + 1]] - values[codes[firsts]])
        noise = steps.sum(axis=0) / max(len(steps), 1)
        return np.where(noise > 0, noise, 1)

    def find_confusion(self, labels: Array, n_classes: int) -> Array:
        """How often a pixel has each class, in a column, amid neighbours of each, in a row."""
        classes = self.spread(labels)
        needed = np.maximum(np.ceil(_NEARLY_ALL * np.arange(27)), 2).astype(np.uint8)[self.sizes]
        needed[classes < 0] = 255
        rows = [
            np.bincount(
                classes[_count_around(classes == label, self.axes) >= needed], minlength=n_classes
            )
            for label in range(n_classes)
        ]
        return np.array(rows, np.float64)


def is_clean(confusion: Array) -> bool:
    """Whether hardly a pixel is at odds with all its neighbours."""
    return bool(confusion.trace() > (1 - _CLEAN) * confusion.sum())


def find_near_axes(raster: Raster) -> list[int]:
    """The axes along which a pixel has close neighbours. Thick slices have none between them."""
    return [a for a in range(3) if raster.valid.shape[a] > 1 and raster.steps[a] <= _FAR]


def count_pairs(symbols: Array, n_symbols: int, axis: int, lag: int) -> Array:
    """How often two symbols lie `lag` pixels apart on an axis, either way round. -1 is none."""
    along = np.moveaxis(symbols, axis, 0)
    size = n_symbols + 1
    cells = (along[lag:].astype(np.int32) + 1) * size + along[:-lag] + 1
    table = np.bincount(cells.ravel("K"), minlength=size**2).reshape(size, size)[1:, 1:]
    return (table + table.T).astype(np.float64)


def _count_around(is_marked: Array, axes: list[int]) -> Array:
    counts = marks = is_marked.view(np.uint8)
    for axis in axes:
        before, counts = counts, counts.copy()
        source, target = np.moveaxis(before, axis, 0), np.moveaxis(counts, axis, 0)
        target[1:] += source[:-1]
        target[:-1] += source[1:]
    return counts - marks
