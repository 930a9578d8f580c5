"""Clustering with no parameter: real tables, data with no clusters, and speed."""

import warnings
from functools import partial

import fast_hdbscan
import numpy as np
from sklearn import cluster
from sklearn.datasets import make_blobs

import modeseek as ms
from modeseek.metrics import adjusted_rand_index

from harness import data_folder, duration, heading, load_cases, race, row, run_measured, seconds


def read_labelled(name):
    """(rows, classes, which rows are scored) for each table of a folder."""
    if (folder := data_folder(name)) is None:
        raise SystemExit(f"This needs {name} in the folder that MODESEEK_DATA names.")
    for path in sorted(folder.glob("*.csv.gz")):
        cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
        classes = np.unique(cells[:, -1], return_inverse=True)[1]
        yield cells[:, :-1].astype(float), classes, (cells[:, -1] != "0") | (name != "points")


def automatic():
    groups = [list(read_labelled(name)) for name in ("tables", "points")]
    heading(
        "Mean ARI with no parameter",
        "method",
        *(f"{len(g)} {n}" for g, n in zip(groups, ("tables", "point sets"), strict=True)),
    )
    methods = {
        "ModeClustering": lambda count: ms.ModeClustering(),
        "MeanShift": lambda count: ms.MeanShift(),
        "FuzzyCMeans": lambda count: ms.FuzzyCMeans(),
        "fast_hdbscan": lambda count: fast_hdbscan.HDBSCAN(),
        "ModeClustering, told the count": ms.ModeClustering,
        "k-means, told the count": partial(cluster.KMeans, random_state=0),
    }

    def score(make, rows, classes, is_scored):
        labels = make(len(set(classes[is_scored]))).fit_predict(rows)
        return adjusted_rand_index(classes, labels, mask=is_scored)

    for name, make in methods.items():
        with warnings.catch_warnings(action="ignore"):
            row(
                name,
                *(f"{np.mean([score(make, *table) for table in group]):.3f}" for group in groups),
            )


def no_clusters():
    heading("Draws that give one cluster, of 200", "density", "ModeClustering", "MeanShift")
    for name, draw in load_cases().NO_CLUSTERS.items():
        rng, counts = np.random.default_rng(1), np.zeros(2, int)
        for number in range(200):
            rows = draw(rng, (rng.choice([100, 300, 1000, 3000]), rng.choice([1, 2, 3, 5, 10, 20])))
            rows = rows.round() if number % 2 else rows
            counts += [
                kind().fit_predict(rows).max() == 0 for kind in (ms.ModeClustering, ms.MeanShift)
            ]
        row(name, *counts)


def modes():
    heading("ModeClustering, 20,000 x 16", "peer", "modeseek", "the peer", "ratio")
    rows = make_blobs(20_000, 16, centers=10, cluster_std=3, random_state=0)[0]
    ours = seconds(partial(ms.ModeClustering().fit, rows))
    race(
        "scikit-learn's HDBSCAN",
        ours,
        seconds(partial(cluster.HDBSCAN(copy=True).fit, rows), warm=False),
    )
    race("fast_hdbscan", ours, seconds(partial(fast_hdbscan.HDBSCAN().fit, rows)))
    heading("ModeClustering on large tables", "rows x columns", "whole process", "peak memory")
    for shape in ((100_000, 50), (1_000_000, 8)):
        for count in (10, 1):
            code = (
                "import modeseek as ms; from sklearn.datasets import make_blobs\n"
                f"X = make_blobs(*{shape}, centers={count}, cluster_std=3, random_state=0)[0]\n"
                "ms.ModeClustering().fit(X)"
            )
            taken, megabytes = run_measured(["-c", code])
            name = f"{shape[0]:,} x {shape[1]}, {'ten blobs' if count > 1 else 'one blob'}"
            row(name, duration(taken), f"{megabytes:.0f} MB")
