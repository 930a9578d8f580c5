"""The spatial step, for any per-class scores. How noisy they are is learned from the image."""

import numpy as np

from modeseek._arrays import Array
from modeseek.classify._neighbourhood import Neighbourhood, count_pairs, is_clean
from modeseek.classify._propagate import Evidence, propagate
from modeseek.cluster._blocks import find_largest

# The grid's loops count each neighbour's word many times over, so it is taken to this power.
_TEMPERING = {0: 0.0, 1: 1.0, 2: 0.4, 3: 0.3}  # by the count of axes
_TRUST = 3.0  # pixels' worth of belief that the scores are right
_N_STEPS = 100
_AFFINITY_RANGE, _LEAST_EVIDENCE = (1e-4, 1e3), 1e-8


def smooth(scores: Array, around: Neighbourhood, n_jobs: int | None) -> Array:
    """Each pixel's belief in each class, from the palette's scores and those of its neighbours."""
    palette, n_classes = around.palette, scores.shape[1]
    labels = find_largest(scores)
    counts = around.find_confusion(labels, n_classes)
    classes, confusion = around.spread(labels), _rows_to_one(counts + _TRUST * np.eye(n_classes))
    seen = palette.counts @ scores / palette.counts.sum() + 1e-12
    seen_pairs = {
        axis: count_pairs(classes, n_classes, axis, 1)
        for axis in range(3)
        if classes.shape[axis] > 1
    }
    if not any(_has_regions(pairs) for pairs in seen_pairs.values()):
        return palette.spread(scores, 0)
    joints = {axis: _remove_confusion(pairs, confusion) for axis, pairs in seen_pairs.items()}
    affinities, priors = np.ones((3, n_classes, n_classes)), [1e-6 * seen]
    for axis, joint in joints.items():
        shares = joint.sum(axis=1)
        ratios = np.clip((joint + 1e-6) / np.outer(shares, shares), *_AFFINITY_RANGE)
        affinities[axis] = ratios ** _TEMPERING[max(len(around.axes), min(len(joints), 2))]
        priors.append(shares)
    evidence = _rows_to_one(scores @ (confusion.T / seen[:, None] * sum(priors)))
    beliefs = propagate(Evidence(palette.codes, evidence + _LEAST_EVIDENCE), affinities, n_jobs)
    if is_clean(counts):  # then pixels that agree are a thin line, and not several errors together
        is_changed = find_largest(beliefs.reshape(-1, n_classes)).reshape(classes.shape) != classes
        is_kept = is_changed & (around.count_alike(labels) > 0)
        beliefs[is_kept] = scores[palette.codes[is_kept]]
    return beliefs


def _has_regions(pairs: Array) -> bool:
    """Whether neighbours share a class more often than chance could make them."""
    shares = pairs.sum(axis=1) / max(pairs.sum(), 1)
    apart = pairs.sum() * (1 - shares @ shares)
    return bool(
        apart - (pairs.sum() - pairs.trace())
        > 0.01 * apart + 5 * np.sqrt(apart * (shares @ shares))
    )


def _remove_confusion(pairs: Array, confusion: Array) -> Array:
    """The joint law of two neighbours' true classes, by EM, from counts of their seen classes."""
    joint = pairs = (pairs + 1e-6) / (pairs + 1e-6).sum()
    for _ in range(_N_STEPS):
        joint = (
            joint * (confusion @ (pairs / (confusion.T @ joint @ confusion)) @ confusion.T) + 1e-12
        )
    return joint


def _rows_to_one(table: Array) -> Array:
    return table / np.einsum("ij->i", table)[:, None]
