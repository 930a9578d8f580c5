from .files import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from .images import (
    Geometry as Geometry,
    LoadedImage as LoadedImage,
    Placement as Placement,
    load_image as load_image,
    lossless_suffix as lossless_suffix,
    read_image as read_image,
    read_labels as read_labels,
    read_truths as read_truths,
    write_animation as write_animation,
    write_figure as write_figure,
    write_image as write_image,
    write_labels as write_labels,
)
from .tables import (
    Boxes as Boxes,
    Start as Start,
    Table as Table,
    Trajectories as Trajectories,
    read_boxes as read_boxes,
    read_starts as read_starts,
    read_table as read_table,
    read_trajectories as read_trajectories,
    write_table as write_table,
    write_track as write_track,
)
from .vectors import (
    Training as Training,
    read_training as read_training,
    tabulate_regions as tabulate_regions,
    write_outlines as write_outlines,
)
from .video import (
    TimedFrame as TimedFrame,
    Video as Video,
    read_video as read_video,
    write_video as write_video,
)
