"""Counting and parsing the cells of a long table's lines, as bytes."""

import numpy as np

from modeseek._compile.jit import index, kernel
from modeseek._core.arrays import Array

_EXACT = 2**53  # up to which digits over a power of ten round as the whole text would
_POWERS = 10.0 ** np.arange(23)  # that a float holds exactly
_NEWLINE, _RETURN, _MINUS, _POINT, _ZERO = b"\n\r-.0"


@kernel
def find_lines(text: Array, delimiter: int, n_lines: int) -> tuple[Array, Array]:
    """Where each line starts, and its count of cells. `text` ends in a spare newline."""
    starts, widths, line = np.zeros(n_lines + 2, np.int64), np.ones(n_lines + 1, np.int64), 0
    for at in range(len(text) - 1):
        widths[index(line)] += text[at] == delimiter
        if text[at] == _NEWLINE or (text[at] == _RETURN and text[at + 1] != _NEWLINE):
            line += 1
            starts[index(line)] = at + 1
    return starts[:n_lines], widths[:n_lines]


@kernel
def parse_decimals(text: Array, starts: Array, delimiter: int, slots: Array, values: Array) -> bool:
    """Put each column that has a slot in that row of `values`, if all are like -12.50."""
    for line in range(len(starts)):
        at = starts[line]
        for column in range(len(slots)):
            slot, is_negative = slots[column], text[index(at)] == _MINUS
            at, digits, n_digits, point = at + int(is_negative), 0, 0, -1
            while True:
                byte = int(text[index(at)])
                if (byte == delimiter) | (byte == _NEWLINE) | (byte == _RETURN):
                    break
                if _ZERO <= byte <= _ZERO + 9:
                    digits, n_digits = min(10 * digits + (byte - _ZERO), _EXACT), n_digits + 1
                elif byte == _POINT and point < 0:
                    point = n_digits
                elif slot >= 0:
                    return False
                at += 1
            if byte != delimiter and column < len(slots) - 1:
                return False
            if slot >= 0:
                if not 0 < n_digits < len(_POWERS) or digits == _EXACT:
                    return False
                value = digits / _POWERS[n_digits - point if point >= 0 else 0]
                values[slot, line] = -value if is_negative else value
            at += 1
    return True
