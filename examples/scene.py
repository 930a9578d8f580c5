"""
Fields in a scene
=================

Outline the fields of a generated 16-bit scene in blue, green, red and near infrared.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

import modeseek as ms

rng = np.random.default_rng(1)
covers = np.array(  # reflectance in ten-thousandths
    [[400, 700, 450, 4300], [500, 850, 750, 3000], [1100, 1500, 1900, 2600], [250, 400, 250, 2400]]
)
rows, columns = np.indices((240, 320))
strips = np.digitize(rows + 0.25 * columns, rng.uniform(35, 60, 8).cumsum())
plots = (columns - 0.25 * rows + rng.uniform(60, 120, 9)[strips]) // rng.uniform(45, 80, 9)[strips]
fields = strips * 12 + plots.astype(int)
scene = (covers[rng.integers(4, size=108)] * rng.uniform(0.75, 1.25, (108, 4)))[fields]
scene[abs(rows - 150 + 0.3 * columns - 18 * np.sin(columns / 30)) < 6] = 550, 600, 400, 250
scene = rng.normal(gaussian_filter(scene, (0.6, 0.6, 0)), 70).clip(0).astype(np.uint16)

labels = ms.mean_shift_segment(scene, size=1500)
print(labels.max() + 1, "regions")
ms.io.write_image("scene.jpg", ms.draw.boundaries(labels, scene[..., [3, 2, 1]]))
