"""Slow, obvious references. Nothing here imports modeseek."""

import numpy as np
from scipy import ndimage


def mean_shift_filter(image, spatial_radius, range_radius, *, kernel, max_iter, mask, spacing):
    """`image` has a last axis of bands."""
    places = np.argwhere(mask) * np.array(spacing) / spatial_radius
    values = image[mask] / range_radius
    modes = []
    for place, value in zip(places, values, strict=True):
        for _ in range(max_iter):
            near, alike = ((places - place) ** 2).sum(1), ((values - value) ** 2).sum(1)
            if kernel == "flat":
                weights = (near < 1) & (alike < 1)
            else:
                weights = np.exp(-(near + alike) / 2) * (near < 3**2) * (alike < 5**2)
            if not weights.any():
                break
            old_place, old_value = place, value
            place, value = (np.average(x, axis=0, weights=weights) for x in (places, values))
            if ((place - old_place) ** 2).sum() + ((value - old_value) ** 2).sum() <= 0.01**2:
                break
        modes.append(value * range_radius)
    filtered = image.astype(float)
    filtered[mask] = np.reshape(modes, values.shape)
    return filtered


def touching_pairs(labels):
    pairs = set()
    for axis in range(labels.ndim):
        along = np.moveaxis(labels, axis, 0)
        pairs |= set(zip(along[:-1].ravel().tolist(), along[1:].ravel().tolist(), strict=True))
    return {(min(a, b), max(a, b)) for a, b in pairs if a != b and a and b}


def simplify(labels, values, fuse_within, min_size):
    """Comaniciu and Meer's fusion and pruning. `values` has a last axis of bands."""

    def gaps():
        means = {name: values[labels == name].mean(axis=0) for name in np.unique(labels)}
        return {(a, b): np.linalg.norm(means[a] - means[b]) for a, b in touching_pairs(labels)}

    def join(pairs):
        names = np.arange(labels.max() + 1)
        for a, b in pairs:
            names[names == names[a]] = names[b]
        return names[labels]

    while close := [pair for pair, gap in gaps().items() if gap < fuse_within]:
        labels = join(close)
    while True:
        edges, sizes = gaps(), np.bincount(labels.ravel())
        small = {name for pair in edges for name in pair if sizes[name] < min_size}
        if not small:
            return labels
        labels = join(min((p for p in edges if name in p), key=edges.get) for name in small)


def same_partition(a, b):
    pairs = set(zip(np.ravel(a).tolist(), np.ravel(b).tolist(), strict=True))
    return len(pairs) == len(np.unique(a)) == len(np.unique(b))


def assert_regions_are_sound(labels, mask, min_size):
    """Numbered from 1 in raster order, connected, and not small unless alone."""
    assert ((labels > 0) == mask).all()
    names, firsts = np.unique(labels[mask], return_index=True)
    assert names.tolist() == list(range(1, len(names) + 1))
    assert (np.diff(firsts) > 0).all()
    for name, box in enumerate(ndimage.find_objects(labels), 1):
        assert ndimage.label(labels[box] == name)[1] == 1
    sizes = np.bincount(labels.ravel())
    assert all(sizes[name] >= min_size for pair in touching_pairs(labels) for name in pair)


WEIGHTS = {
    "flat": lambda t: t <= 1,
    "epanechnikov": lambda t: np.maximum(1 - t, 0),
    "biweight": lambda t: np.maximum(1 - t, 0) ** 2,
    "gaussian": lambda t: np.exp(-t / 2),
}


def shift_point(start, points, weights, bandwidths, kernel):
    """One mean shift step; `bandwidths` may differ from point to point."""
    t = ((points - start) ** 2).sum(axis=1) / bandwidths**2
    pulls = weights * WEIGHTS[kernel](t) / bandwidths ** (points.shape[1] + 2.0)
    return np.average(points, axis=0, weights=pulls)


def climb_point(start, points, weights, bandwidth, kernel, bandwidths=None):
    while True:
        end = shift_point(
            start, points, weights, bandwidth if bandwidths is None else bandwidths, kernel
        )
        if np.linalg.norm(end - start) <= 1e-3 * bandwidth:
            return end
        start = end


def kernel_track(first, second, box, *, gaussian, tolerance):
    """One frame of Comaniciu, Ramesh and Meer's tracker: the middle, and the likeness there."""
    x, y, width, height = box
    places = np.stack(np.meshgrid(*map(np.arange, first.shape[1::-1])), -1).reshape(-1, 2) + 0.5

    def look(frame, middle):
        bins = (frame.reshape(-1, 3) // 16).astype(int) @ [256, 16, 1]
        t = (((places - middle) / (width / 2 + 0.5, height / 2 + 0.5)) ** 2).sum(axis=1)
        slope = (np.exp(-2 * t) if gaussian else 1) * (t < 1)
        shares = np.bincount(bins, slope if gaussian else slope * (1 - t), 4096)
        return shares / shares.sum(), bins, slope

    middle = np.array([x + width / 2, y + height / 2])
    target = look(first, middle)[0]

    def likeness(middle):
        return np.sqrt(target * look(second, middle)[0]).sum()

    for _ in range(20):
        shares, bins, slope = look(second, middle)
        weights = slope * np.sqrt(target / np.maximum(shares, 1e-300))[bins]
        step = weights @ places / weights.sum() - middle
        for _ in range(4):
            if np.hypot(*step) >= tolerance and likeness(middle + step) < likeness(middle):
                step /= 2
        middle = middle + step
        if np.hypot(*step) < tolerance:
            break
    return middle, likeness(middle)


def gradient_cells(patch):
    """Sixteen signed and eight unsigned directions in each 4 x 4 cell, normalised by blocks."""
    dx, dy = patch[1:-1, 2:] - patch[1:-1, :-2], patch[2:, 1:-1] - patch[:-2, 1:-1]
    apart = np.arctan2(dy, dx) - np.arange(16)[:, None, None] * np.pi / 8
    votes = np.hypot(dx, dy) * np.maximum(np.cos(apart) - np.cos(np.pi / 8), 0)
    down, across = (
        np.maximum(1 - abs((np.arange(n) + 0.5) / 4 - np.arange(n // 4 + 1)[:, None]), 0)
        for n in dx.shape
    )
    signed = down @ votes @ across.T
    cells = np.concatenate([signed, signed[:8] + signed[8:]])
    energy = np.pad((cells[16:] ** 2).sum(axis=0), 1, "edge")
    norms = np.sqrt(energy[1:, 1:] + energy[1:, :-1] + energy[:-1, 1:] + energy[:-1, :-1] + 1e-5)
    blocks = norms[1:, 1:], norms[1:, :-1], norms[:-1, 1:], norms[:-1, :-1]
    return sum(np.minimum(cells / norm, 0.2) for norm in blocks)


def fuzzy_c_means(points, weights, centres, fuzziness, n_steps, bandwidth=None):
    """The centres after so many steps, and the memberships there."""
    for step in range(n_steps + 1):
        distances, likeness = ((points[:, None] - centres) ** 2).sum(axis=2), 1
        if bandwidth:
            likeness = np.exp(-distances / (2 * bandwidth**2))
            distances = 2 * (1 - likeness)
        shares = distances ** (-1 / (fuzziness - 1))
        shares /= shares.sum(axis=1, keepdims=True)
        if step == n_steps:
            return centres, shares
        pulls = weights[:, None] * shares**fuzziness * likeness
        centres = pulls.T @ points / pulls.sum(axis=0)[:, None]
    return None


def feature_space_step(kernel, shares, fuzziness):
    """The next memberships of fuzzy c-means in a kernel's feature space."""
    mixes = shares**fuzziness / (shares**fuzziness).sum(axis=0)
    distances = (
        kernel.diagonal()[:, None] - 2 * kernel @ mixes + (mixes.T @ kernel @ mixes).diagonal()
    )
    shares = distances ** (-1 / (fuzziness - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def propagate_beliefs(evidence, valid, affinities, n_sweeps):
    """Parallel belief propagation. `evidence` has a last axis of classes."""
    pixels = set(map(tuple, np.argwhere(valid)))
    links = [
        (pixel, other, axis)
        for pixel in pixels
        for axis, step in enumerate(np.eye(3, dtype=int))
        for other in (tuple(pixel + step), tuple(pixel - step))
        if other in pixels
    ]
    messages, beliefs = {(a, b): 1 for a, b, _ in links}, evidence
    for _ in range(n_sweeps):
        cavities = {(a, b): beliefs[a] / messages[b, a] for a, b, _ in links}
        messages = {
            (a, b): affinities[axis] @ cavities[a, b] / cavities[a, b].sum() for a, b, axis in links
        }
        beliefs = evidence.copy()
        for (_, pixel), message in messages.items():
            beliefs[pixel] *= message
    return beliefs / beliefs.sum(axis=-1, keepdims=True) * valid[..., None]
