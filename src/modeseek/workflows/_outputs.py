"""A command's outputs: checked before the work, and put in place together after it."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from modeseek.io.files import check_suffix, is_zarr, staged


class Protected:
    """The files that a command must not write over: its inputs, and what it has written."""

    def __init__(self, inputs: Iterable[Path | None]) -> None:
        paths = [path for path in inputs if path]
        self._inputs = set(map(_identity, paths))
        self._stores = [path.resolve() for path in paths if is_zarr(path)]
        self._outputs: set[Path] = set()

    def claim(self, target: Path) -> None:
        if _identity(target) in self._inputs:
            raise ValueError(f"{target} is an input, and will not be overwritten")
        place = target.resolve()
        if any(place.is_relative_to(s) or s.is_relative_to(place) for s in self._stores):
            raise ValueError(f"{target} overlaps a Zarr input; write it elsewhere")
        if place in self._outputs:
            raise ValueError(f"{target} is named for two outputs")
        self._outputs.add(place)


class Drafts(ExitStack):
    """Outputs that all appear if the block succeeds, and otherwise none does."""

    def __init__(self, protected: Protected) -> None:
        super().__init__()
        self._protected = protected

    def open(self, target: Path, suffixes: tuple[str, ...]) -> Path:
        """Where to write what is to become `target`."""
        check_suffix(target, suffixes)
        self._protected.claim(target)
        return self.enter_context(staged(target))

    def open_folder(self, target: Path, pattern: str) -> Path:
        """Where to write the files of a pattern that are to be all that `target` holds."""
        for file in (target, *(target.glob(pattern) if target.is_dir() else ())):
            self._protected.claim(file)
        return self.enter_context(staged(target, folder_of=pattern))


def _identity(path: Path) -> object:
    """The same for every name of a file: links, and other cases on a disk that ignores case."""
    with suppress(OSError):
        status = path.resolve().stat()  # resolved as when writing, even past an absent folder
        return status.st_dev, status.st_ino
    return path.resolve()
