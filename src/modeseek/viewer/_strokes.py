"""What a user paints on an image: scribbles on an object or its ground, and examples of classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from modeseek._core.arrays import Array


class Stroke(NamedTuple):
    """In the pixels of the whole image."""

    value: int
    width: int
    points: tuple[tuple[float, float], ...]

    def to_svg(self, colour: str) -> str:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in self.points)
        return f'<polyline points="{points}" stroke="{colour}" stroke-width="{self.width}"/>'


def paint(strokes: Sequence[Stroke], shape: Sequence[int]) -> Array:
    """Each pixel's last value, or 0."""
    picture = Image.new("L", (shape[1], shape[0]))
    pen = ImageDraw.Draw(picture)
    for value, width, points in strokes:
        pen.line(points, value, width, "curve")
        pen.circle(points[0], width / 2, value)
    return np.array(picture)
