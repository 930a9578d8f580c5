"""
Many targets
============

Follow eight generated insects over gravel, with no box given.
"""

from collections import defaultdict

import numpy as np
from skimage import data, draw

import modeseek as ms

rng = np.random.default_rng(2)
ground = 150 + data.gravel()[:240, :320, None].repeat(3, axis=2) // 4
middles = np.indices((2, 4)).reshape(2, -1).T * (100, 66) + (70, 60)
radii, phases = rng.uniform(25, 48, (8, 2)), rng.uniform(0, 2 * np.pi, (8, 1))
speeds = rng.uniform(0.04, 0.07, (8, 1)) * rng.choice([-1, 1], (8, 1))
frames = np.stack([ground] * 100)
for number, frame in enumerate(frames):
    for row, column in middles + radii * np.cos(phases + speeds * number + (0, np.pi / 2)):
        frame[draw.ellipse(row, column, 6, 8, ground.shape[:2])] = 70, 45, 30

tracker, centers = ms.MultiTracker(moving=True, background=frames[::4]), defaultdict(list)
for frame in frames:
    states = tracker.update(frame)
    for target, state in states.items():
        centers[target].append(state.center)
print(len(centers), "targets")
ms.io.write_image("crowd.jpg", ms.draw.targets(ms.draw.paths(frame, centers), states))
