"""The controls and the stage for a table."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
from nicegui import ui

import modeseek as ms
from modeseek._core.options import ShapeKernel, TableMethod, given
from modeseek.io import Table
from modeseek.viewer._controls import Controls, span_around
from modeseek.viewer._pictures import to_address
from modeseek.viewer._recipe import Offer, call, call_command, command, name_output
from modeseek.viewer._shell import Shell
from modeseek.workflows import Points, name_columns, select_points

_READING = "encoding", "decimal", "header", "sheet"
_WORKBOOKS = ".xlsx", ".xlsm"
_KEPT_FORMATS = (*_WORKBOOKS, ".parquet", ".tsv")


class TableFile:
    """A table, as last read."""

    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        self._latest: tuple[dict[str, Any], Table] | None = None
        try:
            self.read({})
        except ValueError as error:
            if "--" not in str(error):  # which an option, and so a control, would mend
                raise

    def read(self, options: dict[str, Any]) -> Table:
        if self._latest is None or self._latest[0] != options:
            try:
                self._latest = options, ms.io.read_table(self._path, **options)
            except ValueError as error:
                raise ValueError(str(error).replace(str(self._path), self.name)) from None
        return self._latest[1]


class Found(NamedTuple):
    """One clustering."""

    columns: list[int]
    points: Points
    model: Any
    picture: str
    offer: Offer


class TablePanel:
    """A scatter plot of the clusters, or an animation of their climb."""

    def __init__(self, shell: Shell, values: dict[str, Any], file: TableFile) -> None:
        self._shell, self._values, self._file = shell, values, file
        self._controls = make = Controls(values, self.refresh)
        values.setdefault("columns", None)
        with shell.controls:
            self._columns = ui.select({}, label="Columns", value=[], multiple=True).props(
                "dense options-dense"
            )
            self._columns.on("update:model-value", self._choose_columns)
            make.select("method", "Method", get_args(TableMethod), "modes")
            make.select("kernel", "Kernel", get_args(ShapeKernel), "gaussian")
            make.slider("n_clusters", "Clusters", (1, 50, 1), 2)
            make.slider("bandwidth", "Bandwidth", (0.1, 10, 0.1), 1)
            make.switch("animate", "Animate the climb")
            make.text("encoding", "Encoding (--encoding)", "utf-8, cp1252, gbk")
            make.select(
                "decimal", "Decimal mark (--decimal)", {None: "auto", ".": "point", ",": "comma"}
            )
            make.select("header", "Header (--header)", {None: "auto", "yes": "yes", "no": "no"})
            make.text("sheet", "Sheet", "the first")
        with shell.stage:
            self._plot = ui.element("img").classes("plot scatter").props('alt="The clusters"')

    async def refresh(self) -> None:
        method, is_workbook = self._values["method"], self._file.name.lower().endswith(_WORKBOOKS)
        own = (
            ("bandwidth", "animate")
            if method == "meanshift"
            else ("n_clusters", *["kernel"] * (method == "kfcm"))
        )
        self._controls.show(
            "method", "decimal", "header", "sheet" if is_workbook else "encoding", *own
        )
        await self._shell.run(partial(self._cluster, dict(self._values)), self._show)

    async def _choose_columns(self) -> None:
        self._values["columns"] = sorted(self._columns.value)
        await self.refresh()

    def _cluster(self, settings: dict[str, Any]) -> Found:
        reading = given(**{name: settings[name] for name in _READING})
        reading |= {"header": reading["header"] == "yes"} if "header" in reading else {}
        table, method = self._file.read(reading), settings["method"]
        columns = _find_clean_columns(table) if settings["columns"] is None else settings["columns"]
        if not columns:
            raise ValueError("Choose at least one column of numbers.")
        climbs, kernel = method == "meanshift", settings["kernel"] if method == "kfcm" else None
        count = (
            None
            if climbs
            else settings["n_clusters"] or (2 if kernel in ("tangent", "arc") else None)
        )
        options = given(
            method=method,
            n_clusters=count,
            bandwidth=settings["bandwidth"] if climbs else None,
            kernel=kernel,
        )
        try:
            is_default = columns == _list_measurements(table)
            points = select_points(
                table, method, columns=None if is_default else name_columns(table, columns)
            )
        except ValueError as error:
            raise ValueError(str(error).replace(str(table.path), self._file.name)) from None
        for notice in points.notices:
            warnings.warn(notice, stacklevel=1)
        model = points.fit(**options)
        extra, kind = ("animation", "gif") if climbs and settings["animate"] else ("plot", "png")
        picture = self._shell.read_back(
            f"plot.{kind}", lambda path: points.write_extras(model, model.labels_, **{extra: path})
        )
        return Found(
            points.used,
            points,
            model,
            to_address(picture, kind),
            self._offer(points, model, reading, options),
        )

    def _offer(
        self, points: Points, model: Any, reading: dict[str, Any], options: dict[str, Any]
    ) -> Offer:
        name, table, labels = self._file.name, points.table, model.labels_
        suffix = Path(name).suffix.lower()
        output = name_output(f"labelled{suffix if suffix in _KEPT_FORMATS else '.csv'}", name)
        flags = reading | (
            {"header": None, "no_header": True} if reading.get("header") is False else {}
        )
        line = command(
            "cluster",
            name,
            output,
            columns=name_columns(table, points.used),
            metric=points.metric,
            **options,
            **flags,
        )
        python = (
            f"import numpy as np\ntable = {call('io.read_table', repr(name), **reading)}\n"
            f"X = np.column_stack([table.numbers(column) for column in {points.used}])\n"
            "is_whole, labels = ~np.isnan(X).any(axis=1), np.ma.masked_all(len(X), int)\n"
            f"model = ms.{model!r}\n"
            "labels[is_whole] = result = model.fit_predict(X[is_whole])\n"
            f"ms.io.write_table({output!r}, {{table.label_heading: labels}}, onto=table)"
        )
        if points.metric and not hasattr(model, "metric"):  # the command projects the globe
            python = call_command(line)
        status = f"Clusters: {labels.max() + 1:,} in {len(labels):,} rows"
        if n_empty := np.count_nonzero(~points.is_complete):
            status += f"; {n_empty:,} with an empty cell left out"
        if scaled := {"range": "by its range", "log": "by logarithms"}.get(
            getattr(model, "scaling_", "")
        ):
            status += f"; each column scaled {scaled}"
        return Offer(
            status,
            line,
            python,
            {
                output: lambda path: ms.io.write_table(
                    path, points.new_columns(model, labels), onto=table
                )
            },
        )

    def _show(self, found: Found) -> Offer:
        table, self._plot.props["src"] = found.points.table, found.picture
        numeric = {at: title for at, title in enumerate(table.names) if table.is_numeric(at)}
        self._columns.set_options(numeric, value=sorted(found.columns))
        self._controls["n_clusters"].rest_at(int(found.model.labels_.max()) + 1)
        if self._values["method"] == "meanshift" and self._values["bandwidth"] is None:
            self._controls["bandwidth"].limit_to(span_around(found.model.bandwidth_, 4))
            self._controls["bandwidth"].rest_at(found.model.bandwidth_)
        return found.offer


def _list_measurements(table: Table) -> list[int]:
    try:
        return table.measurements()
    except ValueError:  # a first column with a word in it is no count of the rows
        return [at for at in range(len(table.names)) if table.is_numeric(at)]


def _find_clean_columns(table: Table) -> list[int]:
    """The measurements, less any with a cell that is no number."""
    clean = []
    for column in _list_measurements(table):
        try:
            table.numbers(column)
        except ValueError as error:
            if "--" not in str(error):
                fault = str(error).removeprefix(f"{table.path}, ")
                warnings.warn(f"A column was left out: {fault}", stacklevel=1)
                continue
        clean.append(column)
    return clean
