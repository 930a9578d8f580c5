"""The controls and the stage for a video."""

import io
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from nicegui import events, ui
from PIL import Image

import modeseek as ms
from modeseek._core.options import TrackMethod
from modeseek.io import Start
from modeseek.viewer._canvas import Box, Canvas, Window, find_stride, outline
from modeseek.viewer._controls import Controls
from modeseek.viewer._film import Clip, Request, Run
from modeseek.viewer._pictures import to_address, to_jpeg
from modeseek.viewer._recipe import Offer
from modeseek.viewer._shell import Shell

_MODES = {
    "boxes": "the boxes that I draw",
    "moving": "all that moves, as targets",
    "masks": "all that moves, as masks",
}
_CURVE_POINTS = 1000  # about one for each pixel of the screen
_QUICKEST = 1 / 30  # seconds between pictures sent
_MAX_TARGETS = 30  # that can be drawn


class VideoPanel:
    """A box starts or corrects the chosen target at its frame. All boxes are kept until undone."""

    def __init__(self, shell: Shell, values: dict[str, Any], clip: Clip, scratch: Path) -> None:
        self._shell, self._values, self._clip, self._scratch = shell, values, clip, scratch
        values.update({"starts": (), "history": (), "frame": 0, "run": None} | values)
        self._controls = make = Controls(values, self.refresh)
        self._earlier: dict[int, Any] = {}  # rows of the run before, shown until they are redone
        self._running: list[Run] = []
        self._is_playing = self._is_following = False
        with shell.controls:
            make.select("mode", "Follow", _MODES, "boxes")
            make.select("target", "Target that I draw", range(1, _MAX_TARGETS + 1), 1)
            make.select("method", "Method", get_args(TrackMethod), "fused")
            make.switch("likely", "Likelihood map")
            self._undo = ui.button("Undo", icon="undo", on_click=self._take_back).props(
                "flat dense no-caps"
            )
            self._stop = ui.button(
                "Cancel", icon="stop", on_click=lambda: values["run"].is_stopped.set()
            ).props("flat dense no-caps")
            ui.label(
                "Drag a box round a target on any frame. If it drifts, draw it again there. "
                "For another, choose its number first."
            ).classes("text-gray-500")
        with shell.stage:
            self._canvas = Canvas(values, on_view=self._draw, on_box=self._add)
            self._canvas.fit(clip.shape, clip.pixel_aspect, 52)
            self._canvas.before.visible = False
            self._frame = ui.slider(
                min=0, max=len(clip.frames) - 1, value=values["frame"], on_change=self._draw
            )
            self._frame.props('dense aria-label="Frame"').on("update:model-value", self._pause)
            self._curve = ui.html(sanitize=False).classes("curve")  # of numbers alone
            with ui.row().classes("items-center no-wrap gap-0"):
                self._play = ui.button(icon="play_arrow", on_click=self._toggle).props(
                    'flat dense aria-label="Play or pause"'
                )
                self._canvas.add_buttons()
                self._hint = ui.label().classes("hint grow")
            ui.keyboard(self._press)
            ui.timer(max(clip.interval, _QUICKEST), self._tick)

    async def refresh(self) -> None:
        values, is_drawn = self._values, self._values["mode"] == "boxes"
        self._controls.show("mode", *("target", "method", "likely") * is_drawn)
        self._undo.visible, self._undo.enabled = is_drawn, bool(values["history"])
        request = Request(values["mode"], values["starts"] * is_drawn, values["method"])
        self._draw()
        if (old := values["run"]) and old.request == request and old in self._running:
            return
        if not (old and old.request == request and old.offer):
            changed = set(request.starts) ^ set(old.request.starts) if old else set()
            first = min((start.frame for start in changed), default=0)
            self._earlier = (
                {n: row for n, row in (self._earlier | dict(old.rows)).items() if n < first}
                if old
                else {}
            )
            values["run"], self._is_following = Run(request), True
        run = values["run"]
        self._running.append(run)
        self._stop.visible = True
        try:
            await self._shell.run(
                partial(run.work, self._clip, self._scratch, self._shell.check), self._show
            )
        finally:
            self._running.remove(run)
            self._stop.visible = bool(self._running)

    def _show(self, offer: Offer) -> Offer:
        self._earlier, self._is_following = {}, False
        self._curve.content = self._draw_curve()
        self._draw()
        return offer

    def _tick(self) -> None:
        run, number = self._values["run"], self._frame.value
        if self._is_playing:
            self._frame.value = min(
                number + max(round(_QUICKEST / max(self._clip.interval, 1e-3)), 1),
                len(self._clip.frames) - 1,
            )
            if self._frame.value == number:
                self._pause()
        elif self._is_following and self._running:
            self._frame.value = max(number, len(run.rows or run.tinted) - 1)

    def _toggle(self) -> None:
        was_playing = self._is_playing
        self._pause()
        if not was_playing:
            self._is_playing, self._play.icon = True, "pause"
            self._frame.value %= len(self._clip.frames) - 1

    def _pause(self) -> None:
        self._is_playing, self._is_following, self._play.icon = False, False, "play_arrow"

    def _press(self, event: events.KeyEventArguments) -> None:
        if event.action.keydown and event.key.space:
            self._toggle()
        elif event.action.keydown and (step := event.key.arrow_right - event.key.arrow_left):
            self._pause()
            self._frame.value = min(max(self._frame.value + step, 0), len(self._clip.frames) - 1)

    def _draw(self) -> None:
        number = self._values["frame"] = self._frame.value
        run = self._values["run"]
        row = (run and run.rows.get(number)) or self._earlier.get(number)
        states = row[1] if row else {}
        self._canvas.image.props["src"] = to_address(
            self._make_picture((run and run.tinted.get(number)) or self._clip.frames[number])
        )
        size, marks = self._canvas.window.height / 28, []
        for target, state in states.items():
            colour, (x, y) = "#ff3b30" if state.lost else "#ffe119", state.box[:2]
            marks += [
                outline(state.box, colour),
                f'<text x="{x:.0f}" y="{y - size / 4:.0f}" font-size="{size:.1f}" '
                f'fill="{colour}">{target}</text>',
            ]
        self._canvas.mark(marks)
        own = states.get(self._values["target"])
        self._hint.text = f"Frame {number}" + (
            f": confidence {own.score:.2f}{', lost' * own.lost}" if own else ""
        )

    def _make_picture(self, packed: bytes) -> bytes:
        own = [start for start in self._values["starts"] if start.target == self._values["target"]]
        is_likely = self._values["likely"] and self._values["mode"] == "boxes" and own
        if not is_likely and self._values.get("zoom", 1) == 1:
            return packed
        picture, stride = _unpack(packed), find_stride(self._clip.shape)
        if is_likely:
            first = _unpack(self._clip.frames[own[0].frame])
            tracker = ms.MeanShiftTracker(
                first, np.divide(own[0].box, stride).tolist(), method=self._values["method"]
            )
            picture = (255 * tracker.back_project(picture)).astype(np.uint8)
        left, top, width, height = (side // stride for side in self._canvas.window)
        return to_jpeg(Window(left, top, max(width, 1), max(height, 1)).crop(picture))

    async def _add(self, box: Box) -> None:
        if self._values["mode"] == "boxes":
            new = Start(self._frame.value, self._values["target"], box)
            self._values["history"] += (self._values["starts"],)
            self._values["starts"] = (
                *(start for start in self._values["starts"] if start[:2] != new[:2]),
                new,
            )
            await self.refresh()

    async def _take_back(self) -> None:
        if history := self._values["history"]:
            self._values.update(starts=history[-1], history=history[:-1])
            await self.refresh()

    def _draw_curve(self) -> str:
        """The chosen target's confidence, under the slider, with lost frames in red."""
        target, rows = self._values["target"], self._values["run"].rows
        shown = [(n, states[target]) for n, (_, states) in rows.items() if target in states][
            :: len(rows) // _CURVE_POINTS + 1
        ]
        points = " ".join(f"{number},{1.05 - state.score:.3f}" for number, state in shown)
        losses = "".join(f"M{number} 0v1.1" for number, state in shown if state.lost)
        stroke = 'fill="none" vector-effect="non-scaling-stroke"'
        return (
            f'<svg viewBox="0 0 {len(self._clip.frames) - 1} 1.1" preserveAspectRatio="none">'
            f'<path d="{losses}" stroke="#fca5a5" stroke-width="4" {stroke}/>'
            f'<polyline points="{points}" stroke="#0f766e" stroke-width="2" {stroke}/></svg>'
        ) * bool(shown)


def _unpack(packed: bytes) -> Any:
    return np.asarray(Image.open(io.BytesIO(packed)))
