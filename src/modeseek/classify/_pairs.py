"""Class densities from pairs of pixels, which mostly share a class but not their noise."""

import numpy as np
from scipy.spatial.distance import pdist

from modeseek._core.arrays import Array
from modeseek._estimator.blocks import Rows, as_rows
from modeseek._estimator.kmeans import assign_to_nearest, find_k_means
from modeseek._estimator.sample import draw_sample
from modeseek.classify._neighbourhood import Neighbourhood, is_clean
from modeseek.classify._palette import Palette
from modeseek.mixture import Splines

# Fitted on generated images and on the BrainWeb and ICBM scans.
_LAGS = (1, 2, 4, 8)  # distances in pixels between the two of a pair, tried in turn
_LEVELS = 256  # symbols that grey values are reduced to
_COLOURS = 64  # and that colours are
_ROUGH_STEPS = 10  # of k-means, as any even set of colours will do
_N_COARSE = 4  # groups of symbols for each class, in the test of the model
_UNEXPLAINED = 0.004  # the share of the pairs' dependence that the classes may leave over
_RIVAL = 0.02  # what is left, as a share of what the faintest class explains
_LASTING = 0.2  # the least dependence that must remain at a longer lag
_APART = 7.0  # standard deviations
_LEAST_PAIRS = 2000  # below which the test of rank has no power
_N_STEPS = 300  # of EM on the table of pairs, each of which is very cheap


def fit_pairs(
    around: Neighbourhood,
    labels: Array,
    n_classes: int,
    n_splines: int,
    random: np.random.Generator,
) -> Array | None:
    """Posteriors for the palette, starting from its `labels`, or None if the model does not hold.

    It does not where values blend or drift within a class, as in a photograph or a brain.
    """
    palette = around.palette
    # With nothing to settle, pairs would only take thin lines for noise.
    if _stand_apart(palette, labels) and is_clean(around.find_confusion(labels, n_classes)):
        return None
    symbols, basis, groups = _choose_symbols(
        palette.values, palette.counts, n_classes, n_splines, random
    )
    for lag in _LAGS:  # far enough apart for correlated noise to have faded
        pairs = around.count_pairs(symbols, len(basis), around.axes, lag).sum(axis=0)
        if pairs.sum() >= _LEAST_PAIRS and _has_rank(groups.T @ pairs @ groups, n_classes, lag):
            break
    else:
        return None
    by_value = np.zeros((len(basis), n_classes))
    np.add.at(by_value, (symbols, labels), palette.counts)
    starts = [by_value]
    if (by_company := _group_by_company(pairs, basis, n_classes, random)) is not None:
        starts.append(by_company)
    joint = max(
        (_run_em(pairs / pairs.sum(), basis, start) for start in starts), key=lambda r: r[0]
    )[1]
    return (joint / joint.sum(axis=1, keepdims=True))[symbols]


def measure_classes(values: Array, weights: Array, labels: Array) -> tuple[Array, Array, float]:
    """The classes' weights and means, and the variance in a band about those means."""
    masses = np.bincount(labels, weights)
    means = np.array(
        [np.bincount(labels, weights * band) / (masses + 1e-100) for band in values.T]
    ).T
    return masses, means, np.average(((values - means[labels]) ** 2).mean(axis=1), weights=weights)


def _stand_apart(palette: Palette, labels: Array) -> bool:
    masses, means, scatter = measure_classes(palette.values, palette.counts, labels)
    return bool(pdist(means[masses > 0]).min(initial=np.inf) > _APART * np.sqrt(scatter))


def _choose_symbols(
    values: Array, counts: Array, n_classes: int, n_splines: int, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Each entry's symbol; smooth functions of the symbols; and a few groups of them."""
    n_groups = _N_COARSE * n_classes
    if values.shape[1] > 1:
        sample = draw_sample(values, counts, _COLOURS, random)
        colours = find_k_means(
            sample,
            min(max(_COLOURS, n_groups), len(sample.points)),
            random,
            n_init=1,
            max_iter=_ROUGH_STEPS,
        )
        few = as_rows(
            colours, np.ones(len(colours)), np.zeros(colours.shape[1]), np.ones(colours.shape[1])
        )
        groups = assign_to_nearest(find_k_means(few, min(n_groups, len(colours)), random), few)
        symbols = assign_to_nearest(colours, sample.like(values))
        return symbols, np.eye(len(colours)), np.eye(groups.max() + 1)[groups]
    # Half by rank and half by value, as the knots are.
    grey, below = values[:, 0], (counts.cumsum() - counts / 2) / counts.sum()
    progress = (below + (grey - grey[0]) / (grey[-1] - grey[0])) / 2
    symbols = np.unique((progress * _LEVELS).astype(int), return_inverse=True)[1]
    masses = np.bincount(symbols, counts)
    levels = np.bincount(symbols, counts * grey) / masses
    splines = Splines(levels, masses, max(n_splines, n_groups), 1e-6 * np.ptp(grey))
    groups = (np.bincount(symbols, counts * progress) / masses * n_groups).astype(int)
    return symbols, splines.evaluate(levels), np.eye(n_groups)[groups]


def _scale(pairs: Array) -> tuple[Array, Array]:
    roots = np.sqrt(pairs.sum(axis=1) + 1e-100)
    return pairs / np.outer(roots, roots), roots


def _has_rank(pairs: Array, n_classes: int, lag: int) -> bool:
    """Whether so many classes explain all the dependence between the two, but for chance."""
    strengths = np.sort(np.linalg.eigvalsh(_scale(pairs)[0]) ** 2)[::-1]
    n_spare = max(int(pairs.any(axis=1).sum()) - n_classes, 0)
    by_chance = n_spare * (n_spare + 1) / pairs.sum()
    if len(strengths) < n_classes:
        return False
    is_clear = strengths[n_classes - 1] > 4 * len(pairs) / pairs.sum()
    # Far apart, little dependence is left either way unless the regions are much wider still.
    is_lasting = lag == 1 or strengths[1] > _LASTING
    left = strengths[n_classes:].sum() - by_chance
    allowed = min(_UNEXPLAINED * strengths[1:n_classes].sum(), _RIVAL * strengths[n_classes - 1])
    return is_clear and is_lasting and left < max(allowed, 0.3 * by_chance)


def _group_by_company(
    pairs: Array, basis: Array, n_classes: int, random: np.random.Generator
) -> Array | None:
    """A start that joins symbols whose neighbours are alike, however far apart their values."""
    smooth = basis.T @ pairs @ basis
    scaled, roots = _scale(smooth)
    places = np.linalg.eigh(scaled)[1][:, -n_classes:] / roots[:, None] * np.linalg.norm(roots)
    masses = pairs.sum(axis=1)
    places = basis @ np.where(roots[:, None] > 1e-3, places, 0)
    sample: Rows = draw_sample(places, masses, n_classes, random)
    if len(sample.points) < n_classes:
        return None
    groups = assign_to_nearest(find_k_means(sample, n_classes, random), sample.like(places))
    return np.eye(n_classes)[groups] * masses[:, None]


def _run_em(pairs: Array, basis: Array, counts: Array) -> tuple[float, Array]:
    """The log-likelihood of the pairs, and the joint law of a symbol and its class."""
    # Each function is weighted by the histogram, so the splines need only say how it is shared.
    functions = basis * (pairs.sum(axis=1)[:, None] + 1e-12)
    sizes = functions.sum(axis=0) + 1e-100
    functions, counts = functions / sizes, counts + 1e-9
    shares = counts.sum(axis=0) / counts.sum()
    # Some of every function in every class, since a zero never recovers.
    mixes = 0.95 * (counts / counts.sum(axis=0)).T @ basis + 0.05 * sizes
    joint = 0.9 * np.diag(shares) + 0.1 * np.outer(shares, shares)
    for _ in range(_N_STEPS):
        densities = mixes @ functions.T
        expected = densities.T @ joint @ densities + 1e-100
        echoes = densities @ (pairs / expected)
        mixes, joint = (
            mixes * (joint @ echoes @ functions) + 1e-30,
            joint * (echoes @ densities.T) + 1e-30,
        )
        mixes /= mixes.sum(axis=1, keepdims=True)
    return float((pairs * np.log(expected)).sum()), densities.T * joint.sum(axis=1) + 1e-100
