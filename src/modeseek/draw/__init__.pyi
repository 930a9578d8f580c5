from ._classes import class_colors as class_colors, plot_classes as plot_classes
from ._display import side_by_side as side_by_side, to_rgb8 as to_rgb8
from ._points import (
    animate_paths as animate_paths,
    plot_clusters as plot_clusters,
    plot_iterations as plot_iterations,
    plot_trajectories as plot_trajectories,
)
from ._regions import (
    boundaries as boundaries,
    mean_colors as mean_colors,
    random_colors as random_colors,
)
from ._targets import objects as objects, paths as paths, targets as targets
