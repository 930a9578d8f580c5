from ._filter import pyrMeanShiftFiltering as pyrMeanShiftFiltering
from ._histograms import calcBackProject as calcBackProject, calcHist as calcHist
from ._termcrit import (
    TERM_CRITERIA_COUNT as TERM_CRITERIA_COUNT,
    TERM_CRITERIA_EPS as TERM_CRITERIA_EPS,
    TERM_CRITERIA_MAX_ITER as TERM_CRITERIA_MAX_ITER,
)
from ._tracker import (
    TrackerMeanShift as TrackerMeanShift,
    TrackerMeanShift_create as TrackerMeanShift_create,
)
from ._windows import CamShift as CamShift, meanShift as meanShift
