"""How the values of an image are shared among the classes that splines are then fitted to."""

import warnings

import numpy as np
from scipy.special import entr

from modeseek._core.arrays import Array, to_unit_range
from modeseek._estimator.blocks import Rows
from modeseek._estimator.kmeans import assign_to_nearest, find_k_means
from modeseek._estimator.sample import as_generator, draw_sample
from modeseek.classify._neighbourhood import N_PURIFICATIONS, Neighbourhood
from modeseek.classify._pairs import fit_pairs, measure_classes
from modeseek.classify._protocols import FreeFormMixture
from modeseek.mixture import GaussianMixture

# Fitted on generated images and on the BrainWeb and ICBM scans.
_WIDENING = 1.5  # of the pure classes' variance, to take in their blends
_RARE = 0.003  # a class with a smaller share of the pixels may be only outliers
_PLAINLY_COHERENT = 0.5  # agreement among neighbours, beyond chance, of a real class
_PLAINLY_BETTER = 0.1  # nats a pixel


def find_posteriors(fitted: FreeFormMixture, labels: Array, around: Neighbourhood) -> Array:
    """For the palette, from the `labels` of a plain fit."""
    values, counts = around.palette.values, around.palette.counts
    random, n_classes = as_generator(fitted.random_state), fitted.n_components_
    if values.shape[1] > 1:  # whose units may differ, as those of two kinds of scan do
        scaled = around.palette._replace(values=values / around.measure_noise())
        around = around._replace(palette=scaled)
        labels = _split(around, counts, n_classes, random)[2]
    else:
        around = around._replace(palette=around.palette._replace(values=to_unit_range(values)))
    posteriors = fit_pairs(around, labels, n_classes, fitted.n_splines, random)
    if posteriors is None:
        posteriors = _share_between_pure_classes(labels, n_classes, around, random)
    return posteriors


def _share_between_pure_classes(
    labels: Array, n_classes: int, around: Neighbourhood, random: np.random.Generator
) -> Array:
    """By equal Gaussians on the classes' insides, so a blend goes to what it holds most of."""
    values, counts = around.palette.values, around.palette.counts
    # A few far pixels, such as a vessel's, take a class that may be needed elsewhere.
    is_common = (np.bincount(labels, counts) > _RARE * counts.sum())[labels]
    if n_classes <= is_common.sum() < len(labels):
        other = _split(around, counts * is_common, n_classes, random)[2]
        if around.weigh_by_purity(other)[1].min() > _PLAINLY_COHERENT:
            labels, counts = other, counts * is_common
    for _ in range(N_PURIFICATIONS):
        weights = around.weigh_by_purity(labels)[0] * (counts > 0)
        sample, centres, labels = _split(around, weights, n_classes, random)
    # K-means cuts a large class in two sooner than give one to a small class.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        rival = GaussianMixture(n_classes, covariance_type="tied", random_state=random)
        rival.fit(sample.points, sample_weight=sample.weights)
    nearest = assign_to_nearest(centres, sample)
    costs = [_describe(sample, found) for found in (rival.labels_, nearest)]
    if costs[0] < costs[1] - _PLAINLY_BETTER:
        return rival.predict_proba(values)
    apart = sample.transform(sample.points) - centres[nearest]
    variance = _WIDENING * np.average((apart**2).mean(axis=1), weights=sample.weights) + 1e-6
    logs = (centres @ sample.transform(values).T - (centres**2).sum(axis=1)[:, None] / 2) / variance
    odds = np.exp(np.maximum(logs - logs.max(axis=0), -50))
    return (odds / odds.sum(axis=0)).T


def _split(
    around: Neighbourhood, weights: Array, n_classes: int, random: np.random.Generator
) -> tuple[Rows, Array, Array]:
    """K-means on the palette: the sample, the centres in its units, and each entry's label."""
    values = around.palette.values
    sample = draw_sample(
        values, weights, n_classes, random, size=2**14 if values.shape[1] == 1 else 2**12
    )
    centres = find_k_means(sample, n_classes, random)
    return sample, centres, assign_to_nearest(centres, sample.like(values))


def _describe(sample: Rows, labels: Array) -> float:
    """The nats needed to give a row's class, and then its distance from that class's mean."""
    masses, _, scatter = measure_classes(sample.transform(sample.points), sample.weights, labels)
    return len(sample.gains) / 2 * np.log(scatter + 1e-12) + entr(masses / masses.sum()).sum()
