"""Parsing the plain numbers of a long table, as bytes."""

import math
from fractions import Fraction

import numpy as np
from numpy import uint64

from modeseek._compile.jit import helper, index, kernel
from modeseek._core.arrays import Array
from modeseek._core.threads import run_chunks
from modeseek.io.tables._lines import NEWLINE, RETURN

_MINUS, _PLUS, _POINT, _ZERO, _LOWER_E, _UPPER_E = b"-+.0eE"
_FULL = uint64(10**18)  # digits past which one more might overflow
_EXACT_DIGITS, _EXACT_POWER = uint64(2**53), 22  # up to which one division rounds rightly
_MOST_POWER = 60
# Each power of ten as the sum of two floats, which holds it to 106 bits.
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** n for n in range(-_MOST_POWER, _MOST_POWER + 1))
    ]
)
_DOUBT = 2.0**-95  # of a product of such sums, which is more than its error


def parse_decimals(
    text: Array, starts: Array, delimiter: str, columns: list[int]
) -> tuple[Array, Array]:
    """These columns of the lines at `starts`, and which lines are left unread.

    A cell is read if it is empty, or like -12.50 or 1.5e-07, and is then what `float` gives.
    """
    if text[-1] != NEWLINE:
        text = np.append(text, np.uint8(NEWLINE))
        text.flags.writeable = False  # as the kernel is compiled for
    slots, values = np.full(max(columns) + 1, -1), np.empty((len(columns), len(starts)))
    slots[columns], is_left = range(len(columns)), np.zeros(len(starts), bool)
    run_chunks(
        lambda a, b: _parse(text, starts[:b], a, ord(delimiter), slots, values, is_left),
        len(starts),
        item_cost=10 * len(slots),
        n_jobs=None,
    )
    return values.T, np.flatnonzero(is_left)


@kernel
def _parse(
    text: Array,
    starts: Array,
    first: int,
    delimiter: int,
    slots: Array,
    values: Array,
    is_left: Array,
) -> None:
    for line in range(first, len(starts)):
        at = starts[index(line)]
        for column in range(len(slots)):
            if slots[column] >= 0:
                values[index(slots[column]), index(line)], at = _read_number(text, at)
            else:
                while text[index(at)] not in (delimiter, NEWLINE, RETURN):
                    at += 1
            is_last = column == len(slots) - 1 and text[index(at)] in (NEWLINE, RETURN)
            if not (text[index(at)] == delimiter or is_last):
                is_left[index(line)] = True
                break
            at += 1


@helper
def _read_number(text: Array, start: int) -> tuple[float, int]:
    """The number at `start` and where it ends, or NaN and `start` if it cannot be read here."""
    is_negative = text[index(start)] == _MINUS
    first = start + int(is_negative)
    digits, at = _read_digits(text, first, uint64(0))
    n_digits, power = at - first, 0
    if text[index(at)] == _POINT:
        digits, stop = _read_digits(text, at + 1, digits)
        n_digits, power, at = n_digits + stop - at - 1, at + 1 - stop, stop
    if text[index(at)] in (_LOWER_E, _UPPER_E):
        sign, first = text[index(at + 1)], at + 1 + int(text[index(at + 1)] in (_MINUS, _PLUS))
        exponent, at = _read_digits(text, first, uint64(0))
        if not first < at <= first + 3:
            return math.nan, start
        power += int(np.int64(exponent)) * (-1 if sign == _MINUS else 1)
    if n_digits == 0 or abs(power) > _MOST_POWER:
        return math.nan, start
    value = _scale(digits, power)
    return value * (1 - 2 * is_negative), at if value == value else start


@helper
def _read_digits(text: Array, at: int, digits: uint64) -> tuple[uint64, int]:
    """`digits` followed by as many of those from `at` as fit, and where they end."""
    while index(text[index(at)] - _ZERO) < index(10) and digits < _FULL:
        digits, at = uint64(10) * digits + index(text[index(at)] - _ZERO), at + 1
    return digits, at


@helper
def _scale(digits: uint64, power: int) -> float:
    """The float nearest to ``digits * 10 ** power``, or NaN if two are almost equally near."""
    rough = float(digits)
    if digits <= _EXACT_DIGITS and -_EXACT_POWER <= power <= 0:
        return rough / _POWERS[index(_MOST_POWER - power), 0]
    high, low = _POWERS[index(_MOST_POWER + power), 0], _POWERS[index(_MOST_POWER + power), 1]
    product, (a, b), (c, d) = rough * high, _split(rough), _split(high)
    # Dekker's exact error of a product, and then what its two factors left out.
    rest = a * c - product + a * d + b * c + b * d
    rest += rough * low + np.int64(digits - uint64(rough)) * high
    value = product + (rest + _DOUBT * product)
    return value if value == product + (rest - _DOUBT * product) else math.nan


@helper
def _split(value: float) -> tuple[float, float]:
    """Two halves of 26 bits, whose products are exact."""
    scaled = value * (2**27 + 1)
    upper = scaled - (scaled - value)
    return upper, value - upper
