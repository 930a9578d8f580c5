"""What ``modeseek cluster`` says of the clusters that it found."""

from typing import Any

import numpy as np

from modeseek._core.arrays import Array
from modeseek.cli._console import count, printable
from modeseek.workflows import Points

_MAX_LISTED_CLUSTERS = 12  # so that the summary fits a screen
_MAX_LISTED_COLUMNS = 8  # and a line
_MAX_TRAITS = 3
_MAX_COMPARED = 20_000  # rows, from which traits are found
_CLEAR_EFFECT = 0.4  # at which 70% of pairs of a member and another row are in one order
_SCALINGS = {
    "range": "the columns seem to be in unlike units, so each was scaled by its range",
    "log": "most columns are skewed amounts, so they were put on logarithmic scales",
}


def summarise(points: Points, estimator: Any, labels: Array, counts: list[int]) -> str:
    """The columns, the rows left out, the largest clusters, and the `counts` on samples."""
    modes = points.find_centres(estimator)
    lines = [f"columns used: {_list(points.names)}"]
    if unused := [name for at, name in enumerate(points.table.names) if at not in points.used]:
        lines.append(f"not used as features: {_list(unused)}")
    if scaled := _SCALINGS.get(getattr(estimator, "scaling_", "")):
        lines.append(scaled)
    if skipped := points.table.passed_over:
        lines.append(
            f"{count(len(skipped), 'line')} passed over as titles, blanks, notes or totals: "
            + _list(list(map(str, skipped)))
        )
    if n_empty := np.count_nonzero(~points.is_complete):
        lines.append(f"{count(n_empty, 'row')} with an empty cell got no label")
    if n_noise := np.count_nonzero(labels < 0):
        lines.append(f"{count(n_noise, 'row')} reached no cluster and got the label -1")
    unit = " m" if points.metric == "haversine" else ""
    found = f"{count(len(modes), 'cluster')} in {count(len(labels), 'row')}"
    if hasattr(estimator, "bandwidth_"):
        found += f", at bandwidth {estimator.bandwidth_:.6g}{unit}"
    lines.append(found)
    if counts:
        verdict = {0: "stable", 1: "fairly stable"}.get(
            len(counts) - counts.count(len(modes)), "uncertain"
        )
        lines.append(
            f"the count is {verdict}: samples of the rows give "
            f"{_list(list(map(str, sorted(counts))))}"
        )
    lines.append("  label       rows  centre")
    step = len(labels) // _MAX_COMPARED + 1
    sizes = np.bincount(labels + 1, minlength=len(modes) + 1)[1:]
    for label in np.sort(np.argsort(-sizes, kind="stable")[:_MAX_LISTED_CLUSTERS]):
        mode = _list([f"{value:.{12 if abs(value) >= 1e6 else 6}g}" for value in modes[label]])
        lines.append(f"{label:7} {sizes[label]:10,}  {mode}")
        if points.metric != "haversine" and (
            traits := _find_traits(points.values[::step], labels[::step] == label, points.names)
        ):
            lines.append(f"{'':20}{traits}")
    if len(modes) > _MAX_LISTED_CLUSTERS:
        lines.append(f"  and {len(modes) - _MAX_LISTED_CLUSTERS:,} smaller")
    return "\n".join(map(printable, lines))


def _find_traits(values: Array, is_member: Array, names: list[str]) -> str:
    """The columns in which most of a cluster's rows lie above or below most of the others."""
    if is_member.all() or not is_member.any():
        return ""
    inside, outside = values[is_member], np.sort(values[~is_member].T)
    middles = np.quantile(inside, [0.1, 0.3, 0.5, 0.7, 0.9], axis=0).T
    ranks = [
        np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        for own, others in zip(middles, outside, strict=True)
    ]
    effects = np.mean(ranks, axis=1) / outside.shape[1] - 1  # Cliff's delta
    traits = [
        f"{'high' if effects[at] > 0 else 'low'} {names[at]} "
        f"({_contrast(middles[at, 2], np.median(outside[at]))})"
        for at in np.argsort(-np.abs(effects), kind="stable")[:_MAX_TRAITS]
        if abs(effects[at]) > _CLEAR_EFFECT
    ]
    return ", ".join(traits) or "no one column sets it apart"


def _contrast(own: float, others: float) -> str:
    """Both, with digits enough to show how they differ, and no exponent for thousands."""
    size = max(abs(own), abs(others), 1e-300)
    digits = np.clip(
        [3, np.log10(size) + 1, np.log10(size / (abs(own - others) or size)) + 2], 0, 12
    ).max()
    return f"{own:.{int(digits)}g} against {others:.{int(digits)}g}"


def _list(items: list[str]) -> str:
    more = (
        f" and {len(items) - _MAX_LISTED_COLUMNS} more" if len(items) > _MAX_LISTED_COLUMNS else ""
    )
    return ", ".join(items[:_MAX_LISTED_COLUMNS]) + more
