"""
Touching nuclei
===============

Count generated nuclei that touch, differ in brightness and lie in uneven light.
"""

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import draw

import modeseek as ms

rng = np.random.default_rng(4)
image = np.zeros((240, 320))
for row, column in np.indices((6, 8)).reshape(2, -1).T * 37 + 29 + rng.uniform(-7, 7, (48, 2)):
    radii, turn = rng.uniform((11, 14), (15, 20)), rng.uniform(0, np.pi)
    image[draw.ellipse(row, column, *radii, image.shape, turn)] = rng.uniform(70, 160)
grain = 1 + gaussian_filter(rng.normal(size=image.shape), 1.5) / 2
image = rng.poisson(gaussian_filter(image * grain, 1) + np.linspace(10, 50, 320))

labels = ms.split_touching(image)
print(labels.max(), "of 48 nuclei")
ms.io.write_image("split.jpg", ms.draw.boundaries(labels, image))
