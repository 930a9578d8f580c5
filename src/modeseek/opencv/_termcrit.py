"""OpenCV's termination criteria: a tuple of flags, an iteration count and a tolerance."""

from typing import TypeAlias

TERM_CRITERIA_COUNT = TERM_CRITERIA_MAX_ITER = 1
TERM_CRITERIA_EPS = 2

TermCriteria: TypeAlias = tuple[int, int, float]


def read_termcrit(termcrit: TermCriteria, *, usual_iterations: int) -> tuple[int, float]:
    """The iteration limit and tolerance. A part whose flag is unset takes OpenCV's default."""
    try:
        flags, iterations, eps = termcrit
        return (
            max(int(iterations), 1) if flags & TERM_CRITERIA_MAX_ITER else usual_iterations,
            max(float(eps), 0.0) if flags & TERM_CRITERIA_EPS else 1.0,
        )
    except (TypeError, ValueError):
        raise ValueError(f"termcrit must be (flags, iterations, eps), not {termcrit!r}") from None
