"""Running a command on one image or a folder: naming outputs, and surviving a bad file."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import modeseek as ms
from modeseek._checks import OptionError
from modeseek.cli._console import USER_ERRORS, compile_notice, describe, progress_bar, say
from modeseek.cli._job import Job, read_job
from modeseek.cli._options import Reading
from modeseek.io._staging import staged
from modeseek.io._write import check_suffix


class Output(NamedTuple):
    """Something that a command can write."""

    path: Path | None  # a file, or a folder if the input is one; None if it is not wanted
    suffixes: tuple[str, ...]


def run_on_images(
    source: Path,
    outputs: Mapping[str, Output],
    reading: Reading,
    work: Callable[[Job], str],
    *,
    other_inputs: tuple[Path | None, ...] = (),
) -> int:
    """Do `work` on each image and print what it reports. The first output is the main one."""
    wanted = {
        name: (output.path, output.suffixes) for name, output in outputs.items() if output.path
    }
    is_folder = source.is_dir()
    sources = _list_images(source) if is_folder else [source]
    inputs = {_identity(path) for path in (*sources, reading.mask, *other_inputs) if path}
    stems = Counter(path.stem.casefold() for path in sources)
    claimed: set[Path] = set()

    def process(path: Path) -> None:
        drafts: dict[str, Path] = {}

        def draft(name: str, suffix: str) -> Path:
            if name not in drafts:
                target, suffixes = wanted[name]
                if is_folder:
                    stem = path.stem if stems[path.stem.casefold()] == 1 else path.name
                    tag = "" if name == next(iter(outputs)) else f".{name}"
                    target = target / f"{stem}{tag}{suffix}"
                check_suffix(target, suffixes)
                if _identity(target) in inputs:
                    raise ValueError(f"{target} is an input, and will not be overwritten")
                if target.resolve() in claimed:
                    raise ValueError(f"{target} is named for two outputs")
                claimed.add(target.resolve())
                drafts[name] = stack.enter_context(staged(target))
            return drafts[name]

        with ExitStack() as stack:
            for name in () if is_folder else wanted:
                draft(name, "")  # so that a bad name fails before the work
            with progress_bar(f"{path.name} ({sources.index(path) + 1}/{len(sources)})"):
                report = work(read_job(path, reading, draft))
        print(f"{path}: {report}", flush=True)

    with compile_notice():
        if not is_folder:
            process(source)
            return 0
        return _process_folder(sources, [path for path, _ in wanted.values()], process)


def _process_folder(
    sources: list[Path], folders: list[Path], process: Callable[[Path], None]
) -> int:
    n_failed = 0
    with ExitStack() as stack:
        for folder in folders:
            if folder.is_file() or (folder.suffix.lower() in ms.io.IMAGE_SUFFIXES):
                raise ValueError(
                    f"{folder}: the input is a folder, so each output must be a folder"
                )
            if not folder.is_dir():
                folder.mkdir()
                stack.callback(_remove_if_empty, folder)
        for path in sources:
            try:
                process(path)
            except OptionError:
                raise
            except USER_ERRORS as error:
                cause = describe(error)
                say(f"error: {cause}" if cause.startswith(str(path)) else f"error: {path}: {cause}")
                n_failed += 1
    return 1 if n_failed else 0


def _list_images(folder: Path) -> list[Path]:
    files = [p for p in sorted(folder.iterdir()) if not p.is_dir() and not p.name.startswith(".")]
    images = [path for path in files if path.suffix.lower() in ms.io.IMAGE_SUFFIXES]
    if not images:
        raise ValueError(f"{folder} holds no images")
    if others := sorted(set(files) - set(images)):
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        say(f"skipping {others[0].name}{more}: not a supported image")
    return images


def _identity(path: Path) -> object:
    """The same for every name of a file: links, and other cases on a disk that ignores case."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return path.resolve()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
