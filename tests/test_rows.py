import numpy as np
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist

from modeseek._estimator.blocks import as_rows
from modeseek._estimator.kmeans import assign_to_nearest
from modeseek._estimator.sample import merge_repeats


@given(st.integers(1, 400), st.integers(1, 9), st.integers(1, 12))
def test_each_row_gets_its_nearest_centre(n_rows, n_dims, count):
    random = np.random.default_rng(n_rows)
    points, centres = random.normal(size=(n_rows, n_dims)), random.normal(size=(count, n_dims))
    rows = as_rows(points, None, np.zeros(n_dims), np.ones(n_dims))
    np.testing.assert_array_equal(
        assign_to_nearest(centres, rows), cdist(points, centres).argmin(1)
    )


@given(st.integers(1, 60), st.integers(1, 4), st.sampled_from([2, 10, 10**6]))
def test_merged_repeats_are_numpys_unique_rows(n_rows, n_dims, n_levels):
    random = np.random.default_rng(n_rows)
    points = random.integers(n_levels, size=(n_rows, n_dims))[random.integers(n_rows, size=n_rows)]
    found = merge_repeats(points.astype(float), None)
    expected = np.unique(points, axis=0, return_counts=True)
    np.testing.assert_array_equal(np.column_stack(found), np.column_stack(expected))
