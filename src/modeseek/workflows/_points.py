"""A table's rows as points: fitting them, and saving and drawing what was found."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

import modeseek as ms
from modeseek._core.arrays import Array
from modeseek._core.threads import one_thread, run_together
from modeseek.io import Table
from modeseek.io.tables import find_unused_name
from modeseek.workflows._estimators import make_estimator
from modeseek.workflows._units import ColumnUnits, MapProjection

_MAX_PATHS = 3000  # more only fill the picture, and slow each frame
_N_SAMPLES = 5  # on which the count of clusters is tried again
_MAX_SAMPLED = 20_000  # rows, past which no method's choice of a count looks
_SHARE_DIGITS = 8  # of a membership, past which the fit's tolerance shows


@dataclass(frozen=True)
class Points:
    """A table, and the values and weights of its complete rows in the chosen columns."""

    table: Table
    used: list[int]
    is_complete: Array
    values: Array
    weights: Array | None
    units: ColumnUnits | MapProjection
    metric: str | None
    notices: list[str]  # what the user should know of these columns

    @cached_property
    def features(self) -> Array:
        return self.units.transform(self.values)

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] for column in self.used]

    def fit(self, method: str, **options: object) -> Any:
        """A fitted estimator of a method, with the options that are not None."""
        metric = None if isinstance(self.units, MapProjection) else self.metric
        estimator = make_estimator(method, metric=metric, **options)
        return estimator.fit(self.features, sample_weight=self.weights)

    def count_on_samples(self, estimator: Any) -> list[int]:
        """The clusters that an estimator finds in each of a few samples of 90% of the rows."""
        from sklearn.base import clone

        random = np.random.default_rng(0)
        rows = np.arange(len(self.values)) if self.weights is None else np.flatnonzero(self.weights)
        size = min(len(rows), _MAX_SAMPLED) * 9 // 10
        samples = [
            random.choice(rows, size, replace=False) for _ in range(_N_SAMPLES * (len(rows) >= 10))
        ]

        def count(some: Array) -> int:
            weights = None if self.weights is None else self.weights[some]
            with one_thread(), suppress(ValueError):
                model = clone(estimator).fit(self.features[some], sample_weight=weights)
                return int(model.labels_.max()) + 1
            return 0

        with warnings.catch_warnings(action="ignore"):
            counts = run_together(
                *(partial(count, some) for some in samples),
                n_jobs=getattr(estimator, "n_jobs", None),
            )
        return list(filter(None, counts))

    def new_columns(self, estimator: Any, labels: Array) -> dict[str, Array]:
        """Labels and any shares for all rows, masked where there are none, under unused names."""
        columns = {self.table.label_heading: labels}
        if hasattr(estimator, "predict_proba"):
            is_fuzzy = hasattr(estimator, "memberships_")
            shares = estimator.predict_proba(self.features)
            for label, column in enumerate(shares.round(_SHARE_DIGITS).T):
                name = f"{'membership' if is_fuzzy else 'posterior'}_{label}"
                columns[find_unused_name([name], self.table.names)] = column
        for name, values in columns.items():
            columns[name] = np.ma.masked_all(len(self.table), values.dtype)
            columns[name][self.is_complete] = values
        return columns

    def find_centres(self, estimator: Any) -> Array:
        """In the table's own units."""
        is_mixture = hasattr(estimator, "means_")
        return self.units.inverse_transform(
            estimator.means_ if is_mixture else estimator.cluster_centers_
        )

    def write_extras(
        self,
        estimator: Any,
        labels: Array,
        *,
        centers: Path | None = None,
        plot: Path | None = None,
        iterations: Path | None = None,
        animation: Path | None = None,
    ) -> None:
        """Write those that are given, in the table's own units."""
        modes = self.find_centres(estimator)
        if centers:
            columns: dict[str, Array] = {}
            named = [("label", np.arange(len(modes))), *zip(self.names, modes.T, strict=True)]
            named.append(("size", np.bincount(labels + 1, self.weights, len(modes) + 1)[1:] * 1.0))
            named += [("density", estimator.densities_)] if hasattr(estimator, "densities_") else []
            for name, values in named:
                columns[find_unused_name([name], list(columns))] = values
            ms.io.write_table(centers, columns)
        # A map has longitude across.
        order = slice(None, None, -1 if self.metric == "haversine" else 1)
        names = self.names[order]
        if plot:
            rows, centres, titles = self.values[:, order], modes[:, order], names
            is_logged = isinstance(self.units, ColumnUnits) and self.units.knees is not None
            if is_logged or getattr(estimator, "scaling_", None) == "log":
                logarithm = ColumnUnits.fit(rows, None, log=True, standardize=False).transform
                rows, centres = logarithm(rows), logarithm(centres)
                titles = [f"ln {name}" for name in names]
            is_map = self.metric == "haversine"
            figure = ms.draw.plot_clusters(rows, labels, centres, names=titles, geographic=is_map)
            ms.io.write_figure(plot, figure)
        if iterations or animation:
            some = np.random.default_rng(0).permutation(len(labels))[:_MAX_PATHS]
            paths = self.units.inverse_transform(estimator.paths(self.features[some]))[..., order]
            if iterations:
                ms.io.write_figure(
                    iterations, ms.draw.plot_iterations(paths, labels[some], names=names)
                )
            if animation:
                ms.io.write_animation(
                    animation, ms.draw.animate_paths(paths, labels[some], names=names)
                )
