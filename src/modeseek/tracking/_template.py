"""A correlation filter that is confined to the target, and so learns from real background.

Each update takes the least step towards answering the window with a Gaussian at the target, one
frequency at a time, and then cuts the filter back to the target's box.
"""

import math

import numpy as np
from scipy import fft

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek.tracking._features import N_CHANNELS

# Fitted on the 12 OTB and VOT sequences of the benchmarks.
WINDOW = 40  # cells along each side of the search window
MIDDLE = WINDOW // 2  # the cell of a response that means no movement
TAPER = np.outer(*[np.hanning(WINDOW + 2)[1:-1]] * 2).astype(np.float32)

_TARGET = 10  # cells along each side of a square target
_MOST_ELONGATED = 6  # the aspect at which a target still fits the window
_PEAK_WIDTH = _TARGET / 16
_FIRST_INERTIA = 1.0  # resistance to change, as a multiple of a channel's power
_INERTIA = 30.0  # the same after the first frame
_LASTING_RATE = 0.01  # at which the lasting filter follows the adapting one
_LASTING_SHARE = 0.3  # of the response
_FIRST_UPDATES = 4  # on the first frame


def cover(n_cells: int, middle: float | Array, size: float) -> Array:
    """How much of each cell in a line lies within a span."""
    return np.clip(size / 2 + 0.5 - np.abs(np.arange(n_cells) - middle), 0, 1).astype(np.float32)


class Template:
    """An adapting filter and a lasting one, as spectra. `cells` is the target's size."""

    def __init__(self, aspect: float) -> None:
        stretch = math.sqrt(min(max(aspect, 1 / _MOST_ELONGATED), _MOST_ELONGATED))
        self.cells = _TARGET * stretch, _TARGET / stretch
        # A window's middle lies half a cell before MIDDLE, so the filter's lies at a half.
        across, down = (cover(WINDOW, MIDDLE + 0.5, size) for size in self.cells)
        self._support = fft.ifftshift(np.outer(down, across))
        rows, columns = fft.fftfreq(WINDOW)[:, None], fft.rfftfreq(WINDOW)
        area = 2 * np.pi * _PEAK_WIDTH**2
        exponent = -np.pi * area * (rows**2 + columns**2) - 2j * np.pi * MIDDLE * (rows + columns)
        self._wanted = (area * np.exp(exponent)).astype(np.complex64)
        self._spectra = np.zeros((N_CHANNELS, *self._wanted.shape), np.complex64)

    def learn(self, features: Array, *, is_first: bool = False) -> None:
        """Learn from a window that has the target in its middle."""
        seen = fft.rfft2(features)
        inertia = np.float32(WINDOW**2 * (_FIRST_INERTIA if is_first else _INERTIA))
        for _ in range(_FIRST_UPDATES if is_first else 1):
            _step_towards(self._spectra, seen, self._wanted, inertia)
            weights = fft.irfft2(self._spectra, overwrite_x=True)
            weights *= self._support
            self._spectra = fft.rfft2(weights)
        if is_first:
            self._lasting = self._spectra.copy()
        else:
            self._lasting += np.float32(_LASTING_RATE) * (self._spectra - self._lasting)
        self._both = self._spectra + np.float32(_LASTING_SHARE) * (self._lasting - self._spectra)

    def respond(self, features: Array) -> Array:
        """How like the target a window is at each cell, where 1 is a perfect match."""
        return respond_widely(self._both, features)

    def enlarge(self, shape: tuple[int, int]) -> Array:
        """The spectra for windows of another shape, which `respond_widely` takes."""
        weights = fft.fftshift(fft.irfft2(self._both), axes=(1, 2))
        weights = np.pad(weights, [(0, 0), (0, shape[0] - WINDOW), (0, shape[1] - WINDOW)])
        return fft.rfft2(np.roll(weights, (-MIDDLE, -MIDDLE), axis=(1, 2)))


def respond_widely(spectra: Array, features: Array) -> Array:
    """The response over a window of any shape, given a template's spectra for that shape."""
    return fft.irfft2(_apply(spectra, fft.rfft2(features)))


@kernel
def _apply(spectra: Array, seen: Array) -> Array:
    response = np.zeros(seen.shape[1:], np.complex64)
    flat = response.reshape(-1)
    for channel in range(len(seen)):
        weights, values = spectra[channel].reshape(-1), seen[channel].reshape(-1)
        for at in range(len(flat)):
            flat[index(at)] += weights[index(at)] * values[index(at)]
    return response


@kernel
def _step_towards(spectra: Array, seen: Array, wanted: Array, inertia: np.float32) -> None:
    errors, powers = wanted.copy().reshape(-1), np.full(wanted.size, inertia)
    for channel in range(len(seen)):
        weights, values = spectra[channel].reshape(-1), seen[channel].reshape(-1)
        for at in range(len(errors)):
            value = values[index(at)]
            errors[index(at)] -= weights[index(at)] * value
            powers[index(at)] += value.real * value.real + value.imag * value.imag
    for at in range(len(errors)):
        errors[at] *= np.float32(1) / powers[at]
    for channel in range(len(seen)):
        weights, values = spectra[channel].reshape(-1), seen[channel].reshape(-1)
        for at in range(len(errors)):
            weights[index(at)] += errors[index(at)] * values[index(at)].conjugate()
