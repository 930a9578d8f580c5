"""Pictures of labelled regions."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._arrays import Array, ChannelAxis, as_labels, as_raster, cast_like
from modeseek.draw._display import to_rgb8
from modeseek.segmentation._measure import mean_values, number_labels

# Lines thicken by a pixel on each side for this many pixels of side.
_PIXELS_PER_THICKENING = 1000


def mean_colors(
    labels: ArrayLike, image: ArrayLike, *, channel_axis: ChannelAxis = "auto"
) -> Array:
    """`image` with each region at its mean value. Pixels labelled 0 are left as they are."""
    raster = as_raster(image, channel_axis)
    labels = as_labels(labels, raster.shape).reshape(raster.valid.shape)
    numbers = number_labels(labels)[1]
    means = cast_like(np.nan_to_num(mean_values(numbers, raster)), raster.values.dtype)
    painted = means.take(numbers, axis=0)
    untouched = (labels == 0) | ~raster.valid
    painted[untouched] = raster.values[untouched]
    return raster.restore(painted)


def random_colors(labels: ArrayLike, *, random_state: int = 0) -> NDArray[np.uint8]:
    """An RGB picture with a colour for each region, and black for 0."""
    names, numbers = number_labels(as_labels(labels))
    palette = np.random.default_rng(random_state).integers(48, 256, (len(names), 3), np.uint8)
    palette[names == 0] = 0
    return palette.take(numbers, axis=0)


def boundaries(
    labels: ArrayLike,
    image: ArrayLike,
    *,
    color: tuple[int, int, int] = (255, 255, 0),
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
) -> NDArray[np.uint8]:
    """An RGB picture of `image` with the regions outlined; in a volume, on each slice."""
    picture = to_rgb8(image, channel_axis=channel_axis, mask=mask)
    shape = picture.shape[:-1]
    labels = as_labels(labels, shape)
    line = np.zeros(shape, bool)
    line[..., :-1] = labels[..., :-1] != labels[..., 1:]
    line[..., :-1, :] |= labels[..., :-1, :] != labels[..., 1:, :]
    for _ in range(math.isqrt(shape[-2] * shape[-1]) // _PIXELS_PER_THICKENING):
        for view in (line, line.swapaxes(-1, -2)):
            view[..., 1:] |= view[..., :-1]
            view[..., :-1] |= view[..., 1:]
    picture[line] = color
    return picture
