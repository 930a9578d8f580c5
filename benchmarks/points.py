"""Clustering points, beside scikit-learn and mlpack."""

from functools import partial

import mlpack
import numpy as np
from sklearn import cluster
from sklearn.datasets import make_blobs

import modeseek as ms
from modeseek.metrics import adjusted_rand_index

from harness import data_folder, duration, heading, race, row, run_measured, seconds


def blobs(n_rows, n_dims, n_centres=8, spread=10.0):
    return make_blobs(
        n_rows, n_dims, centers=n_centres, center_box=(-spread, spread), random_state=1
    )[0]


def fit(points, bandwidth=None, **options):
    return lambda: ms.MeanShift(bandwidth, **options).fit(points)


def sklearn():
    heading("From every seed, bandwidth 2", "case", "modeseek", "scikit-learn", "ratio")
    for n_rows in (5_000, 10_000):
        points, peer = blobs(n_rows, 2), cluster.MeanShift(bandwidth=2)
        ours = fit(points, 2, assign="nearest", algorithm="exact")
        race(f"{n_rows:,} x 2", seconds(ours), seconds(partial(peer.fit, points), warm=False))
        assert (ours().labels_ == peer.labels_).all()
    for n_dims in (2, 8, 128):
        points = blobs(10_000, n_dims)
        ours, peer = (partial(module.estimate_bandwidth, points) for module in (ms, cluster))
        race(f"estimate_bandwidth, 10,000 x {n_dims}", seconds(ours), seconds(peer, warm=False))


def binned():
    heading(
        "Binned seeds, nearest centre", "rows x columns, bandwidth", "modeseek", "mlpack", "ratio"
    )
    for n_dims, bandwidth in ((2, 2.0), (3, 2.5), (8, 5.0)):
        for n_rows in (20_000, 200_000):
            points = blobs(n_rows, n_dims)
            ours = fit(points, bandwidth, bin_seeding=True, assign="nearest")
            peer = partial(mlpack.mean_shift, input_=points, radius=bandwidth, copy_all_inputs=True)
            race(f"{n_rows:,} x {n_dims}, {bandwidth}", seconds(ours), seconds(peer, warm=False))


def scale():
    heading("Defaults, but for the bandwidth", "case", "fit", "predict on 10,000 new rows")
    million = blobs(1_000_000, 3)
    cases = [
        ("1,000,000 x 3, flat", million, 1.5, {}),
        ("the same, Epanechnikov", million, 1.8, {"kernel": "epanechnikov"}),
        ("the same, biweight", million, 2.0, {"kernel": "biweight"}),
        ("the same, Gaussian", million, 0.7, {"kernel": "gaussian"}),
        ("the same, adaptive", million, 1.5, {"adaptive": True}),
        ("the same, blurring", million, 1.5, {"blurring": True}),
        ("the same, automatic bandwidth", million, None, {}),
        ("10,000 x 2, automatic bandwidth", blobs(10_000, 2), None, {}),
        ("200,000 x 8", blobs(200_000, 8), 4.5, {}),
        ("50,000 x 128", blobs(50_000, 128), 18, {}),
        ("the same, cosine", blobs(50_000, 128), 0.05, {"metric": "cosine"}),
        ("the same, automatic bandwidth", blobs(50_000, 128), None, {}),
    ]
    if folder := data_folder("points/geo"):
        for name, metres in (("mopsi_finland", 5_000), ("earthquakes", 500_000)):
            places = np.loadtxt(folder / f"{name}.csv.gz", delimiter=",", skiprows=1)
            title = f"{name}, {len(places):,} places, {metres // 1000} km"
            cases.append((title, places, metres, {"metric": "haversine"}))
    for name, points, bandwidth, options in cases:
        model, new = ms.MeanShift(bandwidth, **options), points[:10_000] + 1e-3 * points.std()
        times = seconds(partial(model.fit, points)), seconds(partial(model.predict, new))
        row(name, *map(duration, times))

    heading("Memory", "rows x 3", "whole process", "peak memory")
    for n_rows in (10**6, 10**7):
        code = (
            f"import numpy as np, modeseek as ms; r = np.random.default_rng(0); n = {n_rows}\n"
            "X = r.normal(size=(8, n // 8, 3)); X += r.uniform(-10, 10, (8, 1, 3))\n"
            "ms.MeanShift(1.5).fit(X.reshape(n, 3))"
        )
        taken, megabytes = run_measured(["-c", code])
        row(f"{n_rows:,}", duration(taken), f"{megabytes:.0f} MB")


def agreement():
    heading('ARI between "auto" and "exact"', "case", "centres far apart", "overlapping")
    cases = [
        ("100,000 x 2, grid", 100_000, 2, 1.0, "flat", 6),
        ("100,000 x 3, grid", 100_000, 3, 1.5, "flat", 4),
        ("20,000 x 2, Gaussian, grid", 20_000, 2, 0.5, "gaussian", 6),
        ("100,000 x 8, thinned", 100_000, 8, 3.0, "flat", 2.2),
        ("10,000 x 128, matrix", 10_000, 128, 16.5, "flat", 1.5),
    ]
    for name, n_rows, n_dims, bandwidth, kernel, tight in cases:
        scores = []
        for points in (blobs(n_rows, n_dims, spread=50), blobs(n_rows, n_dims, spread=tight)):
            fits = (fit(points, bandwidth, kernel=kernel, algorithm=a)() for a in ("exact", "auto"))
            scores.append(adjusted_rand_index(*(model.labels_ for model in fits)))
        row(name, *(f"{score:.3f}" for score in scores))
