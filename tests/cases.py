"""Small inputs that several test files use."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from skimage import data

import modeseek as ms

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


B = np.array([[0, 0], [0.25, 0], [0, 0.25], [10, 10], [10.25, 10], [10, 10.25]])


def curves(kind, seed, n=None, noise=0.01):
    """Points on two curves or three surfaces that meet, and which each is on."""
    random = np.random.default_rng(seed)
    n = n or {"spirals": 1000, "plane and lines": 600, "cone": 3000}.get(kind, 400)
    (t, u), truth = random.uniform(-1, 1, (2, n)), np.arange(n) % 2
    plane = {
        "lines": t * 1j**truth * np.exp(0.4j),
        "lines at 40 degrees": 1.3 * t * np.exp(0.7j * truth),
        "parabolas": t + 1j * (t**2 + 0.35 * truth),
        "spirals": 1.5 * t * np.exp(2.2j * abs(t)) * 1j**truth,
        "arcs at 24 degrees": 1.2 * t * np.exp(1j * (0.8 * abs(t) + 0.21) * (2 * truth - 1)),
    }
    if kind in plane:
        points = np.c_[plane[kind].real, plane[kind].imag]
    elif kind == "cone":
        truth = np.array([0, 0, 0, 1, 1, 2])[np.arange(n) % 6]
        height = np.where(truth == 0, (u + 1) / 2, truth - 1)
        radius = (2 - height) * np.where(truth == 0, 1, np.sqrt(abs(u)))
        points = np.c_[radius * np.cos(np.pi * t), radius * np.sin(np.pi * t), height]
    else:
        truth = np.array([0, 0, 0, 0, 1, 2])[np.arange(n) % 6]
        lines = t[:, None] * np.array([[0, 0, 0], [0.5, 0.2, 0.8], [-0.6, 0.3, 0.7]])[truth]
        points = np.where(truth[:, None] == 0, np.c_[t, u, 0 * t], lines)
    return points + random.normal(0, noise, points.shape), truth


def three_classes(side=237):
    """A ring and a wedge on a background, as 0, 1 and 2."""
    y, x = np.indices((side, side)) / side
    ring = abs(np.hypot(x - 0.33, y - 0.35) - 0.2) < 0.085
    return np.where((x + y > 1.2) & (x < 0.95) & (y < 0.95), 2, ring)


NOISES = ["gaussian", "skewed", "heavy tails", "impulses", "bimodal"]


def add_noise(kind, classes, seed):
    """An 8-bit picture of three classes."""
    random, shape = np.random.default_rng(seed), classes.shape
    levels, scales, noise = {
        "gaussian": ([60, 120, 180], [20, 14, 22], random.normal(size=shape)),
        "skewed": ([30, 95, 150], [16, 12, 13], random.gamma(2, size=shape)),
        "heavy tails": ([70, 125, 180], [11, 9, 12], random.standard_t(3, shape)),
        "impulses": ([70, 125, 180], [14, 14, 14], random.normal(size=shape)),
        "bimodal": ([45, 125, 140], [14, 10, 11], random.normal(size=shape)),
        "overlapping": ([30, 70, 110], [24, 20, 18], random.gamma(2, size=shape)),
        "correlated": (
            [60, 120, 180],
            [70] * 3,
            ndimage.gaussian_filter(random.normal(size=shape), 1),
        ),
    }[kind]
    image = np.take(levels, classes) + np.take(scales, classes) * noise
    if kind == "bimodal":
        image += (classes == 2) * random.choice([-50, 40], shape)
    if kind == "impulses":
        image = np.where(random.random(shape) < 0.1, random.choice([0, 255], shape), image)
    return image.round().clip(0, 255).astype(np.uint8)


def rigid_tracks(sizes, seed=0, n_frames=20, noise=0.3):
    """Features on bodies that tumble before a distant camera, and which body each is on."""
    random, tracks = np.random.default_rng(seed), []
    for size in sizes:
        body, spin = random.normal(0, 40, (size, 3)), random.normal(0, 0.03, 3)
        start, speed = random.uniform(100, 400, 2), random.normal(0, 3, 2)
        views = [
            Rotation.from_rotvec(n * spin).apply(body)[:, :2] + start + n * speed
            for n in range(n_frames)
        ]
        tracks.append(np.stack(views, axis=1))
    tracks = np.concatenate(tracks)
    return tracks + random.normal(0, noise, tracks.shape), np.repeat(range(len(sizes)), sizes)


def do_some_of_everything():
    """The bytes of a result of each kind."""
    points = (
        np.random.default_rng(0).normal(size=(30_000, 2)) + 6 * (np.arange(30_000) % 3)[:, None]
    )
    frames = [np.roll(PHOTO, shift, axis=1) for shift in range(3)]
    results = (
        ms.mean_shift_filter(PHOTO),
        ms.opencv.pyrMeanShiftFiltering(PHOTO, 5, 20),
        ms.mean_shift_segment(PHOTO),
        ms.classify_pixels(PHOTO, ms.BSplineMixture(3)),
        ms.MeanShift().fit(points).cluster_centers_,
        ms.FuzzyCMeans(3).fit(points).memberships_,
        ms.GaussianMixture(3).fit(points).covariances_,
        ms.track(frames, (30, 30, 20, 20))[-1].box,
    )
    return [np.asarray(result).tobytes() for result in results]


NO_CLUSTERS = {
    "uniform": lambda rng, shape: rng.uniform(0, 10, shape),
    "lognormal": lambda rng, shape: rng.lognormal(1, 1, shape),
    "gamma": lambda rng, shape: rng.gamma(2, 2, shape),
    "Student's t": lambda rng, shape: 2 * rng.standard_t(3, shape),
}


def herd(paths, *, shape=(180, 240), tints=None, pan=0):
    """Frames of like ellipses, their boxes and their labels. A path is the middle in each frame.

    Later ones pass in front. The ground slides left by `pan` pixels a frame.
    """
    paths, random = np.asarray(paths, float), np.random.default_rng(0)
    wide = (shape[0], shape[1] + pan * paths.shape[1], 3)
    ground = ndimage.gaussian_filter(random.normal(size=wide), (2, 2, 0)) * 120 + (90, 130, 100)
    coat = ndimage.gaussian_filter(random.normal(size=(32, 32, 3)), (2, 2, 0)) * 200
    rows, columns = np.indices(shape) + 0.5
    frames, labels = [], np.zeros((paths.shape[1], *shape), int)
    for number, middles in enumerate(paths.swapaxes(0, 1)):
        frame = ground[:, pan * number :][:, : shape[1]] + random.normal(0, 2, (*shape, 3))
        for which, (x, y) in enumerate(middles):
            across, down = (columns - x) / 24, (rows - y) / 32
            inside = across**2 + down**2 < 0.25
            cells = ((np.array([down, across])[:, inside] + 0.5) * 32).astype(int)
            frame[inside] = coat[*cells] + (tints[which] if tints else (210, 70, 60))
            labels[number][inside] = which + 1
        frames.append(frame.clip(0, 255).astype(np.uint8))
    return frames, np.dstack([paths - (12, 16), np.broadcast_to((24, 32), paths.shape)]), labels


def line(start, stop, n_frames=60):
    return np.linspace(start, stop, n_frames)
