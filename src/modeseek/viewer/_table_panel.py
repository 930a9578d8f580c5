"""The controls and the stage for a table."""

from functools import partial
from typing import Any, NamedTuple, get_args

from nicegui import ui

import modeseek as ms
from modeseek._core.options import ShapeKernel, TableMethod, given
from modeseek.io import Table
from modeseek.viewer._recipe import Recipe, call, command
from modeseek.viewer._shell import Shell
from modeseek.viewer._widgets import Slider, span_around, to_address
from modeseek.workflows import Points, name_columns, select_points


class Choice(NamedTuple):
    """What the controls say."""

    columns: list[int]
    options: dict[str, Any]  # of `make_estimator`, and so of the command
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
                list(get_args(TableMethod)),
                label="Method",
                value="meanshift",
                on_change=self.refresh,
            )
            self._kernel = ui.select(list(get_args(ShapeKernel)), label="Kernel", value="gaussian")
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
        options = given(method=method, n_clusters=count, bandwidth=bandwidth, kernel=kernel)
        choice = Choice(sorted(self._columns.value), options, climbs and self._animate.value)
        await self._shell.run(partial(self._cluster, choice), self._show)

    async def _change_columns(self) -> None:
        self._bandwidth = None  # whose range was that of other columns
        self._slot.clear()
        await self.refresh()

    def _cluster(self, choice: Choice) -> tuple[Choice, Points, Any, str]:
        if not choice.columns:
            raise ValueError("Choose at least one column.")
        points = select_points(
            self._table, choice.options["method"], columns=name_columns(self._table, choice.columns)
        )
        model = points.fit(**choice.options)
        extra, kind = ("animation", "gif") if choice.is_animated else ("plot", "png")
        picture = self._shell.read_back(
            f"plot.{kind}", lambda path: points.write_extras(model, model.labels_, **{extra: path})
        )
        return choice, points, model, to_address(picture, kind)

    def _show(self, result: tuple[Choice, Points, Any, str]) -> None:
        choice, points, model, self._plot.props["src"] = result
        n_clusters = int(model.labels_.max()) + 1
        self._count.rest_at(n_clusters)
        if choice.options["method"] == "meanshift" and self._bandwidth is None:
            with self._slot:
                limits = span_around(model.bandwidth_, 4)
                self._bandwidth = Slider("Bandwidth", limits, model.bandwidth_, self.refresh)
        columns = name_columns(self._table, choice.columns)
        line = command("cluster", self._name, "labelled.csv", columns=columns, **choice.options)
        python = (
            f"import numpy as np\ntable = {call('io.read_table', repr(self._name))}\n"
            f"X = np.column_stack([table.numbers(column) for column in {choice.columns}])\n"
            f"model = ms.{model!r}\n"
            "result = model.fit_predict(X[~np.isnan(X).any(axis=1)])"
        )
        self._shell.offer(
            f"Clusters: {n_clusters:,} in {len(model.labels_):,} rows",
            Recipe(line, python),
            "labelled.csv",
            lambda path: ms.io.write_table(
                path, points.new_columns(model, model.labels_), onto=self._table
            ),
        )
