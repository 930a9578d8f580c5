"""Outputs appear whole or not at all: each is written beside its place, then renamed."""

import errno
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from modeseek._core.checks import import_extra
from modeseek.io.files._names import is_zarr, list_world_endings

_UNWRITTEN = "cannot be written: "
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SIDECARS = (".aux.xml", ".msk", ".ovr", "-wal", "-shm")  # GDAL's and SQLite's
_SHAPEFILE_EXTRAS = (".prj", ".qix", ".sbn", ".sbx")
_open_folders: set[str] = set()
_moving = threading.RLock()


@contextmanager
def staged(target: Path, *, folder_of: str | None = None) -> Iterator[Path]:
    """A path of the same name as `target`, moved there if the block succeeds.

    With `folder_of`, it is a folder, and replaces one that holds only files of that pattern.
    """
    place = target.resolve()  # a link keeps pointing at the new contents
    try:
        if folder_of and place.exists():
            if not (
                place.is_dir()
                and all(file.is_file() and file.match(folder_of) for file in place.iterdir())
            ):
                raise OSError(errno.EEXIST, "it holds other files; name a new or empty folder")
        elif place.exists() and not (place.is_file() or _is_replaceable_zarr(place)):
            raise OSError(errno.EISDIR, "it is a folder or a device, not a file")
        if place.exists() and not os.access(place, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        folder = tempfile.mkdtemp(prefix=".modeseek-", dir=place.parent)
    except OSError as error:
        reason = "its folder does not exist" if error.errno == errno.ENOENT else error.strerror
        raise OSError(error.errno, f"{_UNWRITTEN}{reason}", str(target)) from None
    _open_folders.add(folder)
    try:
        draft = Path(folder, place.name if folder_of else target.name)
        if folder_of:
            draft.mkdir()
        yield draft
        with _moving:
            if place.exists() and draft.is_dir():
                _swap_in(draft, place)
                return
            if was_there := place.exists():
                shutil.copymode(place, draft)
            draft.replace(place)
            _move_companions(draft, place, was_there=was_there)
    except OSError as error:
        # NumPy tells of a short write with no number.
        is_full = error.errno in _FULL or (error.errno is None and "written" in str(error))
        if not (str(error.filename).startswith(folder) or (is_full and not error.filename)):
            raise
        reason = str(error.strerror or "the disk is full").removeprefix(_UNWRITTEN)
        raise OSError(error.errno, f"{_UNWRITTEN}{reason}", str(target)) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _open_folders.discard(folder)


def _move_companions(draft: Path, place: Path, *, was_there: bool) -> None:
    """Bring along the rest of a Shapefile. What described an old file would misplace the new."""
    stale = [place.name + ending for ending in _SIDECARS]
    kind = place.suffix[1:].lower()
    if was_there and kind in ("png", "jpg", "jpeg", "tif", "tiff", "bmp"):  # its world file
        stale += [place.stem + ending for ending in list_world_endings(place)]
    if kind == "shp":
        stale += [place.stem + ending for ending in _SHAPEFILE_EXTRAS]
    for name in stale:
        place.with_name(name).unlink(missing_ok=True)
    for file in filter(Path.is_file, draft.parent.iterdir()):
        file.replace(place.with_name(place.stem + file.name.removeprefix(draft.stem)))


def _swap_in(draft: Path, place: Path) -> None:
    """A folder cannot be renamed over another."""
    old = place.replace(draft.with_name("replaced"))
    try:
        draft.replace(place)
    except BaseException:
        old.replace(place)
        raise


def _is_replaceable_zarr(folder: Path) -> bool:
    """A group may hold other work, and is replaced only if it is just as we write one."""
    if folder.suffix.lower() != ".zarr" or not is_zarr(folder):
        return False
    if hasattr(node := import_extra("zarr", "dask").open(folder, mode="r"), "dtype"):
        return True
    is_ours = node.attrs.get("ome", {}).get("multiscales", [{}])[0].get("name") == "modeseek"
    return is_ours and {path.name for path in folder.iterdir()} == {"0", "zarr.json"}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder, which `discard_drafts` removes too."""
    with tempfile.TemporaryDirectory(prefix="modeseek-") as folder:
        _open_folders.add(folder)
        try:
            yield Path(folder)
        finally:
            _open_folders.discard(folder)


def discard_drafts() -> None:
    """Delete every unfinished output, for a process that is about to exit without unwinding."""
    _moving.acquire()  # for good, as its other threads run on, and would put in place what is left
    for folder in list(_open_folders):
        with suppress(OSError):  # renamed first, so that nothing more is written into it
            shutil.rmtree(Path(folder).rename(f"{folder}-discarded"), ignore_errors=True)
