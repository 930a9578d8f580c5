import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, strategies as st

import modeseek as ms

VALUES = [[1.5, 1200.0], [-2.25, 3.0], [0.125, 4.5]]
ADDED = {"label": np.ma.array([0, 1, 2], mask=[0, 1, 0])}


def values_of(table):
    return np.column_stack([table.numbers(column) for column in table.measurements()]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,1200\n-2.25,3\n0.125,4.5",
        "\ufeffx,y\r\n1.5,1200\r\n-2.25,3\r\n0.125,4.5\r\n",
        "x,y\r1.5,1200\r-2.25,3\r0.125,4.5\r",
        "x;y\n1,5;1200\n-2,25;3\n0,125;4,5\n",
        "sep=;\nx;y\n1,500;1.200\n-2,250;3\n0,125;4,5\n",
        'x,y\n"1,5","1 200"\n"-2,25",3\n"0,125","4,5"\n',
        'x,y\n1.5,"$1,200"\n\u22122.25,3\n12.5%,4.5e0\n',
        "x\ty\n1,5\t1200\n-2,25\t3\n0,125\t4,5\n",
        "  x     y\n 1.5  1200\n-2.25    3\n0.125  4.5\n",
        "x , y\n1.5 , 1200\n-2.25 , 3\n0.125 , 4.5\n",
        "Survey, 2024 edition\n\nx,y\n\n1.5,1200\n,\n-2.25,3\n0.125,4.5\n\n\n",
        "Survey;\n;\nx;y\nm;kg\n1,5;1200\n-2,25;3\n0,125;4,5\nSource: ours;\n",
        "# made by a logger\nx,y,\n1.5,1200,\n-2.25,3,\nx,y,\n0.125,4.5,\n",
        'name,x,y\na;1,1.5,1200\nb;2,-2.25,3\n"c\nd",0.125,4.5\nTotal,-0.625,1207.5\n',
        "# x,y\n1.5,1200\n-2.25,3\n0.125,4.5\n",
        "#,x,y\n1,1.5,1200\n2,-2.25,3\n3,0.125,4.5\n",
        ",x,y\n70,1.5,1200\n3,-2.25,3\n41,0.125,4.5\n",
        ",x,y,label\n0,1.5,1200,1\n1,-2.25,3,1\n2,0.125,4.5,2\n",
        '"x","y"\n"a",1.5,1200\n"b",-2.25,3\n"c",0.125,4.5\n',
    ],
)
def test_a_table_as_people_save_it(read, text):
    table = read(text)
    assert values_of(table) == VALUES
    assert [table.names[column] for column in table.measurements()] == ["x", "y"]


@pytest.mark.parametrize("above", ["", "Survey\n", "Survey\n\n", "0,1\n", "1990,2020\n"])
def test_with_no_names_no_row_is_lost_or_gained(read, above):
    assert values_of(read(above + "1.5,1200\n-2.25,3\n0.125,4.5\n")) == VALUES


def test_empty_cells_are_nan_even_in_the_first_row(read):
    table = read("1,,3\n4,5,NA\n7,8,9\n1,2\n")
    np.testing.assert_array_equal(
        values_of(table), [[1, np.nan, 3], [4, 5, np.nan], [7, 8, 9], [1, 2, np.nan]]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,oops\n5,6\n7,8\n", "line 3, column y: 'oops'"),
        ("x,y\nabout 1,2\n3,4\n5,6\n7,8\n", "line 2, column x: 'about 1'"),
        ("s,x,y\nA,<0.1,<0.1\nB,1,2\nC,3,4\nD,5,6\n", "line 2, column x: '<0.1'"),
        ("x,y\n1,2\n3,inf\n", "line 3.*infinite"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3.*more cells"),
        ('x,y\n"1,200",2\n"3,400",4\n', "--decimal"),
        ("x\n1,5\n2,25\n", "--decimal"),
        ('x,y,z\n1,2,a\n3,4,"b\n5,6,c\n', "quotation mark in line 3"),
        ("a,b\nc,d\n", "no column of numbers"),
        ("", "is empty"),
    ],
)
def test_doubt_is_an_error_that_names_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        values_of(read(text))


def test_text_columns_do_not_set_the_decimal_mark(read):
    table = read('tags,host,x\n"1,2",192.168.10.101,1.250\na,10.0.0.1,2.375\nb,10.0.0.2,12.500\n')
    assert values_of(table) == [[1.25], [2.375], [12.5]]


def test_options_settle_doubt(read):
    assert values_of(read("x\n1,5\n2,25\n", decimal=",")) == [[1.5], [2.25]]
    assert values_of(read("0,1\n0.5,2\n", header=False)) == [[0, 1], [0.5, 2]]
    assert values_of(read("7,9\n0.5,2\n", header=True)) == [[0.5, 2]]


def test_another_encoding_must_be_named(read, tmp_path):
    with pytest.raises(ValueError, match="--encoding"):
        read("größe,y\n1,2\n", encoding="cp1252")
    assert ms.io.read_table(tmp_path / "table.csv", encoding="cp1252").names == ["größe", "y"]


def test_a_copy_keeps_every_row_and_cell(read, tmp_path):
    rows = [
        "\ufeffSurvey",
        "",
        "id;x;note",
        '007;1,50;"a;b"',
        "",
        "008;;=1+1",
        "009;3",
        "Total;4,5;",
    ]
    ms.io.write_table(tmp_path / "out.csv", ADDED, onto=read("\r\n".join(rows)))
    ends = ["", "", ";label", ";0", "", ";", ";;2", ""]
    expected = "".join(f"{row}{end}\r\n" for row, end in zip(rows, ends, strict=True))
    assert (tmp_path / "out.csv").read_bytes() == expected.encode()


def test_text_becomes_a_workbook_with_numbers_and_no_formulas(read, tmp_path):
    table = read("id;x;=note\n007;1,5;=1+1\n008;2;@a\n009;3;\n")
    ms.io.write_table(tmp_path / "out.xlsx", ADDED, onto=table)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[1:] == [
        ("007", 1.5, "=1+1", 0),
        ("008", 2, "@a", None),
        ("009", 3, None, 2),
    ]
    assert all(cell.data_type != "f" for row in sheet for cell in row)


def test_a_workbook_keeps_its_formulas_text_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Survey"], [], ["x", "y", "note"], *VALUES]:
        book.active.append(row)
    book.active["C4"], book.active["C5"], book.create_sheet("more")["A1"] = "=A4*2", "=text", 5
    book.active["C5"].data_type = "s"
    book.save(tmp_path / "in.xlsx")
    table = ms.io.read_table(tmp_path / "in.xlsx")
    assert values_of(table) == VALUES
    for name in ("out.xlsx", "out.csv"):
        ms.io.write_table(tmp_path / name, ADDED, onto=table)
    copy = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert [cell.value for cell in copy.active["D"]] == [None, None, "label", 0, None, 2]
    assert [copy.active[at].data_type for at in ("C4", "C5")] == ["f", "s"]
    assert copy["more"]["A1"].value == 5
    assert ",'=text," in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("name", ["a.npy", "a.tsv", "a.CSV", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_every_format_comes_back(tmp_path, name):
    ms.io.write_table(tmp_path / name, dict(zip("xy", np.transpose(VALUES), strict=True)))
    table = ms.io.read_table(tmp_path / name)
    assert values_of(table) == VALUES
    ms.io.write_table(tmp_path / "out.csv.gz", ADDED, onto=table)
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).endswith(b"0.125,4.5,2\n")


@pytest.mark.parametrize(
    "oddity", ["", "\n", "# note\n", "x;y;name\n", ";2,5;gap\n", '1;2;"a;b"\n', "1.000,5;2;c\n"]
)
def test_a_long_table_is_read_as_a_short_one(oddity, tmp_path, monkeypatch):
    rows = [f"{n},5;{-n};p{n}\n" for n in range(300)]
    text = "".join(["Title\n", "x;y;name\n", *rows[:250], oddity, *rows[250:], "Total;9;9\n"])
    for contents in (text, text.replace(",5", ".5").replace("1.000.5", "1000.5")):
        (tmp_path / "a.csv").write_text(contents)
        tables = []
        for n_split_at_once in (200, 10**6):
            monkeypatch.setattr("modeseek.io.tables._read._HEAD_ROWS", n_split_at_once)
            tables.append(ms.io.read_table(tmp_path / "a.csv"))
        long, short = tables
        assert (list(long.rows), list(long.layout.data)) == (short.rows, list(short.layout.data))
        for column in range(2):
            np.testing.assert_array_equal(long.numbers(column), short.numbers(column))


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


GRADED = [("good", n % 7, n % 5) for n in range(50)] + [("average", n % 3, 4) for n in range(50)]
SUMS = np.sum([row[1:] for row in GRADED], axis=0)


@pytest.mark.parametrize(
    ("below", "n_rows"),
    [
        ([], 100),
        ([("Total", *SUMS)], 100),
        ([("Razem", *SUMS)], 100),
        ([("", *SUMS)], 100),
        ([("Sum", *SUMS), ("Mean", *(SUMS / 100).round(1)), ("Source: ours",)], 100),
        ([("Total", SUMS[0], 2.5)], 100),  # beside a rate
        ([("Total", 3, 2)], 101),
        ([("Mean", 6, 1)], 101),
        ([("average", 2, 3)], 101),  # the means, but the rows above have that grade too
    ],
)
def test_a_summary_is_known_by_its_numbers(read, below, n_rows):
    table = read(lines(("grade", "a", "b"), *GRADED, *below))
    assert len(table) == n_rows
    assert table.passed_over == list(range(n_rows + 2, 102 + len(below)))


def test_subtotals_are_passed_over(read):
    east, west = [("a", 1, 2), ("b", 3, 5)], [("c", 2, 2), ("d", 7, 1)]
    rows = *east, ("East total", 4, 7), *west, ("West total", 9, 3), ("Grand Total", 13, 10)
    assert read(lines(("town", "x", "y"), *rows)).texts(0) == list("abcd")


@given(st.lists(st.tuples(st.integers(1, 999), st.integers(-99, 99)), min_size=1, max_size=30))
def test_no_row_of_a_category_is_lost(tmp_path, rows):
    graded = [("total", -1, 0), *(("total", *row) for row in rows)]
    (tmp_path / "a.csv").write_text(lines(("kind", "x", "y"), ("part", 5, 5), *graded))
    assert len(ms.io.read_table(tmp_path / "a.csv")) == len(rows) + 2


@pytest.mark.parametrize("header", ["specimen,400,410,420", ",443,490,560", "leaf,900,700,250"])
def test_a_header_of_wavelengths(read, header):
    table = read(lines([header], *((f"s{n}", n / 7, 0.5, n / 9) for n in range(9))))
    assert (len(table), table.names[1:]) == (9, header.split(",")[1:])


def test_a_first_row_that_may_be_a_header_is_asked_about(read):
    text = "oak,1,2,3\nash,4,1,5\nelm,2,2,9\n"
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(text)
    assert len(read(text, header=False)) == 3
    assert len(read(text + "oak,5,5,1\n")) == 4


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_point_that_may_part_thousands_is_asked_about(read, delimiter):
    text = "town;pop;area\nA;65.273;12\nB;602;7\n".replace(";", delimiter)
    with pytest.raises(ValueError, match=r"line 2, column pop: '65.273'.*--decimal"):
        values_of(read(text))
    assert values_of(read(text, decimal=","))[0] == [65273, 12]
    assert values_of(read(text.replace("7\n", "7,5\n")))[0] == [65273, 12]
    assert values_of(read(text.replace("7\n", "7.5\n")))[0] == [65.273, 12]


@pytest.mark.parametrize("last", ['7 pipe"', "7 pipe"])
def test_stray_quotes_swallow_no_row(read, tmp_path, last):
    rows = ["item\tx\ty", "a\t1\t2", '"6 pipe\t3\t4', "b\t5\t6", f"{last}\t7\t8", "c\t9\t1"]
    table = read("\n".join(rows), "a.tsv")
    assert table.numbers(1).tolist() == [1, 3, 5, 7, 9]
    ms.io.write_table(tmp_path / "b.tsv", {"n": np.arange(5)}, onto=table)
    assert [row[:-2] for row in (tmp_path / "b.tsv").read_text().splitlines()] == rows
    with pytest.raises(ValueError, match="quotation mark in line 3"):
        read("\n".join(rows).replace("\t", ","))


def test_a_minus_may_trail(read):
    table = read("x;y\n1,5-;12,-\n1.200,00-;3 %-\n4;7-\n")
    assert values_of(table) == [[-1.5, 12], [-1200, -0.03], [4, -7]]


def test_added_numbers_take_the_tables_decimal_mark(read, tmp_path):
    added = {"share": np.ma.array([0.998, 0], mask=[0, 1])}
    ms.io.write_table(tmp_path / "b.csv", added, onto=read("x;y\n1,5;2\n3;4\n"))
    assert (tmp_path / "b.csv").read_text() == "x;y;share\n1,5;2;0,998\n3;4;\n"


def test_a_workbooks_copy_keeps_stored_values_charts_and_pictures(tmp_path):
    source, copy = tmp_path / "in.xlsx", tmp_path / "out.xlsx"
    ms.io.write_image(tmp_path / "logo.png", np.zeros((4, 4), np.uint8))
    with xlsxwriter.Workbook(source) as book:
        book.add_worksheet("cover").hide()
        (sheet := book.add_worksheet("data")).activate()
        sheet.write_row(0, 0, ["x", "y", "twice"])
        for row, values in enumerate(VALUES, 1):
            sheet.write_row(row, 0, values)
            sheet.write_formula(row, 2, f"=A{row + 1}*2", None, 2 * values[0])
        for blank in ("D2", "F3", "Z100000"):
            sheet.write_blank(blank, None, book.add_format({"num_format": "yyyy-mm-dd"}))
        (chart := book.add_chart({"type": "line"})).add_series({"values": "=data!$A$2:$A$4"})
        sheet.insert_chart("H2", chart)
        sheet.insert_image("H20", tmp_path / "logo.png")
    table = ms.io.read_table(source)
    assert len(table.rows) == 4
    ms.io.write_table(copy, ADDED, onto=table)
    expected = pd.read_excel(source, "data").assign(label=[0, np.nan, 2])
    pd.testing.assert_frame_equal(pd.read_excel(copy, "data"), expected)
    assert openpyxl.load_workbook(copy)["data"]["C2"].value == "=A2*2"
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(copy) as new:
        assert old.namelist() == new.namelist()
        for part in ("xl/charts/chart1.xml", "xl/media/image1.png", "xl/drawings/drawing1.xml"):
            assert old.read(part) == new.read(part)


def test_parquet_keeps_its_types_and_index(tmp_path):
    frame = pd.DataFrame(VALUES, columns=["x", "y"], index=pd.Index([7, 3, 9], name="plot"))
    frame = frame.assign(code=["007", "=1+1", None], day=pd.Timestamp("2020-01-02", tz="UTC"))
    frame.to_parquet(tmp_path / "a.parquet")
    table = ms.io.read_table(tmp_path / "a.parquet")
    assert values_of(table) == VALUES
    for name in ("b.parquet", "b.csv", "b.xlsx"):
        ms.io.write_table(tmp_path / name, ADDED, onto=table)
    copy = pd.read_parquet(tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(copy, frame.assign(label=[0, np.nan, 2]))
    assert ",'=1+1,2020-01-02" in (tmp_path / "b.csv").read_text()


def test_text_becomes_typed_parquet(read, tmp_path):
    table = read("Title\nid;x;n\n007;1,5;1\n8;NA;2\n9;3;\n")
    ms.io.write_table(tmp_path / "a.parquet", ADDED, onto=table)
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pydict() == {
        "id": ["007", "8", "9"],
        "x": [1.5, None, 3],
        "n": [1, 2, None],
        "label": [0, None, 2],
    }


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"\0\0\0\x20ftypisom" + bytes(40), "(?i)video"),
        (b"%PDF-1.4\n\xe2\xe3", "PDF|Portable Document"),
        (bytes(range(200)) + bytes(9), "binary data"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_binary_file_is_named(tmp_path, contents, message):
    (tmp_path / "a.csv").write_bytes(contents)
    with pytest.raises(ValueError, match=message):
        ms.io.read_table(tmp_path / "a.csv")


@pytest.mark.parametrize("start", ["2020,Total,", ""])
def test_a_totals_label_may_come_later_or_not_at_all(read, start):
    rows = [f"{'2020,a,' * bool(start)}{n},{n * n}" for n in range(1, 11)]
    assert len(read("\n".join([*rows, f"{start}55,385"]))) == 10


@pytest.mark.parametrize(
    "text",
    ["area,2019,2020\nn,1900,2500\ns,12,30\n", "leaf,450,550,670\na,1,5,3\nb,2,9,7\nc,6,2,400\n"],
)
def test_names_that_look_like_the_values_are_asked_about(read, text):
    with pytest.raises(ValueError, match="--header"):
        read(text)


def test_pandas_opens_a_copy_of_its_unnamed_columns(tmp_path):
    pd.DataFrame(VALUES, index=pd.RangeIndex(5, 8, name="k")).to_parquet(tmp_path / "a.parquet")
    for name in ("b.parquet", "b.csv"):
        ms.io.write_table(tmp_path / name, ADDED, onto=ms.io.read_table(tmp_path / "a.parquet"))
    copy = pd.read_parquet(tmp_path / "b.parquet")
    assert (list(copy), list(copy.index)) == (["0", "1", "label"], [5, 6, 7])
    assert list(pd.read_csv(tmp_path / "b.csv").k) == [5, 6, 7]
