"""A picture to point at, draw on, zoom and pan. `canvas.js` is its other half."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from nicegui import events, ui

from modeseek._core.arrays import Array

Box: TypeAlias = tuple[int, int, int, int]

_LONGEST_SIDE = 1400  # of a picture as sent, in pixels
_LEAST_DRAG = 3  # pixels of the picture as sent
_LEAST_VIEW = 16  # pixels on the long side, when zoomed in
_SKETCH = '<svg viewBox="0 0 1 1" preserveAspectRatio="none"><path/></svg>'


def find_stride(shape: Sequence[int]) -> int:
    """Every how many pixels of an image are enough for the screen."""
    return math.ceil(max(shape[:2]) / _LONGEST_SIDE)


class Window(NamedTuple):
    """The part of an image that is on the screen."""

    left: int
    top: int
    width: int
    height: int

    @property
    def stride(self) -> int:
        return find_stride(self[2:])

    def crop(self, plane: Array) -> Array:
        rows, columns = (
            slice(self.top, self.top + self.height, self.stride),
            slice(self.left, self.left + self.width, self.stride),
        )
        return np.ascontiguousarray(plane[rows, columns])


class Canvas:
    """Reports places in the pixels of the whole image. Its zoom is kept in `values`."""

    def __init__(
        self,
        values: dict[str, Any],
        *,
        on_view: Callable[[], Any],
        on_box: Callable[[Box], Any],
        on_stroke: Callable[[Array], Any] = lambda _: None,
        on_point: Callable[[int, int], Any] = lambda _x, _y: None,
        on_split: Callable[[float], Any] = lambda _: None,
    ) -> None:
        self._values, self._size = values, np.ones(2, int)
        self._on_view, self._on_box, self._on_stroke, self._on_split = (
            on_view,
            on_box,
            on_stroke,
            on_split,
        )
        with ui.element().classes("canvas").props("data-tool=box") as self.element:
            self.image = ui.element("img").props('alt="The result"')
            self.before = ui.element("img").classes("before").props('alt=""')
            self._marks = ui.html(sanitize=False).classes("marks")  # of numbers alone
            ui.html(_SKETCH, sanitize=False).classes("sketch")
        self.element.on("gesture", self._take_gesture, ["detail"])
        self.element.on(
            "zoom", lambda event: self.zoom(**event.args["detail"]), ["detail"], throttle=0.08
        )
        self.element.on(
            "point",
            lambda event: on_point(
                *self._locate(event.args["detail"]).clip(0, self._size - 1).astype(int).tolist()
            ),
            ["detail"],
            throttle=0.05,
        )

    @property
    def window(self) -> Window:
        return find_window(self._values, self._size[::-1].tolist())

    def fit(self, shape: Sequence[int], pixel_aspect: float, height: int) -> None:
        """Take an image's proportions, within a percentage of the screen's height."""
        self._size, aspect = np.array(shape[1::-1]), shape[1] / shape[0] * pixel_aspect
        self.element.style(f"aspect-ratio: {aspect:.5f}; width: min(100%, {height * aspect:.1f}vh)")

    def add_buttons(self) -> None:
        for icon, title, factor in (
            ("zoom_in", "Zoom in", 2),
            ("zoom_out", "Zoom out", 0.5),
            ("fit_screen", "Fit", 0),
        ):
            button = ui.button(icon=icon, on_click=lambda _, factor=factor: self.zoom(factor))
            button.props(f'flat dense size=sm aria-label="{title}" title="{title}"')

    def zoom(self, factor: float, at: Sequence[float] = (0.5, 0.5)) -> Any:
        """Keep the place under the pointer where it is."""
        zoom = float(
            np.clip(self._values.get("zoom", 1) * factor, 1, max(self._size.max() / _LEAST_VIEW, 1))
        )
        middle = self._locate(at) / self._size + (0.5 - np.array(at)) / zoom
        self._values.update(zoom=zoom, middle=middle.tolist())
        return self._on_view()

    def mark(self, shapes: Sequence[str]) -> None:
        """Lay SVG shapes, in the image's pixels, over the picture."""
        view = " ".join(map(str, self.window))
        self._marks.content = (
            f'<svg viewBox="{view}" preserveAspectRatio="none">{"".join(shapes)}</svg>'
        )

    def _locate(self, shares: Any) -> Array:
        window = self.window
        return window[:2] + np.array(shares, float) * window[2:]

    def _take_gesture(self, event: events.GenericEventArguments) -> Any:
        kind, shares = event.args["detail"]["kind"], event.args["detail"]["points"]
        points = self._locate(shares)
        if kind == "split":
            return self._on_split(round(100 * min(max(shares[-1][0], 0), 1)))
        if kind == "pan":
            self._values["middle"] = (
                (self._locate((0.5, 0.5)) + points[0] - points[-1]) / self._size
            ).tolist()
            return self._on_view()
        if kind == "brush":
            return self._on_stroke(points)
        (left, top), (right, bottom) = (
            np.sort(points[[0, -1]].round().clip(0, self._size), axis=0).astype(int).tolist()
        )
        is_meant = min(right - left, bottom - top) >= _LEAST_DRAG * self.window.stride
        return self._on_box((left, top, right - left, bottom - top)) if is_meant else None


def find_window(values: dict[str, Any], shape: Sequence[int]) -> Window:
    """What the zoom in `values` shows of an image."""
    size = np.array(shape[1::-1])
    sides = np.ceil(size / values.get("zoom", 1))
    corner = (
        (np.multiply(values.get("middle", (0.5, 0.5)), size) - sides / 2)
        .round()
        .clip(0, size - sides)
    )
    return Window(*np.r_[corner, sides].astype(int).tolist())


def outline(box: Sequence[float], colour: str) -> str:
    """SVG for a box."""
    return (
        '<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" '.format(*box)
        + f'stroke="{colour}"/>'
    )
