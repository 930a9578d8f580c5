"""The calls that are least far ahead of their peers."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import skfuzzy
from sklearn import cluster, mixture
from sklearn.datasets import load_digits, make_blobs

import modeseek as ms

from harness import duration, heading, photographs, race, row, run_measured, seconds


def read_numbers(path):
    table = ms.io.read_table(path)
    return [table.numbers(column) for column in table.measurements()]


def slowest():
    heading("Wide tables and small calls", "call, and its peer", "modeseek", "peer", "ratio")
    rows = make_blobs(15_000, 40, centers=10, cluster_std=4, random_state=0)[0]
    photo, steps = photographs(1)[0], {"max_iter": 20, "tol": 0}
    k_means = partial(cluster.KMeans(4, random_state=0).fit, photo.reshape(-1, 3).astype(float))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        table, small, large = (Path(folder, name) for name in ("a.csv", "small.csv", "large.csv"))
        for path, n_rows in ((table, 200_000), (small, 300), (large, 1_000_000)):
            np.savetxt(
                path,
                make_blobs(n_rows, 4, random_state=0)[0],
                "%.6f",
                ",",
                header="a,b,c,d",
                comments="",
            )
        named = Path(folder, "named.csv")
        pd.DataFrame(make_blobs(200_000, 4, random_state=0)[0], columns=list("abcd")).rename(
            "site {}".format
        ).to_csv(named, index_label="site")
        for name, ours, peer in [
            (
                "FuzzyCMeans(10, fuzziness=1.3), 15,000 x 40, 20 steps; scikit-fuzzy",
                partial(ms.FuzzyCMeans(10, fuzziness=1.3, **steps).fit, rows),
                partial(skfuzzy.cmeans, rows.T, 10, 1.3, 0, 20, seed=0),
            ),
            (
                "GaussianMixture(10), the same; scikit-learn",
                partial(ms.GaussianMixture(10, **steps).fit, rows),
                partial(mixture.GaussianMixture(10, random_state=0, **steps).fit, rows),
            ),
            (
                "classify_pixels, 481 x 321; KMeans(4)",
                partial(ms.classify_pixels, photo, ms.BSplineMixture(4)),
                k_means,
            ),
            (
                "the same, not spatial",
                partial(ms.classify_pixels, photo, ms.BSplineMixture(4), spatial=False),
                k_means,
            ),
            (
                "read_table, 200,000 x 4; pandas",
                partial(read_numbers, table),
                partial(pd.read_csv, table),
            ),
            (
                "the same, with a name for each row and 17 digits",
                partial(read_numbers, named),
                partial(pd.read_csv, named),
            ),
        ]:
            race(name, seconds(ours, budget=1), seconds(peer, budget=1))
        heading("Whole jobs", "job", "time")
        row(
            "GaussianMixture() on digits",
            duration(seconds(partial(ms.GaussianMixture().fit, load_digits().data), budget=1)),
        )
        ms.io.write_image(picture := Path(folder, "a.png"), photo)
        for name, line, cache in [
            ("modeseek cluster, 300 rows", f"cluster {small} -o {folder}/b.csv", {}),
            ("modeseek cluster, a million rows", f"cluster {large} -o {folder}/b.csv", {}),
            ("modeseek classify", f"classify {picture} -o {folder}/b.png", {}),
            (
                "modeseek segment, the first time",
                f"segment {picture} -o {folder}/b.png",
                {"NUMBA_CACHE_DIR": folder},
            ),
        ]:
            taken = [
                run_measured(["-m", "modeseek", *line.split()], **cache)[0]
                for _ in range(2 - len(cache))
            ]
            row(name, duration(min(taken)))
