"""The controls and the stage for a table."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from nicegui import ui

import modeseek as ms
from modeseek._arrays import Array
from modeseek._methods import METHODS, get_centres
from modeseek.io import Table
from modeseek.viewer._recipe import Recipe, call, command
from modeseek.viewer._shell import Shell
from modeseek.viewer._widgets import Slider, span_around, to_address

_MAX_PATHS = 1500


class Choice(NamedTuple):
    """What the controls say."""

    columns: list[int]
    method: str
    bandwidth: float | None
    n_clusters: int | None
    kernel: str | None
    is_animated: bool


class TablePanel:
    """A scatter plot of the clusters, or an animation of their climb."""

    def __init__(self, shell: Shell, table: Table, name: str, columns: list[int]) -> None:
        self._shell, self._table, self._name = shell, table, name
        self._bandwidth: Slider | None = None
        numeric = {at: title for at, title in enumerate(table.names) if table.is_numeric(at)}
        with shell.controls:
            self._columns = ui.select(numeric, label="Columns", value=columns, multiple=True)
            self._columns.on_value_change(self._change_columns)
            self._method = ui.select(
                list(METHODS), label="Method", value="meanshift", on_change=self.refresh
            )
            self._kernel = ui.select(
                ["gaussian", "tangent", "arc"], label="Kernel", value="gaussian"
            )
            self._kernel.on_value_change(self.refresh)
            self._count = Slider("Clusters", (2, 20, 1), 2, self.refresh)
            self._slot = ui.column().classes("w-full")
            self._animate = ui.switch("Animate the climb", value=False, on_change=self.refresh)
        with shell.stage:
            self._plot = ui.element("img").classes("plot scatter").props('alt="The clusters"')

    async def refresh(self) -> None:
        method = self._method.value
        climbs, kernel = method == "meanshift", self._kernel.value if method == "kfcm" else None
        self._slot.visible = self._animate.visible = climbs
        self._count.visible, self._kernel.visible = not climbs, kernel is not None
        bandwidth = self._bandwidth.value if climbs and self._bandwidth else None
        count = (
            None if climbs else self._count.value or (2 if kernel in ("tangent", "arc") else None)
        )
        choice = Choice(
            sorted(self._columns.value),
            method,
            bandwidth,
            count,
            kernel,
            climbs and self._animate.value,
        )
        await self._shell.run(partial(self._cluster, choice), self._show)

    async def _change_columns(self) -> None:
        self._bandwidth = None  # whose range was that of other columns
        self._slot.clear()
        await self.refresh()

    def _cluster(self, choice: Choice) -> tuple[Choice, Any, Array, str]:
        if not choice.columns:
            raise ValueError("Choose at least one column.")
        points = np.column_stack([self._table.numbers(column) for column in choice.columns])
        is_complete = ~np.isnan(points).any(axis=1)
        points, names = points[is_complete], [self._table.names[at] for at in choice.columns]
        counts, options = self._arguments(choice)
        model = getattr(ms, METHODS[choice.method])(*counts, **options).fit(points)
        labels = np.ma.masked_all(len(self._table), np.intp)
        labels[is_complete] = model.labels_
        if choice.is_animated:
            some = np.random.default_rng(0).permutation(len(points))[:_MAX_PATHS]
            frames = ms.draw.animate_paths(
                model.paths(points[some]), model.labels_[some], names=names
            )
            kind, save = "gif", partial(ms.io.write_animation, frames=frames)
        else:
            centres = get_centres(model)
            figure = ms.draw.plot_clusters(points, model.labels_, centres, names=names)
            kind, save = "png", partial(ms.io.write_figure, figure=figure)
        return choice, model, labels, to_address(self._shell.read_back(f"plot.{kind}", save), kind)

    def _show(self, result: tuple[Choice, Any, Array, str]) -> None:
        choice, model, labels, self._plot.props["src"] = result
        n_clusters = int(model.labels_.max()) + 1
        self._count.rest_at(n_clusters)
        if choice.method == "meanshift" and self._bandwidth is None:
            with self._slot:
                self._bandwidth = Slider(
                    "Bandwidth", span_around(model.bandwidth_, 4), model.bandwidth_, self.refresh
                )
        column = {self._table.label_heading: labels}
        save = partial(ms.io.write_table, columns=column, onto=self._table)
        status = f"Clusters: {n_clusters:,} in {len(model.labels_):,} rows"
        self._shell.offer(status, self._write_recipe(choice), "labelled.csv", save)

    def _arguments(self, choice: Choice) -> tuple[list[int], dict[str, Any]]:
        options = {"bandwidth": choice.bandwidth, "kernel": choice.kernel}
        counts = [choice.n_clusters] if choice.n_clusters else []
        return counts, {name: value for name, value in options.items() if value}

    def _write_recipe(self, choice: Choice) -> Recipe:
        counts, options = self._arguments(choice)
        names = [self._table.names[at] for at in choice.columns]
        is_plain = all(name.isidentifier() or name.isdecimal() for name in names) and len(
            set(self._table.names)
        ) == len(self._table.names)
        columns = names if is_plain else [at + 1 for at in choice.columns]
        flags = {"columns": columns, "method": choice.method, "n_clusters": choice.n_clusters}
        python = (
            f"import numpy as np\ntable = {call('io.read_table', repr(self._name))}\n"
            f"X = np.column_stack([table.numbers(column) for column in {choice.columns}])\n"
            f"model = {call(METHODS[choice.method], *map(str, counts), **options)}\n"
            "result = model.fit_predict(X[~np.isnan(X).any(axis=1)])"
        )
        return Recipe(command("cluster", self._name, "labelled.csv", **flags, **options), python)
