import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.metrics import variation_of_information
from sklearn import metrics as peer

from modeseek import metrics
from modeseek.metrics._pixel_matching import match_pixels


@given(st.integers(1, 200), st.integers(1, 9), st.integers(1, 40), st.sampled_from([1, -1, 10**15]))
def test_scores_match_peers_and_definitions(size, n_classes, n_clusters, stride):
    rng = np.random.default_rng(size)
    truth, plain = np.sort(rng.integers(0, n_classes, size)), rng.integers(0, n_clusters, size)
    table = peer.cluster.contingency_matrix(truth, plain)
    rows, totals = table.sum(axis=1), table.sum(axis=1)[:, None] + table.sum(axis=0)
    expected = {
        "adjusted_rand_index": peer.adjusted_rand_score(truth, plain),
        "probabilistic_rand_index": peer.rand_score(truth, plain),
        "variation_of_information": sum(variation_of_information(truth, plain)),
        "f_measure": rows @ (2 * table / totals).max(axis=1) / size,
        "covering": rows @ (table / (totals - table)).max(axis=1) / size,
        "matched_accuracy": table[linear_sum_assignment(-table)].sum() / size,
    }
    sheet = metrics.ScoreSheet().add(truth, plain * stride)
    for name, value in expected.items():
        assert getattr(metrics, name)(truth, plain * stride) == sheet[name] == pytest.approx(value)


def test_several_truths_give_the_mean_and_a_mask_leaves_out():
    labels, truths = [[1, 1, 2, 2]], np.array([[[1, 1, 2, 2]], [[1, 1, 1, 1]]])
    assert metrics.covering(truths, labels) == metrics.covering(list(truths), labels) == 0.75
    assert metrics.covering(truths, labels, mask=[[1, 1, 0, 0]]) == 1


def test_names_may_be_text():
    assert metrics.matched_accuracy(["cat", "cat", "dog"], [4.0, 4.0, 2.5]) == 1


def test_dice_keeps_the_background_apart():
    mask = np.array([0, 0, 1, 1], bool)
    assert [metrics.dice(mask, other) for other in (255 * mask, ~mask, 0 * mask)] == [1, 0, 0]
    assert metrics.dice(0 * mask, 0 * mask) == 1
    assert metrics.dice([0, 1, 2, 2], [0, 7, 5, 0]) == pytest.approx((1 + 2 / 3) / 2)


def test_pair_counts_do_not_overflow():
    truth = np.arange(4_000_000) // 2_000_000
    assert metrics.adjusted_rand_index(truth, truth) == 1


def test_boundaries_match_one_to_one_within_the_tolerance():
    truth, edges = np.zeros((2, 300, 400), bool)  # the tolerance is 3.75 pixels
    truth[:, 100] = edges[:, 97] = edges[:, 103] = edges[:, 200] = True
    match = metrics.match_boundaries(truth, edges)
    assert (match.recall, match.precision, match.f) == pytest.approx((1, 1 / 3, 0.5))
    columns = np.indices(truth.shape)[1]
    assert [metrics.boundary_f(columns > 100, columns > x) for x in (103, 104, 999)] == [1, 0, 0]


@given(st.integers(0, 2**32), st.integers(1, 25), st.integers(1, 25), st.floats(0, 40))
def test_as_many_pixels_match_as_in_scipy(seed, n_rows, n_columns, reach):
    random = np.random.default_rng(seed)
    found, true = random.random((2, n_rows, n_columns)) < random.random((2, 1, 1)) ** 2
    is_near = cdist(np.argwhere(found), np.argwhere(true)) <= reach
    has_partner = match_pixels(found, true, reach)
    for pairs in (is_near, is_near[has_partner]):
        matched = maximum_bipartite_matching(csr_array(pairs)) >= 0
        assert matched.sum() == has_partner.sum()


@pytest.mark.parametrize("score", [metrics.covering, metrics.boundary_f])
def test_different_sizes_are_refused(score):
    with pytest.raises(ValueError, match=r"shape \(3, 2\).*\(2, 3\)"):
        score(np.ones((2, 3)), np.ones((3, 2)))


def test_reproduces_the_berkeley_benchmark(public_data):
    folder = public_data / "bsds500/benchmark-sample"
    regions, covers, borders = (
        np.loadtxt(folder / f"expected/eval_{name}.txt")[:, 1:]
        for name in ("RI_VOI_thr", "cover_th", "bdry_thr")
    )
    for level in range(5):
        sheet = metrics.ScoreSheet()
        for path in (folder / "segs").iterdir():
            with np.load(path) as found, np.load(folder / "ground-truth" / path.name) as truth:
                sheet.add(truth["segmentations"], found["segs"][level])
        total = sheet.total()
        names = "probabilistic_rand_index", "variation_of_information", "covering"
        assert [total[n] for n in names] == pytest.approx(
            [*regions[level], *covers[level]], abs=2e-5
        )
        names = "boundary_recall", "boundary_precision", "boundary_f"
        assert [total[n] for n in names] == pytest.approx(borders[level], abs=0.003)


@given(st.integers(0, 2**32), st.integers(1, 30), st.integers(1, 30))
def test_the_best_naming_is_that_of_a_dense_solver(seed, n_classes, n_clusters):
    truth, labels = np.random.default_rng(seed).integers(0, [[n_classes], [n_clusters]], (2, 90))
    table = np.zeros((n_classes, n_clusters))
    np.add.at(table, (truth, labels), 1)
    best = table[linear_sum_assignment(table, maximize=True)].sum() / 90
    assert metrics.matched_accuracy(truth, labels) == pytest.approx(best)
