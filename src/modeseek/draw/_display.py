"""Any image as something that a screen can show."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._arrays import ChannelAxis, as_raster

_STRETCH_PERCENTILES = (0.5, 99.5)
_STRETCH_SAMPLE = 100_000
_GUTTER = 8


def to_rgb8(
    image: ArrayLike, *, channel_axis: ChannelAxis = "auto", mask: ArrayLike | None = None
) -> NDArray[np.uint8]:
    """An 8-bit RGB picture of the first three bands, or of the first if there are fewer.

    8-bit pictures are kept, and so are RGB floats from 0 to 1. Others, such as satellite bands, are
    stretched to fill the range. Masked pixels are black.
    """
    raster = as_raster(image, channel_axis, mask)
    values = raster.values[..., : 3 if raster.n_bands >= 3 else 1]
    if (values.dtype != np.uint8 or raster.n_bands > 4) and raster.valid.any():
        places = np.flatnonzero(raster.valid)
        sample = values.reshape(-1, values.shape[-1])[places[:: len(places) // _STRETCH_SAMPLE + 1]]
        low, high = np.percentile(sample.astype(np.float64), _STRETCH_PERCENTILES)
        if low == high:
            low, high = float(sample.min()), float(sample.max())
        if values.dtype.kind == "f" and raster.n_bands == 3 and low >= 0 and 0.25 < high <= 1:
            low, high = 0.0, 1.0
        with np.errstate(over="ignore"):
            values = np.rint(255 * np.clip((values - np.float64(low)) / (high - low or 1), 0, 1))
    picture = np.zeros((*raster.valid.shape, 3), np.uint8)
    np.copyto(
        picture, values, casting="unsafe", where=raster.valid.all() or raster.valid[..., None]
    )
    return picture.reshape(*raster.shape, 3)


def side_by_side(*pictures: ArrayLike) -> NDArray[np.uint8]:
    """Flat images of one height in a row, with white between them."""
    panels = [
        np.pad(to_rgb8(p), [(0, 0), (0, _GUTTER), (0, 0)], constant_values=255) for p in pictures
    ]
    return np.hstack(panels)[:, :-_GUTTER]
