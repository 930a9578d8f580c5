from . import draw as draw
from . import io as io
from . import opencv as opencv
from ._parallel import report_progress as report_progress
from .filtering import estimate_range_radius as estimate_range_radius
from .filtering import mean_shift_filter as mean_shift_filter
