from ._state import TrackState as TrackState
from ._tracker import MeanShiftTracker as MeanShiftTracker
from ._tracker import track as track
