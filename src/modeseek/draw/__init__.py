"""Pictures of images and regions, as arrays."""

from modeseek.draw._display import side_by_side, to_rgb8
from modeseek.draw._regions import boundaries, mean_colors, random_colors

__all__ = ["boundaries", "mean_colors", "random_colors", "side_by_side", "to_rgb8"]
