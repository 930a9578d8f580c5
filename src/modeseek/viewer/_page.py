"""The page: opening a file, giving it the panel for its kind, and keeping both through a reload."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

from nicegui import events, ui
from PIL import Image

import modeseek as ms
from modeseek.io.files import is_dicom, list_dicom, suffix_of
from modeseek.viewer._film import Clip
from modeseek.viewer._guard import MAX_UPLOAD
from modeseek.viewer._image_panel import ImagePanel
from modeseek.viewer._image_views import ImageViews
from modeseek.viewer._shell import USER_ERRORS, Shell, StaleError
from modeseek.viewer._table_panel import TableFile, TablePanel
from modeseek.viewer._video_panel import VideoPanel

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_MAX_TABS = 8  # whose work is kept
_NAME_TAB = "sessionStorage.modeseek ??= crypto.randomUUID()"
# Files dropped anywhere go to the upload control.
_DROPPING = """
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {{
  event.preventDefault();
  runMethod({id}, "addFiles", [[...event.dataTransfer.files]]);
}});
"""


@dataclass
class Work:
    """A file and all that the user has set for it. It outlasts a page."""

    name: str
    make_panel: Callable[[Shell, dict[str, Any]], Any]
    values: dict[str, Any] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    shell: Shell | None = None  # of the page that last showed it


class Page:
    """One load of a browser tab. `kept` has each tab's work."""

    def __init__(self, path: Path | None, scratch: Path, kept: dict[str, Work]) -> None:
        self._scratch, self._wanted, self._kept, self._tab = scratch, path, kept, ""
        files = resources.files(__package__)
        ui.colors(primary="#0f766e")
        ui.add_css(files.joinpath("page.css").read_text())
        self._upload = ui.upload(
            multiple=True,
            auto_upload=True,
            max_total_size=MAX_UPLOAD - 2**20,
            on_multi_upload=self._receive,
            on_rejected=self._refuse,
        ).style("display: none")
        scripts = _DROPPING.format(id=self._upload.id) + files.joinpath("canvas.js").read_text()
        ui.add_body_html(f"<script>{scripts}</script>")
        with ui.header().classes("items-center no-wrap py-1"):
            ui.label("modeseek").classes("text-lg font-bold")
            self._title = ui.label().classes("title grow truncate opacity-80")
            button = ui.button("Open or drop a file", icon="folder_open").props(
                "flat no-caps color=white"
            )
            button.on("click", js_handler=f'() => runMethod({self._upload.id}, "pickFiles", [])')
        self._body = ui.element().classes("w-full")
        with self._body:
            self._shell = Shell(scratch, asyncio.Lock())
        ui.timer(0, partial(self._start, path), once=True)

    async def _start(self, path: Path | None) -> None:
        self._tab = str(await ui.run_javascript(_NAME_TAB, timeout=30))
        if work := self._kept.get(self._tab):
            await self._present(work)
        else:
            sample = (
                resources.files("skimage.data") / "astronaut.png"
            )  # NASA's, in the public domain
            await self._open(path or Path(str(sample)), str(path or sample))

    async def _receive(self, event: events.MultiUploadEventArguments) -> None:
        """Several files are one scan's slices or one film's frames."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for file in event.files:
            name = Path(file.name.replace("\\", "/")).name
            await file.save(path := folder / (name if name.strip(".") else "upload"))
        self._upload.reset()
        await self._open(*((path, name) if len(event.files) == 1 else (folder, "folder")))

    def _refuse(self) -> None:
        self._upload.reset()
        self._shell.complain(
            f"Dropped files may be {MAX_UPLOAD >> 20} MB. Give larger ones to modeseek view."
        )

    async def _open(self, path: Path, name: str) -> None:
        """Only the file last asked for is shown. One that cannot be read changes nothing."""
        self._wanted, shell = path, self._shell

        def check() -> None:
            if self._wanted is not path:
                raise StaleError

        shell.count_busy(1)
        try:
            make_panel = await asyncio.to_thread(_load, path, name, self._scratch, check)
            check()
        except StaleError:
            return
        except USER_ERRORS as error:
            self._shell.complain(
                str(error).replace(str(path), name) or "There is not enough memory."
            )
            return
        finally:
            shell.count_busy(-1)
        await self._present(Work(name, make_panel))

    async def _present(self, work: Work) -> None:
        for shell in filter(None, (self._shell, work.shell)):
            shell.cancel()
        self._kept.pop(self._tab, None)
        self._kept[self._tab] = work
        for tab in list(self._kept)[:-_MAX_TABS]:
            del self._kept[tab]
        with self._body.clear():
            self._title.text = Path(work.name).name
            self._shell = work.shell = Shell(self._scratch, work.turn)
            panel = work.make_panel(self._shell, work.values)
        await panel.refresh()


def _load(path: Path, name: str, scratch: Path, check: Callable[[], None]) -> Any:
    """Read a file, and give what makes its panel."""
    if suffix_of(path) in _TABLE_SUFFIXES:
        return partial(TablePanel, file=TableFile(path, name))
    if _is_image(path):
        return partial(ImagePanel, views=ImageViews(path, name))
    return partial(VideoPanel, clip=Clip.load(path, name, check), scratch=scratch)


def _is_image(path: Path) -> bool:
    if suffix_of(path) in ms.io.IMAGE_SUFFIXES or (
        list_dicom(path) if path.is_dir() else is_dicom(path)
    ):
        return True
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
        return picture.format != "MPEG"
    return False
