"""Fuzzy c-means and Gaussian mixtures on points; curves; motions."""

import time
import warnings

import numpy as np
import skfuzzy
from matplotlib.figure import Figure
from sklearn import mixture
from sklearn.datasets import make_blobs

import modeseek as ms
from modeseek.metrics import matched_accuracy

from harness import data_folder, duration, heading, load_cases, race, row, run_measured, seconds


def iterations():
    """Whole fits of 30 iterations, each with its own default start."""
    warnings.simplefilter("ignore")
    heading("30 iterations, 8 clusters", "method, rows x columns", "modeseek", "peer", "ratio")
    fixed = {"max_iter": 30, "tol": 0}
    for n_rows, n_dims in ((200_000, 3), (500, 2), (20_000, 50)):
        X, size = make_blobs(n_rows, n_dims, centers=8, random_state=0)[0], f"{n_rows:,} x {n_dims}"
        fcm = seconds(lambda X=X: skfuzzy.cmeans(X.T, 8, 2, 0, 30, seed=0))
        gmm = seconds(lambda X=X: mixture.GaussianMixture(8, random_state=0, **fixed).fit(X))
        for kind, peer in (
            (ms.FuzzyCMeans, fcm),
            (ms.KernelFuzzyCMeans, fcm),
            (ms.GaussianMixture, gmm),
        ):
            race(
                f"{kind.__name__}, {size}", seconds(lambda k=kind, X=X: k(8, **fixed).fit(X)), peer
            )

    heading("Ten million rows of 3, 8 clusters", "method", "time", "peak", "input and result")
    make = "import numpy as np, modeseek as ms; X = np.random.default_rng(0).random((10**7, 3));"
    for kind, size in (("FuzzyCMeans", 960), ("KernelFuzzyCMeans", 960), ("GaussianMixture", 320)):
        taken, peak = run_measured(["-c", f"{make} ms.{kind}(8, max_iter=30, tol=0).fit(X)"])
        row(kind, duration(taken), f"{peak:,.0f} MB", f"{size} MB")


def starts():
    """The three searches at equal work, on 20 sets that have many local minima."""
    warnings.simplefilter("ignore")
    sets = [
        make_blobs(3000, 2 + n % 3, centers=20, cluster_std=0.6, random_state=n)[0]
        for n in range(20)
    ]
    objectives, times = {}, {}
    for init in ("k-means++", "swarm", "ants"):
        ms.FuzzyCMeans(20, init=init).fit(sets[0])
        start = time.perf_counter()
        objectives[init] = np.array([ms.FuzzyCMeans(20, init=init).fit(X).objective_ for X in sets])
        times[init] = (time.perf_counter() - start) / len(sets)
    best = np.min(list(objectives.values()), axis=0)
    heading(
        "Searches for a start", "init", "objective above the best", "sets where it is best", "time"
    )
    for init, found in objectives.items():
        row(
            init,
            f"{np.mean(found / best - 1):.2%}",
            (found < best * 1.0001).sum(),
            duration(times[init]),
        )


def curves():
    """Mean accuracy over 20 draws, and the worst draw."""
    warnings.simplefilter("ignore")
    models = {
        "FCM": ms.FuzzyCMeans(),
        "Gaussian KFCM": ms.KernelFuzzyCMeans(),
        "tangent": ms.KernelFuzzyCMeans(kernel="tangent"),
        "arc": ms.KernelFuzzyCMeans(kernel="arc"),
    }
    heading("Curves and surfaces", "set, points, noise", *models, "time for tangent")
    kinds = [(k, None, 0.01) for k in ("lines", "lines at 40 degrees", "parabolas", "spirals")]
    kinds += [("arcs at 24 degrees", None, 0.002), ("spirals", 100_000, 0.01)]
    for kind, n, noise in [*kinds, ("plane and lines", None, 0.01), ("cone", None, 0.01)]:
        draws, cells = [load_cases().curves(kind, 100 + s, n, noise) for s in range(20)], []
        for name, model in models.items():
            model.set_params(n_clusters=draws[0][1].max() + 1)
            if name == "arc" and draws[0][0].shape[1] > 2:
                cells.append("")
                continue
            scores = [matched_accuracy(truth, model.fit_predict(X)) for X, truth in draws]
            cells.append(f"{np.mean(scores):.3f} ({min(scores):.2f})")
        X = draws[0][0]
        row(
            f"{kind}, {len(X):,}, {noise}",
            *cells,
            duration(seconds(lambda X=X: models["tangent"].fit(X))),
        )


def contest():
    """Draw the unlabelled sets of the 2015 modelling contest, which may not be redistributed."""
    if (folder := data_folder("points/manifolds")) is None:
        raise SystemExit("This needs points/manifolds/ in the folder that MODESEEK_DATA names.")
    figure = Figure(figsize=(13, 8), layout="constrained")
    counts = {"2a": 2, "2b": 3, "2c": 2, "2d": 2, "3a": 2, "4a": 3}
    for place, (prefix, count) in enumerate(counts.items(), 1):
        (path,) = folder.glob(f"{prefix}_*.csv")
        X = np.loadtxt(path, delimiter=",", skiprows=1)
        labels = ms.KernelFuzzyCMeans(count, kernel="tangent").fit_predict(X)
        axes = figure.add_subplot(2, 3, place, projection="3d" if X.shape[1] == 3 else None)
        axes.scatter(*X.T, s=6, c=labels, cmap="tab10", vmax=9)
        axes.set_title(path.stem)
    ms.io.write_figure("contest.png", figure)
    print("\nThe contest's sets are drawn in contest.png.")


def hide(tracks, *, is_one_gap):
    """With 30% of each track missing, in one stretch that may wrap round, or scattered."""
    rng, (n_tracks, n_frames, _) = np.random.default_rng(0), tracks.shape
    ranks = np.tile(np.arange(n_frames), (n_tracks, 1))
    ranks = (
        (ranks + rng.integers(n_frames, size=(n_tracks, 1))) % n_frames
        if is_one_gap
        else rng.permuted(ranks, axis=1)
    )
    return np.where((ranks < 0.3 * n_frames)[..., None], np.nan, tracks)


def motion():
    """Hopkins 155, with the tracks shuffled."""
    if (folder := data_folder("motion")) is None:
        raise SystemExit("This needs motion/ in the folder that MODESEEK_DATA names.")
    cases = {
        "count given": ms.segment_motion,
        "count found": lambda tracks, _: ms.segment_motion(tracks),
        "30% missing in one stretch": lambda tracks, n: ms.segment_motion(
            hide(tracks, is_one_gap=True), n
        ),
        "30% missing at random": lambda tracks, n: ms.segment_motion(
            hide(tracks, is_one_gap=False), n
        ),
        "Gaussian KFCM": lambda tracks, n: ms.KernelFuzzyCMeans(n).fit_predict(
            tracks.reshape(len(tracks), -1)
        ),
    }
    heading("Motions", "case", "wrong", "at worst", "time")
    for name, segment in cases.items():
        errors, start = [], time.perf_counter()
        for path in sorted(folder.glob("*.npz")):
            with np.load(path) as known, warnings.catch_warnings(action="ignore"):
                order = np.random.default_rng(0).permutation(len(known["labels"]))
                tracks, truth = known["trajectories"][order], known["labels"][order]
                errors.append(1 - matched_accuracy(truth, segment(tracks, truth.max())))
        taken = (time.perf_counter() - start) / len(errors)
        row(name, f"{np.mean(errors):.2%}", f"{max(errors):.1%}", duration(taken))
