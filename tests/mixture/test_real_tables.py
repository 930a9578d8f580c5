"""Fuzzy c-means and the mixtures, on what real tables hold."""

import numpy as np
import pytest
from sklearn import mixture
from sklearn.datasets import load_digits, make_blobs

import modeseek as ms
from modeseek.metrics import adjusted_rand_index

KINDS = [ms.FuzzyCMeans, ms.KernelFuzzyCMeans, ms.GaussianMixture, ms.BSplineMixture]
STOPS = np.array([[48.85, 2.35], [48.86, 2.35], [48.85, 2.37]])
FIXES, TRUTH = make_blobs(900, centers=STOPS, cluster_std=0.0005, random_state=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [3, "auto"])
@pytest.mark.parametrize("far", [[[0, 0]], [[-9999, 2.35], [48.85, -9999]]])
def test_far_rows_take_no_cluster(kind, count, far):
    with pytest.warns(UserWarning, match="far from all the rest"):
        labels = kind(count).fit_predict(np.r_[FIXES, far])
    assert adjusted_rand_index(TRUTH, labels[:900]) == 1


@pytest.mark.parametrize("kind", [ms.FuzzyCMeans, ms.GaussianMixture])
def test_many_far_rows_are_a_cluster_if_one_is_spare(kind):
    rows = np.r_[FIXES, np.c_[np.full(20, -9999), FIXES[:20, 1]]]
    assert adjusted_rand_index(np.r_[TRUTH, [3] * 20], kind(4).fit_predict(rows)) == 1
    with pytest.warns(UserWarning, match="far from all the rest"):
        assert adjusted_rand_index(TRUTH, kind(3).fit_predict(rows)[:900]) == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spread", [0.8, 1.5, 3])
def test_two_groups_of_whole_numbers(kind, spread):
    rows = make_blobs(600, centers=[[20], [40]], cluster_std=spread, random_state=0)[0].round()
    assert kind().fit_predict(rows).max() == 1


@pytest.mark.parametrize("kind", KINDS)
def test_fifteen_blobs(kind):
    rows, truth = make_blobs(1500, centers=np.argwhere(np.ones((3, 5))) * 12, random_state=0)
    assert adjusted_rand_index(truth, kind().fit_predict(rows)) > 0.99
    limit = {"max_clusters" if "max_clusters" in kind().get_params() else "max_components": 10}
    with pytest.warns(UserWarning, match="15 modes"):
        kind(**limit).fit(rows)


def test_fuzziness_falls_where_centres_would_collapse():
    rows, truth = load_digits(return_X_y=True)
    model = ms.FuzzyCMeans().fit(rows)
    assert model.fuzziness_ < 1.5
    assert adjusted_rand_index(truth, model.labels_) > 0.55
    assert ms.FuzzyCMeans().fit(FIXES).fuzziness_ == 2


@pytest.mark.parametrize("degrees", [0, 20, 40, 70])
def test_long_clusters_side_by_side(degrees):
    truth, turn = np.arange(800) % 2, np.radians(degrees)
    rows = np.random.default_rng(0).normal(size=(800, 2)) * [30, 1] + np.outer(truth, [0, 8])
    rows = rows @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    assert adjusted_rand_index(truth, ms.GaussianMixture(2).fit_predict(rows)) > 0.99


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_warm_start_takes_scikit_learns_steps(covariance_type, capsys):
    rows = make_blobs(300, centers=2, cluster_std=3, random_state=0)[0].astype(np.float32)
    options = {"covariance_type": covariance_type, "max_iter": 2, "tol": 0, "warm_start": True}
    ours = ms.GaussianMixture(2, verbose=1, **options).set_params(max_iter=0).fit(rows)
    start = {
        f"{name}_init": getattr(ours, f"{name}_") for name in ("weights", "means", "precisions")
    }
    theirs = mixture.GaussianMixture(2, **options, **start).fit(rows).fit(rows)
    ours.set_params(max_iter=2).fit(rows).fit(rows)
    for name in ("means_", "precisions_cholesky_", "lower_bounds_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-3)
    assert ours.means_.dtype == ours.score_samples(rows).dtype == np.float32
    assert "step 2" in capsys.readouterr().out


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_reaches_the_clusters(start):
    model = ms.GaussianMixture(3, init_params=start, n_init=5, tol=1e-7, max_iter=1000)
    assert adjusted_rand_index(TRUTH, model.fit_predict(FIXES)) == 1


@pytest.mark.parametrize(
    "model", [ms.ModeClustering(), ms.GaussianMixture(), ms.GaussianMixture(3)]
)
def test_yes_and_no_columns_do_not_hide_the_clusters(model):
    flags = np.random.default_rng(0).integers(0, 2, (900, 3))
    assert adjusted_rand_index(TRUTH, model.fit_predict(np.c_[FIXES * 2000, flags])) > 0.98


def test_weights_and_ratings_add_no_components():
    rng = np.random.default_rng(0)
    for weights in (50, rng.integers(1, 100, 900)):
        assert ms.GaussianMixture().fit(FIXES, sample_weight=weights).n_components_ == 3
    ratings = (rng.normal(0, 0.7, (300, 6)) + np.repeat([[2], [4]], 150, 0)).round().clip(1, 5)
    assert ms.GaussianMixture().fit(ratings).n_components_ == 2
