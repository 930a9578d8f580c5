import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import special, stats
from scipy.interpolate import BSpline
from sklearn import mixture
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

import modeseek as ms
from modeseek.metrics import matched_accuracy
from modeseek.mixture import _spline_loops
from modeseek.mixture._bases import Chebyshev

from cases import B

MIXTURES = [ms.GaussianMixture, ms.BSplineMixture, ms.ChebyshevMixture]
BLOBS, TRUTH = make_blobs(900, centers=[[0, 0], [9, 1], [2, 9]], random_state=0)
quietly = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@quietly
@parametrize_with_checks([ms.GaussianMixture(), *(kind(2) for kind in MIXTURES), ms.HillDown(2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@quietly
@settings(max_examples=40)
@given(st.integers(1, 6), st.integers(1, 4), st.sampled_from(["full", "tied", "diag", "spherical"]))
def test_gaussians_follow_scikit_learns_from_the_same_start(n_dims, count, covariance_type):
    points = make_blobs(700, n_dims, centers=count, cluster_std=3, random_state=n_dims)[0]
    options = {"covariance_type": covariance_type, "reg_covar": 0, "tol": 0}
    start = mixture.GaussianMixture(count, max_iter=1, random_state=0, **options).fit(points)
    for name in ("weights", "means", "precisions"):
        options[f"{name}_init"] = getattr(start, f"{name}_")
    ours, theirs = (
        m.GaussianMixture(count, max_iter=6, **options).fit(points) for m in (ms, mixture)
    )
    for name in ("weights_", "means_", "covariances_", "precisions_", "lower_bound_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-8, strict=True
        )
    for name in ("score_samples", "predict_proba", "bic", "aic"):
        np.testing.assert_allclose(
            getattr(ours, name)(points), getattr(theirs, name)(points), atol=1e-8
        )


def test_small_units_keep_their_components():
    means = ms.GaussianMixture(2).fit(B * 1e-4).means_
    np.testing.assert_allclose(means[:, 0], [8.333e-6, 1.00833e-3], rtol=1e-4)


def test_each_column_may_have_its_own_unit():
    expected = ms.GaussianMixture(3).fit(BLOBS).predict_proba(BLOBS)
    other = BLOBS * (1e-9, 1e6) + (0, 1e9)
    np.testing.assert_allclose(
        ms.GaussianMixture(3).fit(other).predict_proba(other), expected, atol=1e-6
    )


@pytest.mark.parametrize("kind", MIXTURES)
def test_blobs_are_counted_labelled_and_drawn_from(kind):
    model = kind().fit(BLOBS)
    assert model.n_components_ == 3
    assert matched_accuracy(TRUTH, model.labels_) > 0.98
    rows, components = model.sample(6000)
    means = [np.median(rows[components == k], axis=0) for k in range(3)]
    slack = 0.6 if kind is ms.ChebyshevMixture else 0.25  # a series ripples all over its range
    np.testing.assert_allclose(means, model.means_, atol=slack)
    np.testing.assert_allclose(model.means_, [[0, 0], [2, 9], [9, 1]], atol=slack)


@pytest.mark.parametrize("kind", [*MIXTURES, ms.HillDown])
def test_densities_integrate_to_one_and_fit(kind):
    random = np.random.default_rng(0)
    values = np.r_[random.normal(0, 1, 6000), random.normal(7, 1.5, 3000)] * 1e3
    places = np.linspace(-8e3, 16e3, 6001)
    densities = kind(2).fit(values[:, None]).component_densities(places[:, None])
    np.testing.assert_allclose(np.trapezoid(densities, places, axis=0), [2 / 3, 1 / 3], atol=0.02)
    truth = 2 / 3 * stats.norm.pdf(places, 0, 1e3) + 1 / 3 * stats.norm.pdf(places, 7e3, 1.5e3)
    assert np.trapezoid(abs(densities.sum(axis=1) - truth), places) < 0.12


@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.BSplineMixture])
def test_the_likelihood_never_falls(kind):
    values = np.random.default_rng(0).gamma(2, size=(2000, 1))
    bounds = [kind(3, max_iter=n, tol=0).fit(values).lower_bound_ for n in range(1, 12)]
    assert np.diff(bounds).min() > 0


def test_splines_separate_skewed_classes_by_their_independent_columns():
    random, truth = np.random.default_rng(0), np.arange(6000) % 2
    points = random.gamma(1.2, size=(6000, 3)) + 1.2 * truth[:, None]
    assert matched_accuracy(truth, ms.BSplineMixture(2, tol=1e-5).fit_predict(points)) > 0.94


def test_the_series_is_chebyshevs_second_kind():
    basis, places = Chebyshev(np.array([0.0, 1.0]), None, 9, 0), np.linspace(-1, 1, 21)
    values = basis.low + (places + 1) / 2 * (basis.high - basis.low)
    expected = special.eval_chebyu(np.arange(9), places[:, None])
    np.testing.assert_allclose(basis.tabulate(values), expected, atol=1e-9)


def test_valleys_are_those_of_the_exact_estimate():
    random = np.random.default_rng(1)
    values = np.r_[random.normal(0, 1, 900), random.normal(5, 1, 600), random.normal(11, 2, 900)]
    model, places = ms.HillDown(bandwidth=0.6).fit(values[:, None]), np.linspace(0, 11, 2201)
    heights = stats.norm.pdf(places[:, None], values, 0.6).sum(axis=1)
    valleys = places[1:-1][(heights[1:-1] < heights[:-2]) & (heights[1:-1] < heights[2:])]
    np.testing.assert_allclose(model.thresholds_, valleys, atol=0.08)
    assert ms.HillDown().fit(values[:, None]).n_clusters_ == 3
    assert [ms.HillDown(n).fit(values[:, None]).n_clusters_ for n in (2, 7)] == [2, 7]


def test_hill_down_takes_neither_noise_nor_a_far_value_for_a_hill():
    values = np.r_[np.random.default_rng(0).normal(size=20_000), 1e12]
    assert ms.HillDown().fit(values[:, None]).n_clusters_ == 1


@pytest.mark.parametrize("kind", [*MIXTURES, ms.HillDown])
def test_more_classes_than_values_are_refused(kind):
    with pytest.raises(ValueError, match="is 3, more than the count of distinct points"):
        kind(3).fit([[1], [1], [2], [2]])


IN_A_ROW = make_blobs(300, centers=[[0, 0], [10, 0], [20, 0]], random_state=0)


@pytest.mark.parametrize("seed", range(3))
def test_a_column_of_noise_does_not_mislead_gaussians(seed):
    assert (
        matched_accuracy(
            IN_A_ROW[1], ms.GaussianMixture(3, random_state=seed).fit_predict(IN_A_ROW[0])
        )
        == 1
    )


@pytest.mark.filterwarnings("ignore:rows that lie far")
@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.HillDown])
def test_neither_an_outlier_nor_rounding_upsets_the_count(kind):
    labels = kind().fit_predict(np.r_[IN_A_ROW[0], [[300, 0]]])
    assert matched_accuracy(IN_A_ROW[1], labels[:-1]) == 1
    assert kind().fit_predict(np.random.default_rng(0).normal(5, 1.5, (5000, 1)).round()).max() == 0


@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.BSplineMixture, ms.FuzzyCMeans])
def test_a_rare_far_cluster_is_not_missed_by_the_sample(kind):
    sizes = [150_000, 150_000, 100]
    points, truth = make_blobs(sizes, centers=[[0, 0], [10, 0], [300, 300]], random_state=0)
    assert all(
        matched_accuracy(truth, kind(3, random_state=s).fit_predict(points)) > 0.9999
        for s in range(3)
    )


def test_splines_are_scipys():
    rng = np.random.default_rng(0)
    knots, values = (
        np.pad(np.r_[0, np.sort(rng.random(9)), 1], 3, "edge"),
        np.r_[0, rng.random(50), 1],
    )
    found = _spline_loops.combine(_spline_loops.tabulate(values, knots), np.eye(13), 0.0)
    np.testing.assert_allclose(
        found.T, BSpline.design_matrix(values, knots, 3).toarray(), atol=1e-12
    )


@given(st.integers(1, 9), st.integers(1, 40))
def test_projections_on_splines_are_those_of_the_full_matrix(n_classes, n_values):
    rng = np.random.default_rng(n_values)
    knots, values = np.pad(np.linspace(0, 1, 6), 3, "edge"), rng.random(n_values)
    weights, coefficients = rng.random((n_classes, n_values)), rng.random((n_classes, 8))
    matrix = BSpline.design_matrix(values, knots, 3).toarray()
    np.testing.assert_allclose(
        _spline_loops.project(_spline_loops.tabulate(values, knots), weights, coefficients, 0.1),
        weights / (coefficients @ matrix.T + 0.1) @ matrix,
        atol=1e-12,
    )


def test_wide_gaussians_follow_scikit_learns():
    rows = make_blobs(1500, 12, centers=5, cluster_std=4, random_state=0)[0]
    start = ms.GaussianMixture(5, max_iter=0).fit(rows)
    options = {
        f"{name}_init": getattr(start, f"{name}_") for name in ("weights", "means", "precisions")
    }
    fits = [
        kind(5, tol=1e-9, reg_covar=0, **options).fit(rows)
        for kind in (ms.GaussianMixture, mixture.GaussianMixture)
    ]
    np.testing.assert_allclose(fits[0].covariances_, fits[1].covariances_, atol=1e-8)
