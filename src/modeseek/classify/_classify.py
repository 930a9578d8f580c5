"""Pixel classes: the public calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._arrays import Array, ChannelAxis, Spacing, as_raster
from modeseek._checks import OptionError
from modeseek.classify._bias import estimate_bias
from modeseek.classify._estimators import fit_plainly, fit_spatially
from modeseek.classify._neighbourhood import Neighbourhood, find_near_axes
from modeseek.classify._palette import Palette, build_palette
from modeseek.classify._spatial import smooth
from modeseek.cluster._blocks import find_largest


@dataclass(frozen=True, eq=False)
class PixelFit:
    """The result of `fit_pixels`.

    Attributes
    ----------
    labels : array
        From 1 for the darkest class, and 0 where masked. A class with no pixel comes last.
    scores : array
        With a last axis of classes: each pixel's membership or posterior, which is 0 where masked.
    bias : array or None
        The field that the image was divided by.
    estimator
        A fitted copy of the one given.
    components : array
        For each class, its number in `estimator`.
    """

    labels: NDArray[np.int32]
    bias: NDArray[np.float32] | None
    estimator: Any
    components: Array
    _find_scores: Callable[[], Array] = field(repr=False)

    @cached_property
    def scores(self) -> NDArray[np.float32]:
        return self._find_scores().reshape(*self.labels.shape, -1)[..., self.components]


def classify_pixels(
    image: ArrayLike,
    estimator: Any,
    *,
    spatial: bool = True,
    correct_bias: bool = False,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    n_jobs: int | None = None,
) -> NDArray[np.int32]:
    """Sort pixels into classes by their values. A class may lie in many separate places.

    Parameters
    ----------
    image : array
        Grey, colour or many bands, flat or a volume, of any depth.
    estimator : clusterer
        One of modeseek's or scikit-learn's, such as ``BSplineMixture(3)``. It is not changed.
    spatial : bool
        Use each pixel's neighbours, both to fit the classes and to label it. How far to trust them
        is learned from the image. If False, a pixel's class depends on its value alone.
    correct_bias : bool
        First divide out uneven lighting or MRI bias, as a smooth field.
    channel_axis : int, None or "auto"
        The axis of the bands; None for a volume.
    mask : array of bool, optional
        True where pixels count. NaN pixels never do.
    spacing : sequence of float, optional
        The step along each spatial axis.
    n_jobs : int, optional
        Threads for the spatial step; every core by default.

    Returns
    -------
    labels : array
        From 1 for the darkest class, and 0 where masked.

    Examples
    --------
    >>> from modeseek import FuzzyCMeans
    >>> classify_pixels([[9, 8, 1, 0]], FuzzyCMeans(2), spatial=False).tolist()
    [[2, 2, 1, 1]]
    """
    return fit_pixels(
        image,
        estimator,
        spatial=spatial,
        correct_bias=correct_bias,
        channel_axis=channel_axis,
        mask=mask,
        spacing=spacing,
        n_jobs=n_jobs,
    ).labels


def fit_pixels(
    image: ArrayLike,
    estimator: Any,
    *,
    spatial: bool = True,
    correct_bias: bool = False,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    n_jobs: int | None = None,
) -> PixelFit:
    """`classify_pixels`, with the class scores, the bias field and the fitted estimator."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise OptionError(
            f"estimator must be a clusterer such as FuzzyCMeans(3), not {estimator!r}"
        )
    raster, bias = as_raster(image, channel_axis, mask, spacing), None
    if not raster.valid.any():
        raise ValueError("the mask is empty, or every pixel is NaN: there is nothing to classify")
    palette = build_palette(raster)
    fitted, scores = fit_plainly(estimator, palette)
    if correct_bias:
        bias = estimate_bias(raster, find_near_axes(raster), scores.shape[1])
        palette = build_palette(raster._replace(values=raster.values / bias[..., None]))
        fitted, scores = fit_plainly(estimator, palette)
        bias = bias.reshape(raster.shape)

    if spatial and scores.shape[1] > 1:
        around = Neighbourhood.of(palette, find_near_axes(raster))
        fitted, scores = fit_spatially(fitted, scores, around)
        beliefs = smooth(scores, around, n_jobs)
        classes = find_largest(beliefs.reshape(palette.codes.size, -1)).astype(np.int16)
        classes[~raster.valid.ravel()] = -1
        find_scores = partial(np.asarray, beliefs)
    else:
        classes = palette.spread(find_largest(scores).astype(np.int16), -1).ravel()
        find_scores = partial(palette.spread, scores, 0)
    order = _order_by_brightness(palette, classes, scores.shape[1])
    labels = np.r_[np.argsort(order) + 1, 0].astype(np.int32).take(classes)
    return PixelFit(labels.reshape(raster.shape), bias, fitted, order, find_scores)


def _order_by_brightness(palette: Palette, classes: Array, n_classes: int) -> Array:
    brightness = palette.spread(palette.values.mean(axis=1, dtype=np.float64), 0).ravel()
    sizes, totals = (np.bincount(classes + 1, by, n_classes + 1)[1:] for by in (None, brightness))
    return np.lexsort((totals / np.maximum(sizes, 1), sizes == 0))
