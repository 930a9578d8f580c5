"""What every kind of file's panel is given: places on the page, and a thread to work on."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from nicegui import ui

import modeseek as ms
from modeseek.viewer._recipe import Recipe

Result = TypeVar("Result")


class StaleError(Exception):
    """Something newer has been asked for."""


class Shell:
    """A column of controls, a stage, and the recipe and download below it."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._turn = scratch, asyncio.Lock()
        self._n_asked = self._n_working = self._n_busy = 0
        self._saving: tuple[str, Callable[[Path], object]] | None = None
        with ui.element().classes("workspace"):
            self.controls = ui.card().props("flat bordered").classes("controls")
            with ui.column().classes("w-full min-w-0 gap-3"):
                self._error = ui.label().classes("error").props("role=alert")
                with ui.card().props("flat bordered").classes("w-full items-stretch relative"):
                    self._busy = ui.linear_progress(show_value=False, size="3px").classes("busy")
                    self._busy.props("indeterminate").set_visibility(False)
                    self.stage = ui.column().classes("w-full items-stretch gap-2")
                with ui.card().props("flat bordered").classes("w-full items-stretch gap-2"):
                    with ui.row().classes("items-center justify-between"):
                        self.status = ui.label().classes("status")
                        self._button = ui.button(
                            "Download", icon="download", on_click=self._download
                        )
                        self._button.props("unelevated no-caps").disable()
                    self._command = ui.label().classes("code command")
                    self._python = ui.label().classes("code python")
        ui.context.client.on_delete(self.cancel)

    async def run(self, work: Callable[[], Result], show: Callable[[Result], object]) -> None:
        """Work on a thread and show the result, unless something newer is asked for meanwhile."""
        self.cancel()
        number = self._n_asked

        def watched() -> Result:
            self._n_working = number
            self.check()
            with ms.report_progress(self.check):
                return work()

        await self.attempt(watched, show)

    def check(self, _share: float = 0) -> None:
        """For a long loop in the work: end it if it is stale."""
        if self._n_working != self._n_asked:
            raise StaleError

    def cancel(self) -> None:
        self._n_asked += 1

    def offer(self, status: str, recipe: Recipe, name: str, save: Callable[[Path], object]) -> None:
        """Show how the result on the stage is made, and let it be downloaded as `name`."""
        self.status.text, self._saving = status, (name, save)
        self._command.text, self._python.text = (
            recipe.command,
            f"import modeseek as ms\n{recipe.python}",
        )
        self._button.enable()

    def complain(self, message: str) -> None:
        self._error.text = message

    def withdraw(self, status: str) -> None:
        """Say that there is no result."""
        self.status.text, self._saving, self._command.text, self._python.text = status, None, "", ""
        self._button.disable()

    def read_back(self, name: str, save: Callable[[Path], object]) -> bytes:
        """The file that `save` writes."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            save(Path(folder, name))
            return Path(folder, name).read_bytes()

    async def _download(self) -> None:
        if saving := self._saving:
            await self.attempt(
                lambda: self.read_back(*saving), lambda data: ui.download.content(data, saving[0])
            )

    async def attempt(self, work: Callable[[], Any], show: Callable[[Any], object]) -> None:
        """Like `run`, but a later change of a control does not cancel it."""
        self._n_busy += 1
        self._busy.visible = True
        try:
            async with self._turn:
                result = await asyncio.to_thread(work)
            if not self.stage.is_deleted:
                self.complain("")
                show(result)
        except StaleError:
            pass
        except (ValueError, OSError, ImportError, MemoryError) as error:
            self.complain(str(error) or "There is not enough memory.")
        finally:
            self._n_busy -= 1
            self._busy.visible = self._n_busy > 0
