"""Running a command on one image or a folder: naming outputs, and surviving a bad file."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import modeseek as ms
from modeseek._checks import OptionError
from modeseek.cli._console import USER_ERRORS, compile_notice, describe, progress_bar, say
from modeseek.cli._drafts import Drafts, Protected
from modeseek.cli._job import Job, read_job
from modeseek.cli._options import Reading
from modeseek.io._names import list_dicom, stem_of, suffix_of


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
    format: str | None = None,
    other_inputs: tuple[Path | None, ...] = (),
) -> int:
    """Do `work` on each image and print what it reports. The first output is the main one."""
    wanted = {
        name: (output.path, output.suffixes) for name, output in outputs.items() if output.path
    }
    series = list_dicom(source) if source.is_dir() else []  # which together are one volume
    is_folder = source.is_dir() and not series
    if format and not is_folder:
        raise OptionError("format is for a folder; a file's format is its suffix")
    sources = list_images(source) if is_folder else [source]
    protected = Protected([*sources, *series, reading.mask, *other_inputs])
    numbers = itertools.count(1)
    stems = Counter(stem_of(path).casefold() for path in sources)

    def process(path: Path) -> None:
        drafts: dict[str, Path] = {}

        def draft(name: str, suffix: str) -> Path:
            if name not in drafts:
                target, suffixes = wanted[name]
                if is_folder:
                    stem = stem_of(path) if stems[stem_of(path).casefold()] == 1 else path.name
                    tag = "" if name == next(iter(outputs)) else f".{name}"
                    target = target / f"{stem}{tag}{suffix}"
                drafts[name] = stack.open(target, suffixes)
            return drafts[name]

        with Drafts(protected) as stack:
            for name in () if is_folder else wanted:
                draft(name, "")  # so that a bad name fails before the work
            with progress_bar(f"{path.name} ({next(numbers)}/{len(sources)})"):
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
            if folder.is_file() or (suffix_of(folder) in ms.io.IMAGE_SUFFIXES):
                raise ValueError(
                    f"{folder}: the input is a folder, so each output must be a folder"
                )
            if folder.is_dir() and folder.samefile(sources[0].parent):
                raise ValueError(f"{folder} is an input; write to another folder")
            if not folder.is_dir():
                folder.mkdir()
                stack.callback(_remove_if_empty, folder)
        for path in sources:
            try:
                process(path)
            except OptionError:
                raise
            except USER_ERRORS as error:
                say(f"error: {describe(error, about=path)}")
                n_failed += 1
    return 1 if n_failed else 0


def list_images(folder: Path) -> list[Path]:
    """The images in a folder, by name. Hidden files are passed over."""
    files = [p for p in sorted(folder.iterdir()) if not p.is_dir() and not p.name.startswith(".")]
    images = [path for path in files if suffix_of(path) in ms.io.IMAGE_SUFFIXES]
    if not images:
        raise ValueError(f"{folder} holds no images")
    if others := sorted(set(files) - set(images)):
        more = f" and {len(others) - 1} more" if len(others) > 1 else ""
        say(f"skipping {others[0].name}{more}: not a supported image")
    return images


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
