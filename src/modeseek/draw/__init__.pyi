from ._display import side_by_side as side_by_side
from ._display import to_rgb8 as to_rgb8
from ._points import animate_paths as animate_paths
from ._points import plot_clusters as plot_clusters
from ._points import plot_iterations as plot_iterations
from ._regions import boundaries as boundaries
from ._regions import mean_colors as mean_colors
from ._regions import random_colors as random_colors
