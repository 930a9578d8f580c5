"""What every kind of file's panel is given: places on the page, and a thread to work on."""

import asyncio
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from nicegui import ui

import modeseek as ms
from modeseek.viewer._recipe import Offer

Result = TypeVar("Result")

USER_ERRORS = (ValueError, OSError, ImportError, MemoryError)


class StaleError(Exception):
    """Something newer has been asked for."""


class Shell:
    """A column of controls, a stage, and the downloads and recipe of what the stage shows."""

    def __init__(self, scratch: Path, turn: asyncio.Lock) -> None:
        """`turn` is the file's, so that after a reload the old page's work ends first."""
        self._scratch, self._turn = scratch, turn
        self._n_asked = self._n_working = self._n_busy = 0
        self._offer, self._is_idle = Offer(""), asyncio.Event()
        self._is_idle.set()
        self._error = ui.label().classes("error").props("role=alert")
        with ui.element().classes("workspace"):
            self.controls = ui.card().props("flat bordered").classes("controls")
            with ui.column().classes("w-full min-w-0 gap-2"):
                with ui.card().props("flat bordered").classes("w-full items-stretch relative p-2"):
                    self._busy = ui.linear_progress(show_value=False, size="3px").classes("busy")
                    self._busy.props("indeterminate").set_visibility(False)
                    self.stage = ui.column().classes("w-full items-stretch gap-1")
                with ui.card().props("flat bordered").classes("w-full items-stretch gap-2 p-2"):
                    with ui.row().classes("items-center gap-2"):
                        self.status = ui.label().classes("status grow")
                        self._others = ui.row().classes("gap-2")
                        self._button = ui.button(
                            "Download", icon="download", on_click=lambda: self._download(None)
                        )
                        self._button.props("unelevated no-caps").disable()
                    self._notice = ui.label().classes("notice")
                    self._command = ui.label().classes("code command")
                    self._python = ui.label().classes("code python")
        ui.context.client.on_delete(self.cancel)

    async def run(self, work: Callable[[], Result], show: Callable[[Result], Offer]) -> None:
        """Work on a thread and show the result, unless something newer is asked for meanwhile.

        Nothing but this makes an offer, and a failure withdraws the last one.
        """
        self.cancel()
        number = self._n_asked
        self.complain("")

        def watched() -> tuple[Result, list[str]]:
            self._n_working = number
            self.check()
            with (
                ms.report_progress(self.check),
                warnings.catch_warnings(
                    record=True, action="always", category=UserWarning
                ) as caught,
            ):
                return work(), [str(warning.message) for warning in caught]

        self.count_busy(1)
        try:
            async with self._turn:
                result, notices = await asyncio.to_thread(watched)
            if number == self._n_asked and not self.stage.is_deleted:
                self._present(show(result), notices)
        except StaleError:
            pass
        except USER_ERRORS as error:
            if number == self._n_asked:
                self._present(Offer("No result"), [])
                self.complain(str(error) or "There is not enough memory.")
        finally:
            self.count_busy(-1)

    def check(self, _share: float = 0) -> None:
        """For a long loop in the work: end it if it is stale."""
        if self._n_working != self._n_asked:
            raise StaleError

    def cancel(self) -> None:
        self._n_asked += 1

    def complain(self, message: str) -> None:
        self._error.text = message

    def count_busy(self, change: int) -> None:
        """Show a bar, and hold back downloads, while any work is under way."""
        self._n_busy += change
        self._busy.visible = self._n_busy > 0
        self._is_idle.clear() if self._n_busy else self._is_idle.set()

    def read_back(self, name: str, save: Callable[[Path], object]) -> bytes:
        """The file that `save` writes."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            save(Path(folder, name))
            return Path(folder, name).read_bytes()

    def _present(self, offer: Offer, notices: list[str]) -> None:
        if list(offer.files)[1:] != list(self._offer.files)[1:]:
            with self._others.clear():
                for name in list(offer.files)[1:]:
                    ui.button(name, icon="save_alt", on_click=partial(self._download, name)).props(
                        "flat dense no-caps"
                    )
        self._offer, self.status.text, self._command.text = offer, offer.status, offer.command
        self._python.text = offer.python and f"import modeseek as ms\n{offer.python}"
        self._notice.text = "\n".join(dict.fromkeys(notices))
        self._button.enabled = bool(offer.files)

    async def _download(self, name: str | None) -> None:
        while self._n_busy:
            await self._is_idle.wait()
        name = name or next(iter(self._offer.files), "")
        if save := self._offer.files.get(name):
            try:
                contents = await asyncio.to_thread(self.read_back, name, save)
            except USER_ERRORS as error:
                self.complain(str(error))
            else:
                with self.stage:
                    ui.download.content(contents, name)
