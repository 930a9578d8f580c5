import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

import modeseek as ms
from modeseek.cluster import _pooling

POINTS = make_blobs(40_000, 3, centers=4, random_state=3)[0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(POINTS)) * (np.arange(len(POINTS)) > 7000)
LAZY = da.from_array(POINTS, ((7000, 0, 1, 32_999), (1, 2)))
ESTIMATORS = [
    ms.MeanShift(2.5),
    ms.MeanShift(),
    ms.MeanShift(2.5, assign="nearest", cluster_all=False),
    ms.MeanShift(0.05, metric="cosine"),
    ms.FuzzyCMeans(4),
    ms.KernelFuzzyCMeans(4),
    ms.GaussianMixture(4),
    ms.GaussianMixture(max_components=5),
    ms.BSplineMixture(4),
]


@pytest.mark.parametrize("weights", [None, WEIGHTS, da.from_array(WEIGHTS, 999)], ids=type)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_fit_is_that_in_memory(estimator, weights):
    expected = clone(estimator).fit(POINTS, sample_weight=weights)
    found = clone(estimator).fit(LAZY, sample_weight=weights)
    for name in ("cluster_centers_", "cluster_sizes_", "means_", "covariances_", "bandwidth_"):
        assert_allclose(getattr(found, name, 0), getattr(expected, name, 0), rtol=1e-6, atol=1e-8)
    assert isinstance(found.labels_, da.Array)
    assert_array_equal(found.labels_.compute(), expected.labels_)


@pytest.mark.parametrize("estimator", ESTIMATORS[::2], ids=repr)
def test_predictions_are_lazy_and_outlast_another_fit(estimator):
    estimator = clone(estimator).fit(POINTS)
    names = [n for n in ("predict", "predict_proba", "score_samples") if hasattr(estimator, n)]
    expected = [getattr(estimator, name)(POINTS) for name in names]
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        found = [getattr(estimator, name)(LAZY) for name in names]
    estimator.fit(POINTS[:500] + 7)
    for lazy, wanted in zip(found, expected, strict=True):
        assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
        assert_allclose(lazy.compute(), wanted)


@pytest.mark.parametrize("estimator", [ms.MeanShift(2.5), ms.FuzzyCMeans(4), ms.GaussianMixture(4)])
def test_few_rows_unknown_sizes_and_bad_rows(estimator):
    few = LAZY[LAZY[:, 0] % 1 < 0.01]
    assert_array_equal(
        clone(estimator).fit_predict(few), clone(estimator).fit_predict(few.compute())
    )
    spoilt = POINTS.copy()
    spoilt[12_345, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in row 12345, column 1"):
        clone(estimator).fit(da.from_array(spoilt, (5000, 3)))


def test_the_limits_of_mean_shift_are_told(monkeypatch):
    with pytest.raises(ValueError, match="up to 4 columns"):
        ms.MeanShift(1).fit(da.zeros((10**8, 5)))
    monkeypatch.setattr(_pooling, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="larger bandwidth"):
        ms.MeanShift(0.1).fit(LAZY)
