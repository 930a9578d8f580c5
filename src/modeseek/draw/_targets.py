"""Targets, their paths and moving objects, drawn on a frame."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from modeseek._core.docs import documented
from modeseek.draw._display import to_rgb8
from modeseek.tracking import TrackState, by_number

_COLOURS = ("#ffe119", "#00e5ff", "#ff4fd8", "#5cff5c", "#ff9a2e", "#b09cff")
_LOST_COLOUR = "#ff3b30"


@documented()
def targets(
    frame: ArrayLike, states: Sequence[TrackState] | Mapping[int, TrackState]
) -> NDArray[np.uint8]:
    """A frame with each target's box, long axis, number and score. A lost one is red.

    Parameters
    ----------
    frame : array
        Grey or RGB, of any depth.
    states : sequence or dict of TrackState
        One for each target, in order or by its number.

    Returns
    -------
    array of uint8
        An RGB picture.
    """
    picture, pen, thickness, font = _prepare(frame)
    for number, state in by_number(states).items():
        x, y, width, height = state.box
        colour = _LOST_COLOUR if state.lost else _COLOURS[(number - 1) % len(_COLOURS)]
        corners = np.rint([x, y, x + width - 1, y + height - 1])
        outer = corners + np.array([-1, -1, 1, 1]) * thickness
        pen.rectangle(outer.tolist(), outline=colour, width=thickness + 1)
        if not state.lost:
            turn = math.radians(state.angle)
            half = min(width, height) / 4 * np.array([math.cos(turn), math.sin(turn)])
            pen.line([*(state.center - half), *(state.center + half)], colour, thickness)
        caption = "lost" if state.lost else f"{state.score:.2f}"
        caption = f"{number}: {caption}" if len(states) > 1 or number != 1 else caption
        place = max(outer[0], 0), max(outer[1] - font.size - 3, 0)
        pen.text(place, caption, colour, font, stroke_width=1, stroke_fill="black")
    return np.array(picture)


@documented()
def paths(frame: ArrayLike, centers: Mapping[int, ArrayLike]) -> NDArray[np.uint8]:
    """A frame with each target's path, and its number where it starts.

    Parameters
    ----------
    frame : array
        Grey or RGB, of any depth.
    centers : dict of int to (frames, 2) array
        Each target's x and y in each frame, and NaN where it was lost.

    Returns
    -------
    array of uint8
        An RGB picture.
    """
    picture, pen, thickness, font = _prepare(frame)
    for number, path in centers.items():
        points, colour = np.reshape(path, (-1, 2)), _COLOURS[(number - 1) % len(_COLOURS)]
        is_seen = np.isfinite(points).all(axis=1)
        for part in np.split(points, np.flatnonzero(np.diff(is_seen)) + 1):
            if len(part) > 1 and np.isfinite(part).all():
                pen.line(part.ravel().tolist(), colour, thickness)
        for start in points[is_seen][:1].tolist():
            pen.text(start, str(number), colour, font, "mm", stroke_width=2, stroke_fill="black")
    return np.array(picture)


@documented()
def objects(frame: ArrayLike, labels: ArrayLike) -> NDArray[np.uint8]:
    """A frame with each moving object tinted in the colour of its number.

    Parameters
    ----------
    frame : array
        Grey or RGB, of any depth.
    labels : array of int
        As `moving_objects` gives them.

    Returns
    -------
    array of uint8
        An RGB picture.
    """
    picture, labels = np.array(_prepare(frame)[0]), np.asarray(labels)
    tints = np.array(list(map(ImageColor.getrgb, _COLOURS)), np.uint8)
    moves = np.unravel_index(np.flatnonzero(labels > 0), labels.shape)  # a mask is far slower
    picture[moves] = picture[moves] // 2 + tints[(labels[moves] - 1) % len(tints)] // 2
    return picture


def _prepare(frame: ArrayLike) -> tuple[Image.Image, ImageDraw.ImageDraw, int, Any]:
    """A picture, a pen on it, and a thickness and font that suit its size."""
    pixels = np.asarray(frame)
    is_shown = pixels.dtype == np.uint8 and pixels.shape[2:] in ((), (3,))
    picture = Image.fromarray(pixels if is_shown else to_rgb8(pixels)).convert("RGB")
    thickness = max(round(min(picture.size) / 270), 1)
    return picture, ImageDraw.Draw(picture), thickness, _load_font(6 + 5 * thickness)


@functools.cache
def _load_font(size: int) -> Any:
    return ImageFont.load_default(size)
