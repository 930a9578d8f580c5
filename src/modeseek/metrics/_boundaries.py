"""Boundary precision and recall, as the Berkeley segmentation benchmark defines them."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from modeseek._core.arrays import Array
from modeseek._core.checks import check_positive
from modeseek._core.docs import documented
from modeseek.metrics._contingency import LABELS, check_mask, pair_up

_TOLERANCE = 0.0075  # of the diagonal, as in the Berkeley benchmark


class BoundaryMatch(NamedTuple):
    """Counts of boundary pixels. Those of the truth are summed over the ground truths.

    Attributes
    ----------
    true_matched, true_total : int
        The true boundary pixels that have a partner, and all of them.
    found_matched, found_total : int
        The same of those that were found.
    """

    true_matched: int
    true_total: int
    found_matched: int
    found_total: int

    @classmethod
    def pooled(cls, matches: Iterable[Self]) -> Self:
        """The counts of several images together, which is how a data set is scored.

        Parameters
        ----------
        matches : iterable of BoundaryMatch
            One for each image.

        Returns
        -------
        BoundaryMatch
            Their sums.
        """
        return cls(*map(sum, zip(*matches, strict=True)))

    @property
    def recall(self) -> float:
        return self.true_matched / self.true_total if self.true_total else 1.0

    @property
    def precision(self) -> float:
        return self.found_matched / self.found_total if self.found_total else 1.0

    @property
    def f(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


@documented(LABELS)
def boundary_map(labels: ArrayLike) -> NDArray[np.bool_]:
    """Lines one pixel wide between the regions of a flat label image.

    Returns
    -------
    array of bool
        True on the boundaries.
    """
    padded = np.pad(_check_flat(np.asarray(labels)), (0, 1), mode="edge")
    here = padded[:-1, :-1]
    return _thin((here != padded[1:, :-1]) | (here != padded[:-1, 1:]) | (here != padded[1:, 1:]))


@documented(LABELS)
def match_boundaries(
    truth: ArrayLike,
    edges: ArrayLike,
    *,
    tolerance: float = _TOLERANCE,
    mask: ArrayLike | None = None,
) -> BoundaryMatch:
    """Match a map of edge pixels, one to one, with each true map of boundary pixels.

    `edges` is thinned first. Pixels match within `tolerance` times the image's diagonal.

    Parameters
    ----------
    truth : array of bool, or a sequence of them
        The `boundary_map` of each ground truth.
    edges : array of bool
        The edge pixels that were found.

    Returns
    -------
    BoundaryMatch
        The counts, with their precision, recall and F-score.
    """
    from modeseek.metrics._pixel_matching import match_pixels

    truths, edges = pair_up(truth, edges)
    keep = True if mask is None else check_mask(mask, edges.shape)
    reach = check_positive("tolerance", tolerance, or_zero=True) * math.hypot(*edges.shape)
    found = _thin(_check_flat(edges) != 0) & keep
    is_matched, true_matched, true_total = np.zeros(np.count_nonzero(found), bool), 0, 0
    for one in truths:
        has_partner = match_pixels(found, true := (one != 0) & keep, reach)
        is_matched |= has_partner
        true_matched += int(has_partner.sum())
        true_total += int(true.sum())
    return BoundaryMatch(true_matched, true_total, int(is_matched.sum()), len(is_matched))


def match_regions(
    truth: ArrayLike, labels: ArrayLike, mask: ArrayLike | None, tolerance: float = _TOLERANCE
) -> BoundaryMatch:
    """`match_boundaries` of label images."""
    truths, labels = pair_up(truth, labels)
    maps = [boundary_map(one) for one in truths]
    return match_boundaries(maps, boundary_map(labels), tolerance=tolerance, mask=mask)


@documented(LABELS)
def boundary_f(
    truth: ArrayLike,
    labels: ArrayLike,
    *,
    tolerance: float = _TOLERANCE,
    mask: ArrayLike | None = None,
) -> float:
    """The F-score of `match_boundaries` on the boundaries of flat label images. 1 is best.

    Returns
    -------
    float
        From 0 to 1.
    """
    return match_regions(truth, labels, mask, tolerance).f


def _thin(lines: Array) -> NDArray[np.bool_]:
    from skimage.morphology import thin

    return thin(lines)


def _check_flat(image: Array) -> Array:
    if image.ndim != 2:
        raise ValueError(f"boundaries are scored on flat images, not on shape {image.shape}")
    return image
