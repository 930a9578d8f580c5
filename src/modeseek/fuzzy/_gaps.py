"""Filling the gaps in feature tracks from the tracks that are seen there."""

import numpy as np

from modeseek._core.arrays import Array

_RANK = 14  # enough for a few rigid motions, with perspective
_N_STEPS = 40  # of EM
_MAX_FITTED = 1000  # tracks from which the model is learned
_CHUNK = 4096  # tracks filled at once, which bounds memory


def fill_gaps(tracks: Array) -> Array:
    """Each NaN's expected value under probabilistic PCA, which starts from straight lines."""
    is_seen = np.isfinite(tracks[..., 0])
    if is_seen.all():
        return tracks
    rows, masks = _draw_lines(tracks, is_seen).reshape(len(tracks), -1), is_seen.repeat(2, axis=1)
    picked = np.lexsort(rows.T[::-1])[:: len(rows) // _MAX_FITTED + 1]
    some, mask = rows[picked], masks[picked]
    rank = max(min(_RANK, rows.shape[1] // 3, len(some) // 3), 1)
    mean = some.mean(axis=0)
    _, strengths, axes = np.linalg.svd(some - mean, full_matrices=False)
    basis = axes[:rank].T * strengths[:rank] / np.sqrt(len(some))
    noise = np.sum(strengths[rank:] ** 2) / some.size + 1e-12
    for _ in range(_N_STEPS):
        weights, doubts = _infer(some - mean, mask, basis, noise)
        terms = np.c_[weights, np.ones(len(some))]
        moments = terms[:, :, None] * terms[:, None]
        moments[:, :rank, :rank] += doubts
        grams = (mask.T @ moments.reshape(len(some), -1)).reshape(-1, rank + 1, rank + 1)
        fitted = np.linalg.solve(
            grams + 1e-9 * np.eye(rank + 1), ((mask * some).T @ terms)[..., None]
        )[..., 0]
        noise = np.sum((mask * (some - terms @ fitted.T)) ** 2) / mask.sum() + 1e-12
        # The weights are whitened again, without which EM creeps when the noise is slight.
        middle = weights.mean(axis=0)
        spread = moments[:, :rank, :rank].mean(axis=0) - np.outer(middle, middle)
        basis, mean = (
            fitted[:, :rank] @ np.linalg.cholesky(spread + 1e-12 * np.eye(rank)),
            fitted @ np.r_[middle, 1],
        )
    for start in range(0, len(rows), _CHUNK):
        part, mask = rows[start : start + _CHUNK], masks[start : start + _CHUNK]
        np.copyto(part, _infer(part - mean, mask, basis, noise)[0] @ basis.T + mean, where=~mask)
    return rows.reshape(tracks.shape)


def _infer(apart: Array, mask: Array, basis: Array, noise: float) -> tuple[Array, Array]:
    """The mean and covariance of each row's weights, given its entries that are seen."""
    rank = basis.shape[1]
    grams = mask @ (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
    inverses = np.linalg.inv(grams.reshape(-1, rank, rank) + noise * np.eye(rank))
    return (inverses @ ((mask * apart) @ basis)[..., None])[..., 0], noise * inverses


def _draw_lines(tracks: Array, is_seen: Array) -> Array:
    """Across each gap, a track keeps its distance from the mean path, or changes it evenly."""
    steps = np.diff(tracks, axis=1)
    path = np.r_[
        [[0, 0]], (np.nansum(steps, axis=0) / np.isfinite(steps).sum(axis=0).clip(1)).cumsum(axis=0)
    ]
    filled, frames = tracks - path, np.arange(tracks.shape[1])
    for track, seen in zip(filled, is_seen, strict=True):
        for axis in range(2):
            track[:, axis] = np.interp(frames, frames[seen], track[seen, axis])
    return filled + path
