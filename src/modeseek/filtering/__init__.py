"""The mean shift filter: each pixel climbs to its mode in position and value together."""

from modeseek.filtering._filter import estimate_range_radius, mean_shift_filter

__all__ = ["estimate_range_radius", "mean_shift_filter"]
