"""Small inputs that several test files use."""

import numpy as np
from scipy import ndimage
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


SQUARE = np.zeros((60, 80), np.uint8)
SQUARE[20:30, 30:40] = 255


def film(poses, *, shape=(180, 240), seed=0):
    """Frames of a patterned ellipse on a patterned ground, and the box round it in each.

    A pose is (x, y, width, height, degrees), or None for a frame without the ellipse.
    """
    random = np.random.default_rng(seed)
    ground = ndimage.gaussian_filter(random.normal(size=(*shape, 3)), (3, 3, 0)) * 220 + (
        90,
        120,
        100,
    )
    coat = ndimage.gaussian_filter(random.normal(size=(32, 32, 3)), (2, 2, 0)) * 250 + (190, 90, 70)
    rows, columns = np.indices(shape) + 0.5
    frames, boxes = [], []
    for pose in poses:
        frame, box = ground + random.normal(0, 2, ground.shape), [np.nan] * 4
        if pose is not None:
            x, y, width, height, degrees = pose
            cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            along = (cos * (columns - x) + sin * (rows - y)) / width
            across = (cos * (rows - y) - sin * (columns - x)) / height
            inside = along**2 + across**2 < 0.25
            frame[inside] = coat[*(((np.array([across, along])[:, inside] + 0.5) * 32).astype(int))]
            wide, tall = np.hypot(width * cos, height * sin), np.hypot(width * sin, height * cos)
            box = [x - wide / 2, y - tall / 2, wide, tall]
        frames.append(frame.clip(0, 255).astype(np.uint8))
        boxes.append(box)
    return frames, np.array(boxes)
