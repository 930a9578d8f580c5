"""Controls whose values live in a dict that outlasts the page."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nicegui import ui


class Controls:
    """Makes named controls. A value of None leaves the choice to the library."""

    def __init__(self, values: dict[str, Any], on_change: Callable[[], Any]) -> None:
        self.values, self._on_change = values, on_change
        self._elements: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        return self._elements[name]

    def slider(
        self, name: str, title: str, limits: tuple[float, float, float], start: float
    ) -> None:
        """With a box in which any value can be typed."""
        self._elements[name] = Slider(
            title,
            limits,
            start,
            self.values.setdefault(name, None),
            lambda value: self.set(name, value),
        )

    def select(
        self,
        name: str,
        title: str,
        options: Sequence[Any] | Mapping[Any, str],
        default: Any = None,
        **more: Any,
    ) -> None:
        choices = dict(options) if isinstance(options, Mapping) else list(options)
        select = ui.select(
            choices, label=title, value=self.values.setdefault(name, default), **more
        )
        self._elements[name] = select.props("dense options-dense").on_value_change(
            lambda event: self.set(name, event.value)
        )

    def switch(self, name: str, title: str) -> None:
        switch = ui.switch(title, value=self.values.setdefault(name, False)).props("dense")
        self._elements[name] = switch.on_value_change(lambda event: self.set(name, event.value))

    def text(self, name: str, title: str, hint: str) -> None:
        box = ui.input(title, placeholder=hint, value=self.values.setdefault(name, None) or "")
        self._elements[name] = box.props("dense debounce=500").on_value_change(
            lambda event: self.set(name, (event.value or "").strip() or None)
        )

    def set(self, name: str, value: Any) -> Any:
        if value == self.values.get(name):
            return None
        self.values[name] = value
        return self._on_change()

    def show(self, *names: str) -> None:
        """These, and no others."""
        for name, element in self._elements.items():
            element.visible = name in names


class Slider(ui.column):
    """It says "auto" until it is moved or a value is typed."""

    def __init__(
        self,
        title: str,
        limits: tuple[float, float, float],
        start: float,
        value: float | None,
        on_change: Callable[[Any], Any],
    ) -> None:
        super().__init__()
        self._on_change, self._start, self._value = on_change, start, value
        self._is_whole = all(isinstance(limit, int) for limit in limits)
        with self.classes("w-full gap-0"):
            with ui.row().classes("w-full items-center no-wrap gap-1 h-6"):
                ui.label(title).classes("grow")
                self._reset = ui.button(icon="restart_alt", on_click=lambda: self._set(None))
                self._reset.props(f'flat dense round size=xs aria-label="Reset {title}"')
                self._typed = ui.number(placeholder="auto", value=value).classes("reading")
                self._typed.props(
                    f'dense borderless debounce=500 step=any aria-label="{title}, typed"'
                )
            low, high, step = limits
            self._slider = ui.slider(
                min=low, max=high, step=step, value=start if value is None else value
            )
            self._slider.props(f'dense aria-label="{title}"').classes("slider")
        self._slider.on("update:model-value", lambda event: self._set(event.args), throttle=0.03)
        self._typed.on_value_change(lambda event: self._set(event.value))
        self._reset.visible = value is not None

    def limit_to(self, limits: tuple[float, float, float]) -> None:
        self._slider.props.update(dict(zip(("min", "max", "step"), limits, strict=True)))

    def rest_at(self, place: float) -> None:
        """Show where the library's choice lies."""
        self._start = place
        self._slider.value = place if self._value is None else self._value

    def _set(self, value: float | None) -> Any:
        value = round(value) if self._is_whole and value is not None else value
        if value == self._value:
            return None
        self._value = self._typed.value = value
        self._reset.visible = value is not None
        self.rest_at(self._start)
        return self._on_change(value)


def span_around(value: float, factor: float) -> tuple[float, float, float]:
    """A slider's limits and round step, from near 0 to `factor` times `value`."""
    step = 10.0 ** math.floor(math.log10(value * factor / 50))
    return step, step * math.ceil(value * factor / step), step
