"""Places on the globe, as latitude and longitude or as directions from its centre."""

import numpy as np

from modeseek._core.arrays import Array

EARTH_RADIUS = 6_371_008.8  # metres, the mean


def to_directions(places: Array) -> Array:
    """Unit vectors from rows of latitude and longitude in degrees."""
    latitude, longitude = np.radians(places.T)
    across = np.cos(latitude)
    return np.stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], axis=1
    )


def to_places(directions: Array) -> Array:
    """Latitude and longitude in degrees, from vectors of any length along the last axis."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.degrees(np.stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)], axis=-1))
