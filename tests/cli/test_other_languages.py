from pathlib import Path

import numpy as np
import openpyxl
import pytest

import modeseek as ms

POINTS = np.random.default_rng(0).normal(size=(30, 2)) + np.repeat([[0], [50]], 15, axis=0)


@pytest.mark.parametrize("total", ["合计", "Summe"])
def test_a_total_is_not_a_point(total, succeed):
    rows = [f"点{n},{x:.3f},{y:.3f}" for n, (x, y) in enumerate(POINTS)]
    Path("表 1.CSV").write_text("\n".join(["名,横,纵", *rows, f"{total},750,750"]), "utf-8")
    assert "2 clusters in 30 rows" in succeed("cluster '表 1.CSV' -o 果.csv --plot '图 1.PNG'")


def test_an_axis_has_its_name_or_its_number_but_never_boxes():
    figure = ms.draw.plot_clusters(
        POINTS, np.zeros(30, int), [[0, 0]], names=["\u03b1", "\U0010fffd"]
    )
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("\u03b1", "column 2")


def test_a_row_for_each_track_and_frame_is_not_taken_for_a_track(fail):
    rows = [f"{t},{f},{t * 3.5},{f * 2.5},4.5,5.5" for t in range(16) for f in range(5)]
    Path("a.csv").write_text("\n".join(["轨迹,帧,横,纵,宽,高", *rows]), "utf-8")
    assert "name its columns track, frame, x and y" in fail("motion a.csv -o b.csv --motions 2")


def test_a_scan_is_opened_by_its_own_name():
    ms.io.write_image("a.nii", np.zeros((3, 3), "u1"))
    ms.io.write_image("b.Nii.Gz", np.ones((4, 4), "u1"))
    ms.io.write_image("b.nii.gz", np.zeros((3, 3), "u1"))
    assert len(ms.io.read_image("b.Nii.Gz")) == (3 if Path("A.NII").exists() else 4)


def test_text_stays_text_in_a_new_table(succeed):
    book = openpyxl.Workbook()
    book.active.append(["@SUM(1)", "-2+3"])
    for point in POINTS.tolist():
        book.active.append(point)
    book.save("a.xlsx")
    succeed("cluster a.xlsx -o b.csv --centers c.csv")
    assert all("'@SUM(1),'-2+3" in Path(name).read_text() for name in ("b.csv", "c.csv"))
    ms.io.write_table("d.csv", {"name": np.array(["=1+1", "-5", "-"])})
    assert Path("d.csv").read_text().split() == ["name", "'=1+1", "-5", "-"]
