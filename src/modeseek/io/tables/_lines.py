"""The lines of a text, kept as bytes: to make a string of each takes longer than to parse it."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modeseek._core.arrays import Array

NEWLINE, RETURN = b"\n\r"


class Lines(Sequence[Any]):
    """Lines with their ends, as ``readlines`` gives them."""

    def __init__(self, text: str) -> None:
        self._data = text.encode()
        self.codes = codes = np.frombuffer(self._data, np.uint8)
        is_end = codes == NEWLINE
        if RETURN in self._data:
            is_end[:-1] |= (codes[:-1] == RETURN) & ~is_end[1:]
        is_end[-1:] = True
        self.starts = np.r_[0, np.flatnonzero(is_end) + 1]  # and lastly where the text ends

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self))[number]
        if isinstance(number, range):
            return io.StringIO(self.join(number.start, number.stop), newline="").readlines()
        return self.join(number, number + 1)

    def join(self, start: int, stop: int) -> str:
        """A run of lines as one text."""
        return self._data[self.starts[start] : self.starts[stop]].decode()

    def has_quotes(self, start: int) -> bool:
        """Whether there is a quotation mark in this line or a later one."""
        return self._data.find(b'"', self.starts[start]) >= 0

    def count_in_each(self, character: str) -> Array:
        """How often an ASCII character is in each line."""
        is_it = (self.codes == ord(character)).view(np.uint8)
        # Sums of bytes are much the quickest.
        found = np.add.reduceat(is_it, self.starts[:-1], dtype=np.uint8).astype(np.int64)
        for line in np.flatnonzero(np.diff(self.starts) > 255):  # whose count may have wrapped
            found[line] = self._data.count(ord(character), *self.starts[line : line + 2])
        return found
