"""Scores of how elements are grouped. With several ground truths, each is their mean."""

from statistics import fmean

from numpy.typing import ArrayLike

from modeseek.metrics._contingency import tabulate


def variation_of_information(
    truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """Meila's distance between partitions, in bits. 0 is best.

    >>> variation_of_information([1, 1, 2, 2], [7, 7, 7, 7])
    1.0
    """
    return fmean(table.variation_of_information() for table in tabulate(truth, labels, mask))


def probabilistic_rand_index(
    truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """The share of pairs on which the labels and a ground truth agree. 1 is best."""
    return fmean(table.rand_index() for table in tabulate(truth, labels, mask))


def adjusted_rand_index(
    truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """The Rand index, scaled so that chance is 0 and the best is 1."""
    return fmean(table.adjusted_rand_index() for table in tabulate(truth, labels, mask))


def f_measure(truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """Each true class's best F-score with any cluster, weighted by its size. 1 is best."""
    return fmean(table.f_measure() for table in tabulate(truth, labels, mask))


def covering(truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """Each true region's best intersection over union, weighted by its size. 1 is best."""
    return fmean(table.covering() for table in tabulate(truth, labels, mask))


def matched_accuracy(
    truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None
) -> float:
    """The share of elements that are right under the best one-to-one naming. 1 is best.

    >>> matched_accuracy([1, 1, 2, 2], [5, 5, 5, 0])
    0.75
    """
    return fmean(table.matched_accuracy() for table in tabulate(truth, labels, mask))


def dice(truth: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None) -> float:
    """The mean Dice overlap of the true objects, under the best one-to-one naming. 1 is best.

    0 is background on both sides, so for two masks this is the Dice of their foregrounds.

    >>> dice([0, 1, 1, 1], [0, 0, 0, 255])
    0.5
    """
    return fmean(table.dice() for table in tabulate(truth, labels, mask))
