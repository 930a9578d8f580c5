from ._crowd import Crowd as Crowd
from ._multi import MultiTracker as MultiTracker
from ._state import TrackState as TrackState, by_number as by_number
from ._tracker import MeanShiftTracker as MeanShiftTracker, track as track
