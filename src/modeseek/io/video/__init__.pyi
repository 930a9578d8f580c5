from ._codecs import VIDEO_SUFFIXES as VIDEO_SUFFIXES, write_video as write_video
from ._frame import TimedFrame as TimedFrame
from ._live import StalledError as StalledError, is_live as is_live
from ._video import Video as Video, read_video as read_video
