"""Plots of clustered points."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from modeseek._core.arrays import Array
from modeseek._core.docs import documented
from modeseek.draw._display import to_rgb8

_MAX_DOTS = 50_000  # more only cover each other
_MAX_NUMBERED = 40  # centres whose numbers stay legible
_MAX_FRAMES = 40  # of an animation: about five seconds
_NOISE_COLOUR = (0.75, 0.75, 0.75)  # grey, which no cluster has

_PLOTS = """
labels : array of int
    The cluster of each row, from 0, or -1 for noise.
paths : (rows, steps, columns) array
    As `MeanShift.paths` gives them.
names : sequence of str
    Of the columns, for the axes.
"""


@documented(_PLOTS)
def plot_clusters(
    points: ArrayLike,
    labels: ArrayLike,
    centers: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    geographic: bool = False,
) -> Figure:
    """A scatter plot with a colour for each cluster, grey for -1, and the modes marked.

    Parameters
    ----------
    points : (rows, columns) array
        With more than two columns, they are seen on the plane that best separates the clusters.
    centers : (clusters, columns) array
        The mode or mean of each cluster.
    geographic : bool
        The columns are longitude and latitude, to be drawn in a map's proportions.

    Returns
    -------
    matplotlib.figure.Figure
        For `io.write_figure`.
    """
    points, labels = np.asarray(points, float), np.asarray(labels)
    shown = np.random.default_rng(0).permutation(len(points))[:_MAX_DOTS]
    project, titles = _choose_view(points[shown], labels[shown], names)
    figure = Figure(figsize=(7, 6), dpi=130, layout="constrained")
    axes: Any = figure.subplots()
    _scatter(axes, project(points[shown]), labels[shown], titles)
    if geographic:
        axes.set_aspect(1 / max(np.cos(np.radians(np.median(points[shown, 1]))), 0.2))
    modes = project(np.asarray(centers, float))
    is_few = len(modes) <= _MAX_NUMBERED
    axes.scatter(*modes.T, s=170 if is_few else 8, c="white", edgecolors="black", linewidths=0.8)
    for label, place in enumerate(modes if is_few else ()):
        axes.text(*place, str(label), ha="center", va="center_baseline", size=7)
    axes.set_title(f"{len(modes):,} cluster{'s' * (len(modes) != 1)}")
    return figure


@documented(_PLOTS)
def plot_iterations(
    paths: ArrayLike, labels: ArrayLike, *, names: Sequence[str] | None = None
) -> Figure:
    """Up to six panels of where the points are as they climb. `paths` is `MeanShift.paths`.

    Returns
    -------
    matplotlib.figure.Figure
        For `io.write_figure`.
    """
    paths = np.asarray(paths, float)
    project, titles = _choose_view(paths[:, 0], np.asarray(labels), names)
    steps = _spread_steps(paths.shape[1], 6)
    n_rows = 1 + (len(steps) > 3)
    n_columns = -(-len(steps) // n_rows)
    figure = Figure(figsize=(3.8 * n_columns, 3.5 * n_rows), dpi=110, layout="constrained")
    for number, step in enumerate(steps, 1):
        axes = figure.add_subplot(n_rows, n_columns, number)
        _draw_step(axes, project(paths[:, 0]), project(paths[:, step]), np.asarray(labels), titles)
        axes.set_title(f"step {step}")
    return figure


@documented(_PLOTS)
def animate_paths(
    paths: ArrayLike, labels: ArrayLike, *, names: Sequence[str] | None = None
) -> Iterator[Array]:
    """RGB frames of the points climbing, for `io.write_animation`.

    Yields
    ------
    array of uint8
        An RGB picture of each step shown.
    """
    paths = np.asarray(paths, float)
    project, titles = _choose_view(paths[:, 0], np.asarray(labels), names)
    figure = Figure(figsize=(5.6, 5), dpi=100, layout="constrained")
    canvas, axes, starts = FigureCanvasAgg(figure), figure.subplots(), project(paths[:, 0])
    dots = _draw_step(axes, starts, starts, np.asarray(labels), titles)
    for step in _spread_steps(paths.shape[1], _MAX_FRAMES):
        dots.set_offsets(project(paths[:, step]))
        axes.set_title(f"step {step}")
        canvas.draw()
        figure.set_layout_engine("none")
        yield np.array(canvas.buffer_rgba())[..., :3]


@documented(_PLOTS)
def plot_trajectories(
    trajectories: ArrayLike, labels: ArrayLike, *, frame: ArrayLike | None = None
) -> Figure:
    """Each track as a dot where it starts and a trail, in its motion's colour, over any `frame`.

    Parameters
    ----------
    trajectories : (tracks, frames, 2) array
        The x and y of each feature.
    frame : array
        The video's first frame.

    Returns
    -------
    matplotlib.figure.Figure
        For `io.write_figure`.
    """
    tracks, labels = np.asarray(trajectories, float), np.asarray(labels)
    figure = Figure(figsize=(8, 6), dpi=130, layout="constrained")
    axes: Any = figure.subplots()
    if frame is None:
        axes.set(aspect="equal")
        axes.invert_yaxis()
    else:
        axes.imshow(to_rgb8(frame))
    axes.add_collection(
        LineCollection(list(tracks), colors=color_labels(labels), linewidths=0.7, alpha=0.6)
    )
    firsts = tracks[np.arange(len(tracks)), np.isfinite(tracks[..., 0]).argmax(axis=1)]
    for label in np.unique(labels):
        starts, colour = firsts[labels == label], color_labels(label[None])
        name = f"{label}: {len(starts):,} tracks"
        axes.scatter(
            *starts.T, s=20, c=colour, edgecolors="white", linewidths=0.5, zorder=3, label=name
        )
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def color_labels(labels: Array) -> Array:
    """RGB from 0 to 1: strong colours first, and grey only for -1."""
    palette = colormaps["tab20"](np.r_[0:14:2, 16, 18, 1:14:2, 17, 19])[:, :3]
    return np.where(labels[:, None] < 0, _NOISE_COLOUR, palette[labels % len(palette)])


def _spread_steps(n_positions: int, count: int) -> Array:
    """The first and last steps, and between them more of the early ones, when most happens."""
    if n_positions <= count:
        return np.arange(n_positions)
    return np.arange(count) + np.rint(np.linspace(0, 1, count) ** 4 * (n_positions - count)).astype(
        int
    )


def _choose_view(
    points: Array, labels: Array, names: Sequence[str] | None
) -> tuple[Callable[[Array], Array], Sequence[str]]:
    """A map from rows to the plane, and the titles of its axes."""
    n_dims = points.shape[1]
    names = names or [f"column {number + 1}" for number in range(n_dims)]
    if n_dims == 1:  # against the share of points below, which spreads them out
        ordered, shares = np.sort(points[:, 0]), np.linspace(0, 1, len(points))
        return (
            lambda rows: np.column_stack([rows, np.interp(rows[:, 0], ordered, shares)]),
            [names[0], "share of points below"],
        )
    if n_dims == 2:
        return lambda rows: rows, names
    mean = (points / len(points)).sum(axis=0)
    spreads = np.abs(points - mean).mean(axis=0)
    spreads[spreads == 0] = 1
    plane = _find_separating_plane((points - mean) / spreads, labels)
    return lambda rows: (rows - mean) / spreads @ plane, [_describe_axis(a, names) for a in plane.T]


def _find_separating_plane(points: Array, labels: Array) -> Array:
    """Fisher's discriminants. Where the clusters give fewer than two, principal axes follow."""
    labels, identity = np.unique(labels, return_inverse=True)[1], np.eye(points.shape[1])
    means = np.array([np.bincount(labels, column) for column in points.T]) / np.bincount(labels)
    centres, total = means.T[labels], points.T @ points
    between = centres.T @ centres
    # Drawn towards a sphere, since with many columns any grouping at all can be separated.
    ridge = identity * (np.trace(total) / len(total) * (0.05 + 2 * len(total) / len(points)) + 1e-9)
    second, first = eigh(between + 1e-4 * total, total - between + ridge)[1].T[-2:]
    if len(means.T) <= 2:
        rest = identity - np.outer(first, first) / (first @ first)
        second = eigh(rest @ total @ rest)[1][:, -1]
    plane = np.column_stack([first, second])
    return plane / np.take_along_axis(plane, np.abs(plane).argmax(axis=0)[None], 0)


def _describe_axis(weights: Array, names: Sequence[str]) -> str:
    """Such as "income - 0.4 age + ...", by the columns that count most."""
    order = [at for at in np.argsort(-np.abs(weights)) if abs(weights[at]) >= 0.05]
    terms = [
        f" {'+' if weights[at] > 0 else '-'} {abs(weights[at]):.2f} {names[at][:24]}"
        for at in order[1:3]
    ]
    return f"{names[order[0]][:24]}{''.join(terms)}{' + ...' * (len(order) > 3)}  (scaled)"


def _draw_step(
    axes: Any, starts: Array, places: Array, labels: Array, titles: Sequence[str]
) -> Any:
    axes.scatter(*starts.T, s=4, color="0.88", linewidths=0, rasterized=True)
    return _scatter(axes, places, labels, titles)


def _scatter(axes: Any, places: Array, labels: Array, titles: Sequence[str]) -> Any:
    for number, set_label in enumerate((axes.set_xlabel, axes.set_ylabel)):
        font = _find_font(titles[number])
        title = titles[number] if font else f"column {number + 1}"
        set_label(title, parse_math=False, fontproperties=font)
    size = float(np.clip(30_000 / len(places), 2, 24))
    return axes.scatter(*places.T, s=size, c=color_labels(labels), linewidths=0, rasterized=True)


@functools.lru_cache
def _find_font(text: str) -> font_manager.FontProperties | None:
    """The usual font if it can draw `text`, or else any upright one that can."""
    wanted = set(map(ord, "".join(text.split())))
    for font in _list_fonts():
        file = font.get_file() or font_manager.findfont(font)
        if wanted <= font_manager.get_font(file).get_charmap().keys():
            return font
    return None


def _list_fonts() -> Iterator[font_manager.FontProperties]:
    yield font_manager.FontProperties()
    installed = font_manager.fontManager.ttflist
    upright = (font for font in installed if font.style == "normal" and "Last" not in font.name)
    for font in sorted(upright, key=lambda font: font.weight not in (400, "normal")):
        yield font_manager.FontProperties(fname=font.fname)
