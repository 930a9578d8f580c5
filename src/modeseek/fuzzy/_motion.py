"""Sorting feature tracks by the rigid motion that they follow."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from modeseek._core.arrays import Array
from modeseek._core.checks import OptionError, check_count, check_track_count
from modeseek._core.docs import documented
from modeseek._estimator.cmeans import Form, Solver
from modeseek.fuzzy._gaps import fill_gaps
from modeseek.fuzzy._spectral import cluster_vectors, decompose, unit_rows
from modeseek.fuzzy._tangents import find_neighbours

# Fitted on the Hopkins 155 sequences of the benchmarks.
MAX_MOTIONS = 20  # four ranks are tried for each

_LEAST_TRACKS = 5  # of a motion, whose tracks span three dimensions
_MAX_LANDMARKS = 1000  # tracks that are compared in pairs
_MAX_FRAMES = 120  # more add little to a subspace
_N_VOTERS = 8  # nearest landmarks, among whose motions another track chooses
_SHAPE_POWER = 3.5  # of the shape interaction matrix, which suppresses its noise
_N_REASSIGNMENTS = 20  # rounds of moving tracks to the best subspace
_FAR_BETTER = 10.0  # the factor by which that must lower the misfit
_N_PAIRS = 20  # of frames, between which affine maps are drawn
_GAP = 0.2  # between the two, as a share of the clip
_N_MAPS = 200  # for each pair
_N_NEAREST = 40  # tracks from which a map's three are drawn
_N_PREFERRED = 20  # maps that fit a track best
_MOST_FOUND = 6  # motions, when their count is not given
_RANKS = range(3, 17)  # that are tried then
# The log odds that one more motion is real: from the log of its gain in fit, and of its eigengap.
_PER_GAIN, _PER_GAP, _ODDS = 2.46, -2.04, -14.92
_MOST_GAIN = 4.0  # in that log
_SOLVER = Solver(Form(2.0), max_iter=300, tol=1e-5, n_jobs=1)


@documented()
def segment_motion(
    trajectories: ArrayLike, n_motions: int | None = None, *, random_state: int = 0
) -> Array:
    """Label each track by the rigid body that it is on, the background being one.

    Parameters
    ----------
    trajectories : (tracks, frames, 2) array
        The x and y of each feature, in any unit, and NaN in frames where it is not seen.
    n_motions : int
        The number of rigid motions, counting the background's. By default it is found, up to 6.
    random_state : int
        Seeds the motions that are tried.

    Returns
    -------
    labels : array
        From 0, the motion with the most tracks first. A track seen in under two frames gets -1.

    References
    ----------
    Ji, Salzmann and Li, "Shape interaction matrix revisited and robustified", 2015.

    Examples
    --------
    >>> starts = np.random.default_rng(0).uniform(0, 100, (50, 1, 2))
    >>> speeds = np.repeat([[[1, 0]], [[0, 2]]], [30, 20], axis=0)
    >>> np.bincount(segment_motion(starts + speeds * np.arange(9)[:, None], 2))
    array([30, 20])
    """
    tracks = _check(trajectories)
    random = np.random.default_rng(check_count("random_state", random_state, least=0))
    labels, is_usable = np.full(len(tracks), -1), np.isfinite(tracks[..., 0]).sum(axis=1) > 1
    most = _check_count(n_motions, tracks[is_usable])
    # NumPy and SciPy each have a pool of threads, which on small matrices only hinder each other.
    with threadpool_limits(1):
        tracks = _normalise(tracks[is_usable])
        labels[is_usable] = _segment(fill_gaps(tracks), n_motions, most, random) if most > 1 else 0
    return labels


def _segment(tracks: Array, n_motions: int | None, most: int, random: np.random.Generator) -> Array:
    rows = tracks.reshape(len(tracks), -1)
    # Sorted first, so that the order of the tracks changes nothing.
    picked = random.permutation(np.lexsort(rows.T[::-1]))[:_MAX_LANDMARKS]
    affinities = _Affinities(tracks[picked], random)
    found = (
        _cluster(affinities, n_motions, random)
        if n_motions
        else _cluster_any(affinities, most, random)
    )
    labels = np.empty(len(rows), np.intp)
    if len(picked) < len(rows):
        labels[:] = _extend(rows, rows[picked], found, found.max() + 1)
    labels[picked] = found
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _check(trajectories: ArrayLike) -> Array:
    tracks = np.asarray(trajectories)
    if tracks.ndim != 3 or tracks.shape[2] != 2 or tracks.shape[1] < 2:
        raise ValueError(
            f"trajectories must be (tracks, frames, 2) with at least 2 frames, not {tracks.shape}"
        )
    check_track_count(*tracks.shape[:2])
    tracks = tracks.astype(np.float64, copy=False)
    return np.where(np.isfinite(tracks).all(axis=2, keepdims=True), tracks, np.nan)


def _check_count(n_motions: int | None, tracks: Array) -> int:
    """The most motions to look for."""
    if not len(tracks):
        raise ValueError("no track is seen in two frames")
    n_distinct = len(
        np.unique(np.c_[np.nanmean(tracks, axis=1), np.nanmax(tracks, axis=1)], axis=0)
    )
    if n_motions is None:
        return min(n_distinct // _LEAST_TRACKS, _MOST_FOUND)
    if check_count("n_motions", n_motions) > MAX_MOTIONS:
        raise OptionError(f"n_motions is {n_motions}; the limit is {MAX_MOTIONS}")
    if n_distinct < _LEAST_TRACKS * n_motions:
        raise OptionError(
            f"n_motions is {n_motions}, but each needs {_LEAST_TRACKS} distinct tracks "
            f"and there are {n_distinct}"
        )
    return n_motions


def _normalise(tracks: Array) -> Array:
    """From -1 to 1 on each axis, in no more frames than are needed."""
    tracks = tracks[:, np.isfinite(tracks).any(axis=(0, 2))]
    fewer = tracks[:, :: -(-tracks.shape[1] // _MAX_FRAMES)].copy()
    # A track that lies wholly between the frames that are kept stands in the nearest.
    for lost in np.flatnonzero(np.isnan(fewer).all(axis=(1, 2))):
        frame = int(np.isfinite(tracks[lost, :, 0]).argmax())
        fewer[lost, frame * fewer.shape[1] // tracks.shape[1]] = tracks[lost, frame]
    low, high = np.nanmin(fewer, axis=(0, 1)), np.nanmax(fewer, axis=(0, 1))
    return (2 * fewer - low - high) / np.where(high > low, high - low, 1)


class _Affinities:
    """The shape interaction matrix at any rank, times the tracks' agreement on affine maps."""

    def __init__(self, tracks: Array, random: np.random.Generator) -> None:
        self.rows, self._agreement = (
            tracks.reshape(len(tracks), -1),
            _compare_preferences(tracks, random) ** 2,
        )
        np.fill_diagonal(self._agreement, 0)
        homogeneous = np.dstack([tracks, np.ones(tracks.shape[:2])]).reshape(len(tracks), -1)
        self._vectors, strengths, _ = np.linalg.svd(homogeneous, full_matrices=False)
        self.most_rank = int(np.count_nonzero(strengths > 1e-9 * strengths[0]))

    def at(self, rank: int) -> Array:
        shapes = unit_rows(self._vectors[:, :rank])
        return np.maximum(shapes @ shapes.T, 0) ** _SHAPE_POWER * self._agreement


def _cluster_any(affinities: _Affinities, most: int, random: np.random.Generator) -> Array:
    """Each motion must be nearly cut off from the rest at some rank, and improve the fit."""
    rows, ranks = affinities.rows, {min(rank, affinities.most_rank) for rank in _RANKS}
    gaps = 1 - np.max([decompose(affinities.at(rank), most, slack=0)[0] for rank in ranks], axis=0)
    best = labels = np.zeros(len(rows), np.intp)
    misfit, odds, best_odds = _measure_misfits(rows, rows, labels, 1).mean() + 1e-12, 0.0, 0.0
    for count in range(2, most + 1):
        odds += _ODDS + _PER_GAP * math.log(max(gaps[count - 1], 0) + 2e-4)
        if odds + _PER_GAIN * _MOST_GAIN < best_odds - 3:
            break
        labels, before = _cluster(affinities, count, random), misfit
        misfit = np.choose(labels, _measure_misfits(rows, rows, labels, count)).mean() + 1e-12
        odds += _PER_GAIN * np.clip(math.log(before / misfit), 0, _MOST_GAIN)
        if odds > best_odds and before > 1e-10:
            best, best_odds = labels, odds
    return best


def _cluster(affinities: _Affinities, n_motions: int, random: np.random.Generator) -> Array:
    """Try each rank of the shape interaction matrix, and keep the cleanest, best-fitting cut."""
    rows = affinities.rows
    results = []
    for rank in sorted(
        {min(r, affinities.most_rank) for r in range(n_motions + 1, 4 * n_motions + 1)}
    ):
        affinity = affinities.at(rank)
        values, embedding = decompose(affinity, n_motions + 1, slack=0)
        labels = cluster_vectors(_SOLVER, embedding[:, :n_motions], random)[0]
        members = np.eye(n_motions)[labels]
        links = members.T @ affinity @ members
        cut = (1 - links.diagonal() / (links.sum(axis=1) + 1e-100)).sum()
        misfit = np.choose(labels, _measure_misfits(rows, rows, labels, n_motions)).sum()
        cost = (cut + 1e-12) * (misfit + 1e-12) ** 2 / (values[-2] - values[-1] + 1e-12)
        results.append((members.sum(axis=0).min() < _LEAST_TRACKS, cost, rank, labels))
    return _reassign(rows, min(results)[-1], n_motions)


def _reassign(rows: Array, labels: Array, n_motions: int) -> Array:
    """Move tracks to the subspace that fits best, if that fits far better on the whole.

    A small gain is no evidence: real motions are partly dependent, and real cameras not affine.
    """
    moved, totals = labels, []
    for _ in range(_N_REASSIGNMENTS):
        misfits = _measure_misfits(rows, rows, moved, n_motions)
        totals.append(np.choose(moved, misfits).sum() + 1e-9)
        before, moved = moved, misfits.argmin(axis=0)
        if (moved == before).all():
            break
    is_whole = np.bincount(moved, minlength=n_motions).min() >= _LEAST_TRACKS
    return moved if is_whole and totals[-1] * _FAR_BETTER < totals[0] else labels


def _compare_preferences(tracks: Array, random: np.random.Generator) -> Array:
    """How often two tracks prefer the same affine maps, each drawn from three nearby tracks."""
    n_tracks, n_frames, _ = tracks.shape
    neighbours = find_neighbours(tracks.reshape(n_tracks, -1), _N_NEAREST)
    gap, shared = max(int(_GAP * n_frames), 1), np.zeros((n_tracks, n_tracks))
    for frame in np.linspace(0, n_frames - 1 - gap, _N_PAIRS).round().astype(int):
        before, after = np.c_[tracks[:, frame], np.ones(n_tracks)], tracks[:, frame + gap]
        picks = random.random((_N_MAPS, neighbours.shape[1])).argsort(axis=1)[:, :3]
        triples = neighbours[random.integers(n_tracks, size=(_N_MAPS, 1)), picks]
        maps = np.linalg.pinv(before[triples]) @ after[triples]
        misses = sum((before @ maps[..., a].T - after[:, a, None]) ** 2 for a in range(2))
        # With no noise, all the maps of a track's own motion tie but for rounding.
        limits = np.partition(misses, _N_PREFERRED, axis=1)[:, _N_PREFERRED, None] + 1e-12
        preferred = unit_rows((misses <= limits).astype(np.float32))
        shared += preferred @ preferred.T
    return shared / _N_PAIRS


def _measure_misfits(rows: Array, known: Array, labels: Array, n_motions: int) -> Array:
    """(motions, rows) of squared distances from each motion's three-dimensional affine space."""
    misfits = np.full((n_motions, len(rows)), np.inf)
    for motion in np.unique(labels):
        mean = known[labels == motion].mean(axis=0)
        axes = np.linalg.svd(known[labels == motion] - mean, full_matrices=False)[2][:3]
        apart = rows - mean
        misfits[motion] = ((apart - apart @ axes.T @ axes) ** 2).sum(axis=1)
    return misfits


def _extend(rows: Array, known: Array, labels: Array, n_motions: int) -> Array:
    """Give each track the best-fitting motion of the known tracks nearest to it."""
    nearby = labels[KDTree(known).query(rows, _N_VOTERS)[1]]
    misfits = np.take_along_axis(_measure_misfits(rows, known, labels, n_motions).T, nearby, 1)
    return nearby[np.arange(len(rows)), misfits.argmin(axis=1)]
