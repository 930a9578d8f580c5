"""From a raster to the shift of each pixel: sets up the climb and shares it among threads."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from modeseek import _simd as simd
from modeseek._arrays import Array, Raster
from modeseek._checks import check_choice, check_count, check_positive
from modeseek._jit import constant
from modeseek._parallel import run_chunks
from modeseek.filtering._climb import GAUSSIAN_REACH, LANES, MASKED, Density, climb_pixels
from modeseek.filtering._statistics import ValueStatistics

Kernel: TypeAlias = Literal["flat", "gaussian"]

MAX_WINDOW_PIXELS = 2**20
# The default radius in pixels, by the number of spatial axes: windows of about 150 pixels.
DEFAULT_RADIUS = {2: 7.0, 3: 3.5}
# A range radius is between 2**14 and 2**15 quanta. A power of two keeps integers exact.
_QUANTUM_BITS = 15


def choose_radii(
    raster: Raster,
    statistics: ValueStatistics,
    spatial_radius: float | None,
    range_radius: float | None,
    kernel: Kernel,
) -> tuple[float, float]:
    """The radii, checked, with defaults for those not given."""
    # A flat disc's standard deviation is half its radius.
    share = 0.5 if kernel == "gaussian" else 1.0
    if spatial_radius is None:
        spatial_radius = share * DEFAULT_RADIUS[len(raster.shape)] * raster.finest_spacing
    if range_radius is None:
        range_radius = share * statistics.range_radius
    spatial_radius = check_positive("spatial_radius", spatial_radius)
    return spatial_radius, check_positive("range_radius", range_radius)


def find_modes(
    raster: Raster,
    origin: Array,
    receive: Callable[[slice, NDArray[np.float64]], object],
    *,
    spatial_radius: float,
    range_radius: float,
    kernel: Kernel,
    max_iter: int,
    n_jobs: int | None,
) -> None:
    """Climb from every pixel, and pass on the changes of value a run of flat indices at a time.

    `origin` is a typical value, taken off so that a large offset costs no precision. `receive`
    is called from several threads.
    """
    check_choice("kernel", kernel, get_args(Kernel))
    max_iter = check_count("max_iter", max_iter)
    radius_in_quanta, exponent = math.frexp(range_radius)
    quantum = math.ldexp(1, max(exponent - _QUANTUM_BITS, -1000))

    reach = spatial_radius * (GAUSSIAN_REACH if kernel == "gaussian" else 1)
    # Distances are in the finest steps, so that the units of spacing cannot overflow float32.
    grid, steps = raster.valid.shape, raster.steps
    reach = min(max(reach / raster.finest_spacing, 1e-3), 1e9)
    radii = np.clip(reach / steps, 0.5, grid)
    window = float(np.minimum(2 * radii, grid).prod())
    if window > MAX_WINDOW_PIXELS:
        raise ValueError(
            f"spatial_radius {spatial_radius:g} makes a window of {window:,.0f} pixels; "
            f"the limit is {MAX_WINDOW_PIXELS:,}"
        )
    density = Density(
        planes=_lay_out(raster, origin, quantum, n_jobs),
        columns=raster.valid.shape[2],
        lanes=LANES,
        n_bands=constant(raster.n_bands),
        gaussian=constant(kernel == "gaussian"),
        is_volume=constant(grid[0] > 1),
        radii=tuple(radii.astype(float32)),
        weights=tuple((steps**2).astype(float32)),
        squared_reach=float32(reach**2),
        squared_range=float32((radius_in_quanta * 2**_QUANTUM_BITS) ** 2),
    )

    def climb(start: int, stop: int) -> None:
        shifts = np.empty((stop - start, raster.n_bands), float32)
        climb_pixels(start, density, max_iter, shifts)
        receive(slice(start, stop), np.multiply(shifts, quantum, dtype=np.float64))

    step_cost = 15 + window * (2 + raster.n_bands) / 40
    run_chunks(climb, raster.valid.size, item_cost=min(max_iter, 20) * step_cost, n_jobs=n_jobs)


def quantise(values: Array, valid: Array, origin: Array, quantum: float, *, out: Array) -> None:
    """Write `values` less `origin` in whole quanta, and `MASKED` where they are not `valid`."""
    with np.errstate(over="ignore", invalid="ignore"):
        steps = values.astype(np.float64, order="C")
        steps -= origin
        steps /= quantum
        np.clip(np.rint(steps, out=steps), -MASKED / 2, MASKED / 2, out=out)
    if not valid.all():
        np.copyto(out, MASKED, where=~valid)


def _lay_out(raster: Raster, origin: Array, quantum: float, n_jobs: int | None) -> Array:
    depth, rows, columns, n_bands = raster.values.shape
    planes = simd.empty_planes((depth, rows), n_bands, columns, float32)
    lines = planes.reshape(depth * rows, n_bands, -1)[..., :columns]
    values = raster.values.reshape(-1, columns, n_bands).transpose(0, 2, 1)
    valid = raster.valid.reshape(-1, 1, columns)
    # On the grid itself, so that the choice of origin does not change how values round.
    origin = (origin - np.fmod(origin, 2 * quantum))[:, None]

    def fill(start: int, stop: int) -> None:
        quantise(values[start:stop], valid[start:stop], origin, quantum, out=lines[start:stop])

    run_chunks(fill, depth * rows, item_cost=3 * columns * n_bands, n_jobs=n_jobs)
    return planes
