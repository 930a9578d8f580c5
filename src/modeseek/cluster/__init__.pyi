from ._estimator import MeanShift as MeanShift
from ._mode_clustering import ModeClustering as ModeClustering
from ._sklearn_functions import (
    estimate_bandwidth as estimate_bandwidth,
    get_bin_seeds as get_bin_seeds,
    mean_shift as mean_shift,
)
