"""Where the target will be next, if it keeps its velocity."""

# The variance of the acceleration, as a multiple of that of a measurement.
_AGILITY = 0.5
_COASTING = 0.9  # the share of its velocity that an unseen target keeps


class Kalman:
    """A constant-velocity filter. Both axes have one covariance, so a place is a complex number."""

    def __init__(self, x: float, y: float) -> None:
        self._place, self._velocity = complex(x, y), 0j
        self._covariance = 1.0, 0.0, 1.0  # of place, of both, of velocity

    def predict(self) -> tuple[float, float]:
        """Step one frame on."""
        place, both, velocity = self._covariance
        self._covariance = (
            place + 2 * both + velocity + _AGILITY / 4,
            both + velocity + _AGILITY / 2,
            velocity + _AGILITY,
        )
        self._place += self._velocity
        return self._place.real, self._place.imag

    def correct(self, x: float, y: float) -> None:
        """Take in where the target was seen."""
        place, both, velocity = self._covariance
        surprise, spread = complex(x, y) - self._place, place + 1
        self._place += place / spread * surprise
        self._velocity += both / spread * surprise
        self._covariance = place / spread, both / spread, velocity - both * both / spread

    def coast(self) -> None:
        """Take in that it was not seen."""
        self._velocity *= _COASTING
