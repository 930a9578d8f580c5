"""From a raster to the shift of each pixel: sets up the climb and shares it among threads."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from modeseek import _simd as simd
from modeseek._arrays import Array, Raster
from modeseek._checks import check_choice, check_count, check_positive
from modeseek._jit import constant
from modeseek._parallel import run_chunks
from modeseek._tiles import Box
from modeseek.filtering._climb import GAUSSIAN_REACH, LANES, MASKED, Density, climb_pixels

Kernel: TypeAlias = Literal["flat", "gaussian"]

MAX_WINDOW_PIXELS = 2**20
# The default radius in pixels, by the number of spatial axes: windows of about 150 pixels.
DEFAULT_RADIUS = {2: 7.0, 3: 3.5}
# A range radius is between 2**14 and 2**15 quanta. A power of two keeps integers exact.
_QUANTUM_BITS = 15


class Window(NamedTuple):
    """How pixels climb, checked."""

    spatial_radius: float
    range_radius: float
    kernel: Kernel
    max_iter: int

    @classmethod
    def choose(
        cls,
        raster: Raster,
        spatial_radius: float | None,
        range_radius: float | None,
        kernel: Kernel,
        max_iter: int,
        estimate_range: Callable[[], float],
    ) -> Self:
        """With defaults for the radii that are not given."""
        check_choice("kernel", kernel, get_args(Kernel))
        # A flat disc's standard deviation is half its radius.
        share = 0.5 if kernel == "gaussian" else 1.0
        if spatial_radius is None:
            spatial_radius = share * DEFAULT_RADIUS[len(raster.shape)] * raster.finest_spacing
        spatial_radius = check_positive("spatial_radius", spatial_radius)
        window = cls(spatial_radius, 1.0, kernel, check_count("max_iter", max_iter))
        if (n_pixels := window.count_pixels(raster)) > MAX_WINDOW_PIXELS:
            raise ValueError(
                f"spatial_radius {spatial_radius:g} makes a window of {n_pixels:,.0f} pixels; "
                f"the limit is {MAX_WINDOW_PIXELS:,}"
            )
        range_radius = share * estimate_range() if range_radius is None else range_radius
        return window._replace(range_radius=check_positive("range_radius", range_radius))

    @property
    def quantum(self) -> float:
        return math.ldexp(1, max(math.frexp(self.range_radius)[1] - _QUANTUM_BITS, -1000))

    def find_reach(self, raster: Raster) -> float:
        """In the finest steps, so that the units of spacing cannot overflow float32."""
        reach = self.spatial_radius * (GAUSSIAN_REACH if self.kernel == "gaussian" else 1)
        return min(max(reach / raster.finest_spacing, 1e-3), 1e9)

    def find_radii(self, raster: Raster) -> Array:
        """The half-size in pixels, on each axis."""
        return np.clip(self.find_reach(raster) / raster.steps, 0.5, raster.grid)

    def count_pixels(self, raster: Raster) -> float:
        return float(np.minimum(2 * self.find_radii(raster), raster.grid).prod())

    def over(self, raster: Raster, planes: Any, box: Box) -> Density:
        """The density of a raster that has been laid out as `planes`."""
        return Density(
            planes=planes,
            columns=raster.grid[2],
            corner=tuple(span.start for span in box),
            sides=tuple(span.stop - span.start for span in box),
            lanes=LANES,
            n_bands=constant(raster.n_bands),
            gaussian=constant(self.kernel == "gaussian"),
            is_volume=constant(raster.grid[0] > 1),
            radii=tuple(self.find_radii(raster).astype(float32)),
            weights=tuple((raster.steps**2).astype(float32)),
            squared_reach=float32(self.find_reach(raster) ** 2),
            squared_range=float32((math.frexp(self.range_radius)[0] * 2**_QUANTUM_BITS) ** 2),
        )

    def snap(self, origin: Array) -> Array:
        """`origin` on the grid of quanta, so that its choice does not change how values round."""
        return origin - np.fmod(origin, 2 * self.quantum)


def find_modes(
    raster: Raster,
    origin: Array,
    window: Window,
    receive: Callable[[slice, NDArray[np.float64]], object],
    *,
    box: Box | None = None,
    n_jobs: int | None,
) -> None:
    """Climb from each pixel of `box`, and pass on the changes of value, a run at a time.

    Runs are of flat indices in the box. `origin` is a typical value, taken off so that a large
    offset costs no precision. `receive` is called from several threads.
    """
    planes = _lay_out(raster, window.snap(origin), window.quantum, n_jobs)
    density = window.over(raster, planes, box or tuple(slice(0, size) for size in raster.grid))

    def climb(start: int, stop: int) -> None:
        shifts = np.empty((stop - start, raster.n_bands), float32)
        climb_pixels(start, density, window.max_iter, shifts)
        receive(slice(start, stop), np.multiply(shifts, window.quantum, dtype=np.float64))

    cost = min(window.max_iter, 20) * (15 + window.count_pixels(raster) * (2 + raster.n_bands) / 40)
    run_chunks(climb, math.prod(density.sides), item_cost=cost, n_jobs=n_jobs)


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
    origin = origin[:, None]

    def fill(start: int, stop: int) -> None:
        quantise(values[start:stop], valid[start:stop], origin, quantum, out=lines[start:stop])

    run_chunks(fill, depth * rows, item_cost=3 * columns * n_bands, n_jobs=n_jobs)
    return planes
