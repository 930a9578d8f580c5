"""Pixel classes: the public calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from modeseek._backends.tiles import count_tile_pixels, count_valid, look_up, tiles_for_reading
from modeseek._backends.tiling import crop
from modeseek._core.arrays import (
    Array,
    ChannelAxis,
    Raster,
    Spacing,
    as_raster,
    at_most_float64,
    chunked_like,
    is_lazy,
)
from modeseek._core.checks import OptionError
from modeseek._core.docs import IMAGE, documented
from modeseek.classify._bias import estimate_bias
from modeseek.classify._estimators import fit_spatially, starts_afresh
from modeseek.classify._fit import fit_classes
from modeseek.classify._labelling import Labeller
from modeseek.classify._neighbourhood import Neighbourhood, find_near_axes
from modeseek.classify._outliers import without_background
from modeseek.classify._palette import Palette, build_palette
from modeseek.classify._propagate import SWEEPS
from modeseek.classify._protocols import Clusterer
from modeseek.classify._spatial import Smoother

_CLASSES = """
image : array
    Grey, colour or many bands, flat or a volume, of any depth. A Dask array is worked through
    at once, and gives Dask arrays.
estimator : clusterer
    One of modeseek's or scikit-learn's, such as ``BSplineMixture(3)``. It is not changed.
spatial : bool
    Use each pixel's neighbours, both to fit the classes and to label it. How far to trust them
    is learned from the image. If False, a pixel's class depends on its value alone.
correct_bias : bool
    First divide out uneven lighting or MRI bias, as a smooth field, as far as the data shows one.
keep_background : bool
    Let a constant value round the picture, such as the 0 round a skull-stripped brain, be a class.
    Otherwise it is masked.
"""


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
        scores = self._find_scores()
        return chunked_like(
            (scores if self.labels.ndim == 3 else scores[0])[..., self.components], self.labels
        )


@documented(IMAGE, _CLASSES)
def classify_pixels(
    image: ArrayLike,
    estimator: Clusterer,
    *,
    spatial: bool = True,
    correct_bias: bool = False,
    keep_background: bool = False,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    n_jobs: int | None = None,
) -> NDArray[np.int32]:
    """Sort pixels into classes by their values. A class may lie in many separate places.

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
        keep_background=keep_background,
        channel_axis=channel_axis,
        mask=mask,
        spacing=spacing,
        n_jobs=n_jobs,
    ).labels


@documented(IMAGE, _CLASSES)
def fit_pixels(
    image: ArrayLike,
    estimator: Clusterer,
    *,
    spatial: bool = True,
    correct_bias: bool = False,
    keep_background: bool = False,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
    n_jobs: int | None = None,
) -> PixelFit:
    """`classify_pixels`, with the class scores, the bias field and the fitted estimator.

    Returns
    -------
    PixelFit
        The labels, and what they were found from.
    """
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise OptionError(
            f"estimator must be a clusterer such as FuzzyCMeans(3), not {estimator!r}"
        )
    raster, bias = as_raster(image, channel_axis, mask, spacing, keep_lazy=True), None
    raster = raster._replace(values=at_most_float64(raster.values))
    if is_lazy(raster.values) and raster.valid.size <= count_tile_pixels(raster.n_bands):
        raster = crop(raster, ...)  # one tile is read once, and need not be pooled
    raster = raster if keep_background else without_background(raster)
    if (n_valid := count_valid(raster)) == 0:
        raise ValueError("the mask is empty, or every pixel is NaN: there is nothing to classify")
    axes, smoother = find_near_axes(raster), None
    tiling = tiles_for_reading(raster, max(SWEEPS.values()), n_jobs=n_jobs)

    def fit(raster: Raster) -> tuple[Palette, Any, Array]:
        palette = build_palette(raster, n_valid, n_jobs)
        around = Neighbourhood(palette, axes, tiling)
        if not (spatial and starts_afresh(estimator, palette)):
            return fit_classes(estimator, around)
        palette, fitted, scores = fit_classes(clone(estimator).set_params(max_iter=0), around)
        return palette, fitted.set_params(max_iter=estimator.get_params()["max_iter"]), scores

    palette, fitted, scores = fit(raster)
    if correct_bias:
        bias = estimate_bias(raster, axes, scores.shape[1])
        if is_lazy(bias) or (bias != 1).any():
            raster = raster._replace(values=raster.values / bias[..., None])
            palette, fitted, scores = fit(raster)

    if spatial and scores.shape[1] > 1:
        around = Neighbourhood(palette, axes, tiling)
        fitted, scores = fit_spatially(fitted, scores, around)
        smoother = Smoother.learn(scores, around)
    by_pixel = palette.limits is not None and hasattr(fitted, "predict_proba")
    source, lazy = raster if by_pixel else palette.codes, is_lazy(raster.values)
    labeller = Labeller(
        palette._replace(codes=np.empty(0)),
        scores,
        smoother,
        fitted if by_pixel else None,
        not lazy,
    )
    classes, summaries = tiling.keep_labels(labeller.label, source)
    sizes, brightness = np.sum([summary.sums for summary in summaries], axis=0)
    order = np.lexsort((brightness / np.maximum(sizes, 1), sizes == 0))
    labels = look_up(np.r_[0, np.argsort(order) + 1].astype(np.int32), classes)

    def restore(grid: Array) -> Array:
        return chunked_like(raster.restore_grid(grid), image, raster.channel_axis)

    find_beliefs = partial(
        tiling.map_tiles, labeller.believe, source, dtype="f4", n_bands=len(order)
    )
    if summaries[0].beliefs is not None:
        find_beliefs = partial(np.asarray, summaries[0].beliefs)
    return PixelFit(
        restore(labels), bias if bias is None else restore(bias), fitted, order, find_beliefs
    )
