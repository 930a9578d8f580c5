import numpy as np
import pytest
from skimage.measure import regionprops_table

import modeseek as ms

from cases import blotches


@pytest.mark.parametrize("shape", [(20, 31), (6, 9, 11)])
def test_matches_regionprops(shape):
    image = blotches(shape, 2)
    labels = 3 * np.random.default_rng(0).integers(0, 40, shape)
    table = ms.measure_regions(labels, image)
    peer = regionprops_table(labels, image, ["label", "area", "centroid", "bbox", "intensity_mean"])
    expected = {name: peer[name] for name in ("label", "area")}
    expected |= {f"mean_{band}": peer[f"intensity_mean-{band}"] for band in range(2)}
    names = zip(range(len(shape))[::-1], "xyz", ("width", "height", "depth"), strict=False)
    for axis, name, extent in names:
        expected[f"centroid_{name}"], expected[name] = (
            peer[f"centroid-{axis}"],
            peer[f"bbox-{axis}"],
        )
        expected[extent] = peer[f"bbox-{axis + len(shape)}"] - expected[name]
    assert table.keys() == expected.keys()
    for name, column in table.items():
        np.testing.assert_allclose(column, expected[name])


def test_huge_labels_and_nan_values():
    table = ms.measure_regions([[10**12, 10**12, 5]], [[np.nan, 4, 8]])
    assert table["label"].tolist() == [5, 10**12]
    assert table["mean_0"].tolist() == [8, 4]


def test_labels_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="shape"):
        ms.measure_regions(np.ones((2, 3), int), np.ones((3, 2)))
