"""Parsing the plain numbers of a long table, as bytes."""

import numpy as np

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array
from modeseek._core.threads import run_chunks
from modeseek.io.tables._lines import NEWLINE, RETURN

_EXACT = 2**53  # up to which digits over a power of ten round as the whole text would
_MOST_DIGITS = 18  # that cannot overflow
_POWERS = 10.0 ** np.arange(_MOST_DIGITS + 1)
_MINUS, _POINT, _ZERO = b"-.0"


def parse_decimals(text: Array, starts: Array, delimiter: str, columns: list[int]) -> Array | None:
    """These columns of the lines at `starts`, if all their cells are like -12.50."""
    if text[-1] != NEWLINE:
        text = np.append(text, np.uint8(NEWLINE))
        text.flags.writeable = False  # as the kernel is compiled for
    slots, values = np.full(max(columns) + 1, -1), np.empty((len(columns), len(starts)))
    slots[columns], outcomes = range(len(columns)), []
    run_chunks(
        lambda a, b: outcomes.append(_parse(text, starts[:b], a, ord(delimiter), slots, values)),
        len(starts),
        item_cost=10 * len(slots),
        n_jobs=None,
    )
    return values.T if all(outcomes) else None


@kernel
def _parse(
    text: Array, starts: Array, first: int, delimiter: int, slots: Array, values: Array
) -> bool:
    for line in range(first, len(starts)):
        at = starts[index(line)]
        for column in range(len(slots)):
            slot, is_negative = slots[column], text[index(at)] == _MINUS
            at += int(is_negative)
            start, digits, point = at, 0, -1
            while True:
                byte = int(text[index(at)])
                if index(byte - _ZERO) < index(10):
                    digits = 10 * digits + (byte - _ZERO)
                elif (byte == delimiter) | (byte == NEWLINE) | (byte == RETURN):
                    break
                elif byte == _POINT and point < 0:
                    point = at
                elif slot >= 0:
                    return False
                at += 1
            if byte != delimiter and column < len(slots) - 1:
                return False
            if slot >= 0:
                if not 0 < at - start - (point >= 0) <= _MOST_DIGITS or digits > _EXACT:
                    return False
                value = digits / _POWERS[index(at - point - 1 if point >= 0 else 0)]
                values[index(slot), index(line)] = value * (1 - 2 * is_negative)
            at += 1
    return True
