"""The quick paths of long text tables give what the plain ones do."""

import io

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

import modeseek as ms
from modeseek.io.tables._lines import Lines
from modeseek.io.tables._scan import parse_decimals


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("odd", ["-.5", "7.", "1e3", "0.1234567890123456789", "", " 3"])
def test_a_very_long_table_is_parsed_and_copied_as_a_short_one(tmp_path, monkeypatch, end, odd):
    values = np.random.default_rng(0).normal(size=400) * 10.0 ** (np.arange(400) % 9)
    cells = [f"{value:.{n % 7}f}" for n, value in enumerate(values)]
    cells[300] = odd
    (path := tmp_path / "t.csv").write_bytes(
        end.join(["x,name,y", *(f"{c},é-{c},{c}" for c in cells)]).encode()
    )
    monkeypatch.setattr("modeseek.io.tables._rows._LONG", 10)
    table = ms.io.read_table(path)
    np.testing.assert_array_equal(
        [table.numbers(0), table.numbers(2)], [[float(c or "nan") for c in cells]] * 2
    )
    ms.io.write_table(tmp_path / "quick.csv", {"z": values}, onto=table)
    monkeypatch.setattr("modeseek.io.tables._write._find_plain_lines", lambda *_: None)
    ms.io.write_table(tmp_path / "slow.csv", {"z": values}, onto=table)
    assert (tmp_path / "quick.csv").read_bytes() == (tmp_path / "slow.csv").read_bytes()


@pytest.mark.parametrize("name", ["site {}", "é{}", "{}"])
def test_a_long_table_of_named_rows_loses_only_its_notes_headers_and_total(read, name):
    rows = [f"{name.format(n)},{n}.5,2" for n in range(3000)]
    between = ["", "# second visit", "site,x,y"]
    table = read(
        "\n".join(["site,x,y", *rows[:2500], *between, *rows[2500:], "Total,4500000,6000"])
    )
    np.testing.assert_array_equal(table.numbers(1), np.arange(3000) + 0.5)


def scan(cells):
    lines = Lines("\n".join(cells))
    values, left = parse_decimals(lines.codes, lines.starts[:-1], ",", [0])
    return np.delete(values[:, 0], left), np.delete(cells, left)


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.15G}", "{:.5f}"])
def test_numbers_as_programs_write_them_are_scanned_exactly(form):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=20_000) * 10.0 ** rng.integers(-30, 12, 20_000)
    values, cells = scan([form.format(number) for number in numbers.tolist()])
    assert len(cells) > 19_900
    assert values.tolist() == list(map(float, cells))


@given(st.from_regex(r"-?[0-9]{0,22}\.?[0-9]{0,22}([eE][-+]?[0-9]{0,4})?", fullmatch=True))
@example("9007199254740993")  # halfway between two floats
@example("1e23")
def test_a_cell_is_scanned_as_python_reads_it_or_left(cell):
    values, cells = scan([cell, "1"])
    np.testing.assert_array_equal(values, [float(one or "nan") for one in cells])


@given(st.lists(st.sampled_from(["a", "é", ",", "," * 300, "\n", "\r"]), min_size=1).map("".join))
def test_lines_kept_as_bytes_are_pythons(text):
    lines, expected = Lines(text), io.StringIO(text, newline="").readlines()
    assert list(lines) == [lines[n] for n in range(len(lines))] == expected
    assert lines[1:3] == expected[1:3]
    assert lines.count_in_each(",").tolist() == [line.count(",") for line in expected]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_copy_keeps_percent_signs_and_line_ends(read, tmp_path, end):
    rows = [f"{n}.5,{n}%,%s %d" for n in range(3000)]
    table = read(end.join(["x,share,note", *rows]))
    ms.io.write_table(tmp_path / "out.csv", {"label": np.arange(3000)}, onto=table)
    expected = ["x,share,note,label", *(f"{row},{n}" for n, row in enumerate(rows)), ""]
    assert (tmp_path / "out.csv").read_bytes().decode().split(end) == expected
