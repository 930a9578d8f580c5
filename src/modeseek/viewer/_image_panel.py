"""The controls and the stage for an image or a volume."""

from functools import partial
from typing import Any, get_args

import numpy as np
from nicegui import ui

import modeseek as ms
from modeseek._core.arrays import Array
from modeseek._core.options import PixelMethod
from modeseek.viewer._canvas import Box, Canvas, find_window, outline
from modeseek.viewer._controls import Controls, span_around
from modeseek.viewer._image_views import GROUND, OBJECT, Crop, ImageViews, Settings, View
from modeseek.viewer._pictures import to_address, to_jpeg
from modeseek.viewer._recipe import Offer
from modeseek.viewer._shell import Shell
from modeseek.viewer._strokes import Stroke

_RADII = "spatial_radius", "range_radius"
_FOR_REGIONS = *_RADII, "pyramid", "min_size", "detail", "subject", "size", "features"
# Each tab's title and controls.
_TABS = {
    "filtered": ("Filtered", (*_RADII, "pyramid")),
    "regions": ("Regions", _FOR_REGIONS),
    "boundaries": ("Boundaries", _FOR_REGIONS),
    "objects": ("Objects", ("objects", "min_size")),
    "classes": ("Classes", ("method", "classes", "correct_bias")),
    "painted": ("Paint", ("size", "class")),
    "edges": ("Edges", _RADII),
    "cutout": ("Cut-out", ("tool", "transparent", "features")),
}
_FLAT_ONLY = "painted", "edges", "cutout", "pyramid", "features"
_SCRIBBLE_COLOURS = {OBJECT: "#22c55e", GROUND: "#ef4444"}
_BRUSH = 80  # widths across the window
_MAX_CLASSES = 12  # that can be painted


class ImagePanel:
    """Any change of a control draws the chosen view again."""

    def __init__(self, shell: Shell, values: Settings, views: ImageViews) -> None:
        self._shell, self._values, self._views = shell, values, views
        defaults = {
            "tab": "regions",
            "box": None,
            "scribbles": (),
            "examples": (),
            "history": (),
            "split": 30,
        }
        values.update(defaults | values)
        self._controls = Controls(values, self.refresh)
        self._latest: tuple[View, Crop] | None = None
        self._pointed = -1
        with shell.stage:
            self._build_stage()
        with shell.controls:
            self._build_controls()

    async def refresh(self) -> None:
        self._show_controls()
        await self._shell.run(partial(self._render, dict(self._values)), self._show)

    def _build_stage(self) -> None:
        self._tabs: Any = ui.tabs().props("dense no-caps")
        with self._tabs:
            for name, (title, _) in _TABS.items():
                if not (self._views.is_volume and name in _FLAT_ONLY):
                    ui.tab(name, title)
        self._tabs.value = self._values["tab"]
        self._tabs.on_value_change(lambda event: self._controls.set("tab", event.value))
        with ui.element().classes("pictures"):
            self._canvas = Canvas(
                self._values,
                on_view=self.refresh,
                on_box=self._cut_out,
                on_stroke=self._paint,
                on_point=self._describe,
                on_split=self._split,
            )
            self._plot = ui.element("img").classes("plot").props('alt="The classes\' histogram"')
        with ui.row().classes("items-center no-wrap gap-0"):
            self._canvas.add_buttons()
            self._hint = ui.label().classes("hint grow")

    def _build_controls(self) -> None:
        views, make = self._views, self._controls
        make.slider(
            "spatial_radius",
            "Spatial radius",
            (1, 10 if views.is_volume else 30, 0.5),
            3 if views.is_volume else 7,
        )
        make.slider(
            "range_radius", "Range radius", span_around(views.range_radius, 5), views.range_radius
        )
        make.slider("pyramid", "Pyramid level", (0, 4, 1), 0)
        make.slider("min_size", "Minimum size", (1, 1000, 1), 20)
        make.slider("detail", "Level of detail", (0, 1, 0.01), 0.5)
        make.select("subject", "Subject", {None: "auto", "photo": "photo", "scene": "scene"})
        make.text("size", "Size of a scene's regions", "500, 2ha or 40um2")
        make.select("objects", "Objects are", {None: "auto", "bright": "bright", "dark": "dark"})
        make.select("method", "Method", get_args(PixelMethod), "bspline")
        make.slider("classes", "Classes", (2, 12, 1), 2)
        make.switch("correct_bias", "Correct uneven light")
        make.select("class", "Class to paint", range(1, _MAX_CLASSES + 1), 1)
        make.select(
            "tool", "Draw", {0: "a box", OBJECT: "on the object", GROUND: "on the ground"}, 0
        )
        make.switch("transparent", "Transparent picture")
        make.switch("features", "DINOv2 features")
        make.text("bands", "Bands", "4,3,2")
        make.slider("page", "Page", (0, max(views.n_pages - 1, 1), 1), 0)
        make.select(
            "axis", "Slice across", {0: "the first axis", 1: "the second", 2: "the third"}, 0
        )
        make.slider("slice", "Slice", (0, len(views.bands) - 1, 1), 0)
        self._undo = ui.button("Undo", icon="undo", on_click=self._take_back).props(
            "flat dense no-caps"
        )
        ui.label("Before | after")
        self._line = ui.slider(
            min=0,
            max=100,
            value=self._values["split"],
            on_change=lambda event: self._split(event.value),
        )
        self._line.props('dense aria-label="Before and after"')

    def _show_controls(self) -> None:
        views, tab = self._views, self._values["tab"]
        names = {*_TABS[tab][1], *["bands"] * (views.n_bands > 1), *["page"] * (views.n_pages > 1)}
        if views.is_volume:
            names = names - {*_FLAT_ONLY} | {"axis", "slice"}
        self._controls.show(
            *names - ({"pyramid"} if tab == "filtered" and not views.has_pyramid else set())
        )
        is_brush = tab == "painted" or (tab == "cutout" and self._values["tool"])
        self._canvas.element.props(f"data-tool={'brush' if is_brush else 'box'}")
        self._undo.visible, self._undo.enabled = (
            tab in ("painted", "cutout"),
            bool(self._values["history"]),
        )
        self._split(self._values["split"])

    def _render(self, settings: Settings) -> tuple[View, Crop, list[str]]:
        views = self._views
        view, shape = views.view(settings["tab"], settings), list(views.bands.shape[:-1])
        axis, n_slices = (
            (settings["axis"], shape.pop(settings["axis"])) if views.is_volume else (None, 1)
        )
        place = (
            n_slices // 2
            if settings["slice"] is None
            else min(max(settings["slice"], 0), n_slices - 1)
        )
        crop = Crop(find_window(settings, shape), axis, place)
        addresses = [
            to_address(to_jpeg(picture)) for picture in (view.draw(crop), crop(views.shown))
        ]
        return view, crop, [*addresses, to_address(view.figure, "png") if view.figure else ""]

    def _show(self, rendered: tuple[View, Crop, list[str]]) -> Offer:
        view, crop, (after, before, plot) = rendered
        views, canvas, hints = self._views, self._canvas, []
        self._latest, self._pointed = (view, crop), -1
        steps = np.array(views.image.steps or np.ones(views.bands.ndim - 1))
        steps = steps if crop.axis is None else np.delete(steps, crop.axis)
        canvas.fit(crop.take_plane(views.shown).shape, steps[1] / steps[0], 58)
        canvas.image.props["src"], canvas.before.props["src"], self._plot.props["src"] = (
            after,
            before,
            plot,
        )
        canvas.mark(self._list_marks())
        self._plot.visible = bool(plot)
        if crop.axis is not None:
            last = views.bands.shape[crop.axis] - 1
            self._controls["slice"].rest_at(crop.slice)
            self._controls["slice"].limit_to((0, last, 1))
            hints.append(f"Slice {crop.slice} of 0 to {last}.")
        hints += ["Point at a region for its statistics."] * (view.labels is not None)
        hints += ["Drag a box round an object to cut it out."] * (
            not views.is_volume and self._values["tab"] != "painted"
        )
        self._hint.text = " ".join([*hints, "Scroll to zoom; drag with Shift to pan."])
        if view.figure and view.labels is not None:
            self._controls["classes"].rest_at(int(view.labels.max()))
        return view.offer

    def _list_marks(self) -> list[str]:
        values = self._values
        if values["tab"] == "painted":
            colours = ms.draw.class_colors(np.arange(_MAX_CLASSES + 1)[None])[0]
            return [
                stroke.to_svg(f"#{colours[stroke.value].tobytes().hex()}")
                for stroke in values["examples"]
            ]
        if values["tab"] != "cutout":
            return []
        marks = [stroke.to_svg(_SCRIBBLE_COLOURS[stroke.value]) for stroke in values["scribbles"]]
        return marks + ([outline(values["box"], "#ffe119")] if values["box"] else [])

    def _split(self, percent: Any) -> None:
        self._values["split"] = self._line.value = percent
        is_drawn_on = self._values["tab"] in ("painted", "cutout")
        self._canvas.element.style(f"--split: {-10 if is_drawn_on else percent}%")

    def _describe(self, x: int, y: int) -> None:
        if self._latest and (labels := self._latest[0].labels) is not None:
            label = int(self._latest[1].take_plane(labels)[y, x])
            if label != self._pointed:
                self._pointed, self._hint.text = (
                    label,
                    self._views.describe(labels, label) if label else "No label",
                )

    async def _cut_out(self, box: Box) -> None:
        if not self._views.is_volume:
            self._values["tab"] = self._tabs.value = "cutout"
            await self._change("box", box)

    async def _paint(self, points: Array) -> None:
        name, value = (
            ("examples", self._values["class"])
            if self._values["tab"] == "painted"
            else ("scribbles", self._values["tool"])
        )
        stroke = Stroke(
            value,
            max(max(self._canvas.window[2:]) // _BRUSH, 1),
            tuple(map(tuple, points.tolist())),
        )
        await self._change(name, (*self._values[name], stroke))

    async def _change(self, name: str, value: object) -> None:
        self._values["history"] += ((name, self._values[name]),)
        self._values[name] = value
        await self.refresh()

    async def _take_back(self) -> None:
        if history := self._values["history"]:
            self._values.update([history[-1]], history=history[:-1])
            await self.refresh()
