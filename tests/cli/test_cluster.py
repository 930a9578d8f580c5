from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from modeseek.cli import run

ROWS = [
    "a,0,0,1",
    "b,0.25,0,1",
    "c,,3,1",
    "d,0,0.25,2",
    "e,10,10,1",
    "f,10.25,10,1",
    "g,10,10.25,1",
]


@pytest.fixture(autouse=True)
def _table():
    Path("in.csv").write_text("\n".join(["name,x,$y_$,w", *ROWS, ""]))


def last_column(name="out.csv"):
    return [line.split(",")[-1] for line in Path(name).read_text().splitlines()]


def test_labels_centres_and_summary(succeed):
    printed = succeed(
        "cluster in.csv -o out.csv --method meanshift --weight w --centers centres.csv"
    )
    assert last_column() == ["label", "0", "0", "", "0", "1", "1", "1"]
    for fact in ("columns used: x, $y_$", "1 row with an empty cell", "2 clusters in 6 rows"):
        assert fact in printed
    centres = np.loadtxt("centres.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(centres[0, :4], [0, 0.0625, 0.125, 4])


def test_labels_from_an_earlier_run_are_not_features(succeed):
    succeed("cluster in.csv -o out.csv --columns x,3")
    assert "used: x, $y_$, w\n" in succeed("cluster out.csv -o again.csv")
    assert last_column("again.csv")[0] == "cluster"


@pytest.mark.parametrize("columns", ["x", "2,3", "2,3,4"])
def test_pictures(succeed, columns):
    pictures = "--plot p.png --iterations i.svg --animation a.gif"
    succeed(f"cluster in.csv -o out.csv --bandwidth 2 --columns {columns} {pictures}")
    with Image.open("a.gif") as animation, Image.open("p.png") as plot:
        assert animation.n_frames > 1
        assert np.asarray(plot).std() > 10
    assert "step 1" in Path("i.svg").read_text()


def test_standardising_gives_centres_in_the_tables_units(succeed):
    rng = np.random.default_rng(0)
    rows = np.column_stack(
        [np.repeat([0, 1], 200) + rng.normal(0, 0.02, 400), rng.normal(0, 900, 400)]
    )
    np.save("in.npy", rows)
    succeed("cluster in.npy -o out.npy --standardize --bandwidth 1.5 --centers centres.npy")
    np.testing.assert_array_equal(np.load("out.npy")[:, :2], rows)
    np.testing.assert_allclose(np.sort(np.load("centres.npy")[:2, 1]), [0, 1], atol=0.01)


@pytest.mark.parametrize("options", ["--lat Lat --lon Lon", "--metric haversine"])
def test_the_globe(succeed, options):
    Path("in.csv").write_text("Lon,depth,Lat\n179.9995,5,0\n-179.9995,900,0\n100,5,0\n")
    assert "1000 m" in succeed(f"cluster in.csv -o out.csv --bandwidth 1000 {options}")
    assert last_column() == ["label", "0", "0", "1"]


def test_no_convergence_is_told_in_a_line(capsys):
    assert run(["cluster", "in.csv", "-o", "out.csv", "--bandwidth", "1", "--max-iter", "0"]) == 0
    assert "modeseek: warning: some points were still moving" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv -o out.csv", "No such file"),
        ("photo.png -o out.csv", "Portable Network Graphics"),
        ("in.csv -o in.csv", "is an input"),
        ("in.csv -o out.npy", "cannot hold the text"),
        ("in.csv -o out.csv --plot nowhere/p.png", "does not exist"),
        ("in.csv -o out.csv --bandwidth -1", "--bandwidth"),
        ("in.csv -o out.csv --columns z", "no column z"),
        ("in.csv -o out.csv --columns name", "line 2, column name"),
        ("in.csv -o out.csv --lat x", "--lon"),
        ("in.csv -o out.csv --encoding klingon", "klingon"),
        ("in.csv -o out.csv --metric cosine --weight w", "line 2"),
    ],
)
def test_bad_input_gets_one_line(fail, arguments, cause):
    assert cause in fail(f"cluster {arguments}")


def test_lines_that_are_not_data_are_counted(succeed):
    Path("in.csv").write_text("Survey\nname,x\na,1\nb,2\nc,9\nTotal,12\n")
    assert "2 lines passed over as titles, blanks, notes or totals: 1, 6" in succeed(
        "cluster in.csv -o out.csv"
    )


def save(name, header, rows):
    np.savetxt(name, rows, delimiter=",", header=header, comments="")


def test_the_default_scales_columns_and_says_what_sets_clusters_apart(succeed):
    rng, group = np.random.default_rng(0), np.arange(300) >= 200
    save("in.csv", "age,income", rng.normal(size=(300, 2)) * [2, 9000] + np.outer(group, [20, 0]))
    printed = succeed("cluster in.csv -o out.csv --plot p.png")
    assert last_column()[1:] == [str(int(label)) for label in group]
    for fact in ("unlike units", "count is stable", "low age", "high age"):
        assert fact in printed
    assert "high income" not in printed


@pytest.mark.parametrize("method", ["modes", "meanshift", "fcm", "gmm"])
def test_a_new_file_takes_the_old_ones_clusters(succeed, fail, method):
    amounts = np.exp(
        np.random.default_rng(0).normal(size=(300, 2)) / 3 + np.arange(300)[:, None] // 200 * 5
    )
    save("old.csv", "a,b", amounts)
    save("new.csv", "extra,B,a", np.c_[[7, 8], amounts[[299, 0], ::-1]])
    options = f"--log --standardize --method {method} --centers centres.csv"
    succeed(f"cluster old.csv -o first.csv {options}")
    succeed(f"cluster new.csv -o out.csv --fit-on old.csv --plot p.png {options}")
    old, new = (np.genfromtxt(name, delimiter=",", names=True) for name in ("first.csv", "out.csv"))
    assert new["label"].tolist() == old["label"][[299, 0]].tolist() != [0, 0]
    centres = np.loadtxt("centres.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(np.sort(centres[:, 1]), [1, np.exp(5)], rtol=0.4)
    assert "lacks the column a" in fail("cluster in.csv -o bad.csv --fit-on old.csv")
    assert "old.csv" in fail("cluster new.csv -o old.csv --fit-on old.csv")


@pytest.mark.parametrize("method", ["modes", "meanshift", "gmm", "fcm"])
def test_named_places_are_on_the_globe(succeed, fail, method):
    rng, group = np.random.default_rng(0), np.arange(300) >= 200
    longitudes = (rng.normal(0, 0.1, 300) + 360) % 360 - 180
    save(
        "in.csv",
        "Longitude (deg),depth,stop_lat",
        np.c_[longitudes, rng.random(300), rng.normal(0, 0.1, 300) + 50 + 3 * group],
    )
    assert "2 clusters" in succeed(
        f"cluster in.csv -o out.csv --method {method} --centers c.csv --plot p.png"
    )
    centres = np.loadtxt("c.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(
        np.sort(np.abs(centres[:, 1:3]), 0), [[50, 180], [53, 180]], atol=0.2
    )
    assert "metres or degrees" in fail("cluster in.csv -o bad.csv --bandwidth 0.5")


def test_a_count_is_a_whole_number(fail):
    assert "whole number" in fail("cluster in.csv -o out.csv --clusters 2.5")
