from . import draw as draw, io as io, metrics as metrics, opencv as opencv
from ._core.threads import report_progress as report_progress
from .classify import (
    PixelFit as PixelFit,
    classify_pixels as classify_pixels,
    classify_regions as classify_regions,
    fit_pixels as fit_pixels,
)
from .cluster import (
    MeanShift as MeanShift,
    ModeClustering as ModeClustering,
    estimate_bandwidth as estimate_bandwidth,
    get_bin_seeds as get_bin_seeds,
    mean_shift as mean_shift,
)
from .filtering import (
    estimate_range_radius as estimate_range_radius,
    mean_shift_filter as mean_shift_filter,
)
from .fuzzy import (
    FuzzyCMeans as FuzzyCMeans,
    KernelFuzzyCMeans as KernelFuzzyCMeans,
    segment_motion as segment_motion,
)
from .mixture import (
    BSplineMixture as BSplineMixture,
    ChebyshevMixture as ChebyshevMixture,
    GaussianMixture as GaussianMixture,
    HillDown as HillDown,
)
from .motion import moving_objects as moving_objects
from .segmentation import (
    Outline as Outline,
    RegionHierarchy as RegionHierarchy,
    extract_foreground as extract_foreground,
    flood_fill_labels as flood_fill_labels,
    mean_shift_edges as mean_shift_edges,
    mean_shift_segment as mean_shift_segment,
    measure_regions as measure_regions,
    region_hierarchy as region_hierarchy,
    region_outlines as region_outlines,
    split_touching as split_touching,
)
from .tracking import (
    MeanShiftTracker as MeanShiftTracker,
    MultiTracker as MultiTracker,
    TrackState as TrackState,
    track as track,
)

__version__: str
