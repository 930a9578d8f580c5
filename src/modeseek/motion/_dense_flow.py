"""The motion of a grid of features between two pictures, and what the camera's does not explain."""

import numpy as np
from scipy import ndimage

from modeseek._core.arrays import Array
from modeseek._video.flow import refine_moves

STEP = 4  # pixels between features

_N_FITS = 10  # of the camera's motion, each weighted by the last one's misses
_RIM = 0.15  # of the picture on each side, which is most likely background


def lay_grid(shape: tuple[int, ...]) -> Array:
    """(rows, columns, 2) of the x and y of features, in pixels."""
    rows, columns = np.indices([-(-side // STEP) for side in shape])
    return (np.dstack([columns, rows]) + 0.5) * STEP


def find_flow(
    before: list[Array], after: list[Array], shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """Each feature's move from one pyramid to another, and its patch's contrast."""
    moves = np.zeros((1, 1, 2))
    for level in reversed(range(len(before))):
        grid = lay_grid(tuple(side >> level for side in shape)) * 2**level
        rows, columns = (
            np.minimum(np.arange(n) // 2, m - 1)
            for n, m in zip(grid.shape[:2], moves.shape[:2], strict=True)
        )
        points, moves = grid.reshape(-1, 2), np.ascontiguousarray(moves[rows][:, columns])
        misfits, contrasts = np.empty((2, *grid.shape[:2]))
        images = before[level], after[level], 2**level, points
        refine_moves(*images, moves.reshape(-1, 2), misfits.ravel(), contrasts.ravel())
        # Next to an outline, a neighbour's move is often the better start.
        for axis in (0, 1) if level else ():
            for shift in (2, -2):
                tried, worse = np.roll(moves, shift, axis), np.empty_like(misfits)
                refine_moves(*images, tried.reshape(-1, 2), worse.ravel(), contrasts.ravel())
                is_better = worse < 0.8 * misfits
                moves[is_better], misfits[is_better] = tried[is_better], worse[is_better]
        moves = _take_medians(moves)
    return moves, contrasts


def find_own_motion(moves: Array, contrasts: Array) -> Array:
    """How far each feature's move is from the commonest motion, which is the camera's.

    That is quadratic in the place, as the ground's is, and is climbed to from the picture's rim.
    A feature that it takes out of the picture gets NaN.
    """
    rows, columns = np.indices(contrasts.shape).reshape(2, -1)
    x, y = columns / contrasts.shape[1] - 0.5, rows / contrasts.shape[0] - 0.5
    terms, flat = np.column_stack([x * 0 + 1, x, y, x * x, x * y, y * y]), moves.reshape(-1, 2)
    trust = contrasts.ravel() / (contrasts.ravel() + 2) + 1e-6
    trust *= np.where(np.maximum(np.abs(x), np.abs(y)) > 0.5 - _RIM, 1, 0.3)
    weights = trust
    for fit in range(_N_FITS):
        used = terms[:, : 3 if fit < _N_FITS // 2 else 6]
        weighted = used.T * weights
        apart = flat - used @ np.linalg.lstsq(weighted @ used, weighted @ flat)[0]
        misses = np.hypot(apart[:, 0], apart[:, 1])
        weights = trust / (1 + (misses / (1.5 * np.median(misses[::7]) + 0.02)) ** 2) ** 2
    ends = np.c_[columns + 0.5, rows + 0.5] + (flat - apart) / STEP
    stays = ((ends > 1) & (ends < np.subtract(contrasts.shape[::-1], 1))).all(axis=1)
    return np.where(stays, misses, np.nan).reshape(contrasts.shape)


def carry(values: Array, moves: Array, order: int = 1) -> Array:
    """The values of another picture's grid, at the places to which this one's features move."""
    places = np.indices(values.shape) + np.moveaxis(moves[..., ::-1], -1, 0) / STEP
    return ndimage.map_coordinates(values, places, order=order, mode="nearest")


def _take_medians(moves: Array) -> Array:
    """Of three along each axis in turn, which removes lone errors and keeps outlines."""
    for _ in range(2):
        padded = np.concatenate([moves[:1], moves, moves[-1:]])
        low, high = np.minimum(padded[:-2], padded[2:]), np.maximum(padded[:-2], padded[2:])
        moves = np.clip(moves, low, high).swapaxes(0, 1)
    return np.ascontiguousarray(moves)
