from ._columns import (
    name_columns as name_columns,
    select_like as select_like,
    select_points as select_points,
)
from ._compile_all import list_first_runs as list_first_runs
from ._estimators import make_classifier as make_classifier, make_estimator as make_estimator
from ._films import (
    MASK_NAMES as MASK_NAMES,
    Overlay as Overlay,
    find_share_done as find_share_done,
    follow_targets as follow_targets,
    label_frames as label_frames,
    write_mask as write_mask,
)
from ._images import (
    ImageJob as ImageJob,
    choose_opencv_options as choose_opencv_options,
    load_mask as load_mask,
    mask_labels as mask_labels,
    read_features as read_features,
    read_mask as read_mask,
)
from ._outputs import Drafts as Drafts, Protected as Protected
from ._points import Points as Points
from ._regions import find_subject as find_subject, read_size as read_size
from ._series import work_by_frame as work_by_frame
