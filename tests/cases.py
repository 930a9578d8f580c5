"""Small inputs that several test files use."""

import numpy as np
from skimage import data

STEP = np.full((16, 16, 3), 200, np.uint8)
STEP[:, :7] = 50
STEP_LABELS = np.where(STEP[..., 0] == 50, 1, 2)

PHOTO = data.astronaut()[20:340:2, 60:400:2]

for _array in (STEP, PHOTO):
    _array.flags.writeable = False  # any function that changes its input fails


def blotches(shape, n_bands, seed=0, noise=6):
    """Blocks of a few levels with noise, as floats with a last axis of bands."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 5, (*(size // 5 + 1 for size in shape), n_bands)) * 40 + 40
    blocks = coarse[np.ix_(*(np.arange(size) // 5 for size in shape))]
    return blocks + rng.normal(0, noise, blocks.shape)


def discs(shape, centres, radius):
    """0 outside, and i + 1 within `radius` of centre i; where they overlap, the nearest."""
    places = np.moveaxis(np.indices(shape), 0, -1)[..., None, :]
    distances = np.linalg.norm(places - np.array(centres), axis=-1) / radius
    return np.where(distances.min(axis=-1) < 1, distances.argmin(axis=-1) + 1, 0)
