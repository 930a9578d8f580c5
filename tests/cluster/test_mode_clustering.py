import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs, make_moons
from sklearn.utils.estimator_checks import parametrize_with_checks

import modeseek as ms
from modeseek._estimator.knn import find_neighbours
from modeseek._estimator.tree import build_tree
from modeseek.metrics import adjusted_rand_index

from cases import NO_CLUSTERS

BLOBS, TRUTH = make_blobs([300, 200, 100], centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


@parametrize_with_checks([ms.ModeClustering()])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 30), st.integers(1, 70))
def test_neighbours_are_those_of_a_full_search(n_points, n_dims, k, n_queries):
    rng = np.random.default_rng(n_points)
    tree = build_tree(rng.normal(size=(n_points, n_dims)))[0]
    queries, k = rng.normal(size=(n_queries, n_dims)), min(k, n_points)
    places, distances = find_neighbours(tree, queries, k, None)
    every = cdist(queries, tree.points)
    np.testing.assert_allclose(distances, np.sort(every)[:, :k], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(every, places, 1), distances, atol=1e-5)


@pytest.mark.parametrize("estimator", [ms.ModeClustering, ms.MeanShift])
@pytest.mark.parametrize("kind", NO_CLUSTERS)
def test_data_with_no_clusters_is_one(estimator, kind):
    rng, counts = np.random.default_rng(0), []
    for n_dims in (1, 2, 5, 20):
        rows = NO_CLUSTERS[kind](rng, (500, n_dims))
        counts += [
            estimator().fit_predict(x).max() + 1 for x in (rows, rows.round(), rows.round(1))
        ]
    assert counts == [1] * 12


def test_blobs_are_numbered_by_size_and_predicted_alike():
    model = ms.ModeClustering().fit(BLOBS)
    assert (model.labels_ == TRUTH).all()
    assert (pickle.loads(pickle.dumps(model)).predict(BLOBS) == TRUTH).all()
    np.testing.assert_allclose(model.cluster_centers_, [[0, 0], [9, 0], [0, 9]], atol=1)
    assert model.cluster_sizes_.tolist() == [300, 200, 100]
    assert model.scaling_ == "none"


def test_curved_clusters():
    rows, truth = make_moons(1000, noise=0.06, random_state=0)
    assert adjusted_rand_index(truth, ms.ModeClustering().fit_predict(rows)) > 0.99


def test_order_offset_and_unit_change_nothing():
    rows = make_blobs(900, 4, centers=6, cluster_std=2.5, random_state=1)[0]
    labels, order = ms.ModeClustering().fit_predict(rows), np.random.default_rng(0).permutation(900)
    assert (ms.ModeClustering(n_jobs=1).fit_predict(rows[order]) == labels[order]).all()
    assert (ms.ModeClustering().fit_predict(rows * 2.0**-70 + 2.0**-50) == labels).all()


def test_cuts_are_nested_and_have_the_count_asked_for():
    model = ms.ModeClustering().fit(BLOBS)
    assert (model.cut(3) == model.labels_).all()
    for count in range(1, 8):
        coarse, fine = model.cut(count), model.cut(count + 1)
        assert len(set(coarse)) == count
        assert len(set(zip(coarse, fine, strict=True))) == count + 1
    assert ms.ModeClustering(60).fit(BLOBS).n_clusters_ == 60
    with pytest.raises(ValueError, match="peaks"):
        model.cut(500)


def test_weights_count_as_copies_and_a_repeated_table_is_no_more_evidence():
    weights = np.random.default_rng(0).integers(0, 4, len(BLOBS))
    weighted = ms.ModeClustering().fit(BLOBS, sample_weight=weights)
    repeated = ms.ModeClustering().fit(BLOBS.repeat(weights, axis=0))
    assert (weighted.labels_.repeat(weights) == repeated.labels_).all()
    assert (ms.ModeClustering().fit_predict(BLOBS, sample_weight=1000) == TRUTH).all()


def test_unlike_units_and_skewed_amounts_are_scaled():
    model = ms.ModeClustering().fit(BLOBS * [1e4, 1])
    assert (model.scaling_, model.n_clusters_) == ("range", 3)
    assert ms.ModeClustering(scale=False).fit(BLOBS * [1e4, 1]).n_clusters_ == 2
    logs, truth = make_blobs(600, centers=np.eye(3) * 4, cluster_std=0.6, random_state=0)
    model = ms.ModeClustering().fit(np.exp(logs))
    assert model.scaling_ == "log"
    assert adjusted_rand_index(truth, model.labels_) > 0.95


def test_an_outlier_is_weak_and_a_small_far_group_is_a_cluster():
    group = np.random.default_rng(0).normal(60, 1, (10, 2))
    model = ms.ModeClustering().fit(np.r_[BLOBS, group, [[-9999, 0]]])
    assert model.n_clusters_ == 4
    assert (model.labels_[600:610] == 3).all()
    assert model.strengths_[-1] < 0.001 < 0.4 < np.median(model.strengths_)
    assert model.strengths_.max() == 1


def test_metrics():
    places = BLOBS / 10 + [60, 179.9]
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    model = ms.ModeClustering(metric="haversine").fit(places)
    assert (model.labels_ == TRUTH).all()
    assert abs(model.cluster_centers_[1, 0] - 60.9) < 0.1
    rays = np.c_[BLOBS, np.full(600, 30)] * np.random.default_rng(0).lognormal(size=(600, 1))
    assert (ms.ModeClustering(metric="cosine").fit_predict(rays) == TRUTH).all()


def test_a_large_table_is_found_on_a_sample():
    rows, truth = make_blobs(60_000, 3, centers=12, center_box=(-50, 50), random_state=0)
    assert adjusted_rand_index(truth, ms.ModeClustering().fit_predict(rows)) > 0.999


def test_a_chosen_bandwidth_leaves_no_strays():
    assert ms.MeanShift().fit_predict(make_blobs(5000, centers=5, random_state=0)[0]).max() == 4


def test_scikit_learns_functions():
    rows = BLOBS.astype(np.float32)
    for ours, theirs in zip(
        ms.mean_shift(rows, bandwidth=3), cluster.mean_shift(rows, bandwidth=3), strict=True
    ):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, atol=1e-2)
    for size, least in ((1, 1), (2, 20)):
        np.testing.assert_array_equal(
            ms.get_bin_seeds(rows, size, least), cluster.get_bin_seeds(rows, size, least)
        )
