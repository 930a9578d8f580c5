from ._flood import flood_fill_labels as flood_fill_labels
from ._hierarchy import RegionHierarchy as RegionHierarchy
from ._hierarchy import region_hierarchy as region_hierarchy
from ._measure import measure_regions as measure_regions
from ._outlines import Outline as Outline
from ._outlines import region_outlines as region_outlines
from ._segment import mean_shift_segment as mean_shift_segment
