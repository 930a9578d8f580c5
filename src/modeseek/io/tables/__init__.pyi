from ._boxes import (
    Boxes as Boxes,
    Start as Start,
    read_boxes as read_boxes,
    read_starts as read_starts,
)
from ._read import read_table as read_table
from ._table import Table as Table, find_unused_name as find_unused_name
from ._tracks import (
    TRACK_SUFFIXES as TRACK_SUFFIXES,
    TrackFormat as TrackFormat,
    write_track as write_track,
)
from ._trajectories import Trajectories as Trajectories, read_trajectories as read_trajectories
from ._write import TABLE_SUFFIXES as TABLE_SUFFIXES, write_table as write_table
