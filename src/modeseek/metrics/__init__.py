"""Scores of a clustering or segmentation against one ground truth or several.

Each takes ``(truth, labels)``. `truth` has the shape of `labels`, or is a sequence of such arrays,
one for each person who drew one. Every distinct value is a class, 0 and -1 included; `mask` is
True where an element counts. The scores of a track take a box for each frame instead, and the
validity indices of a fuzzy partition need no truth.
"""

from modeseek.metrics._boundaries import BoundaryMatch, boundary_f, boundary_map, match_boundaries
from modeseek.metrics._boxes import box_overlaps, center_precision, success_auc
from modeseek.metrics._partitions import (
    adjusted_rand_index,
    covering,
    dice,
    f_measure,
    matched_accuracy,
    probabilistic_rand_index,
    variation_of_information,
)
from modeseek.metrics._report import ScoreSheet
from modeseek.metrics._validity import partition_coefficient, partition_entropy, xie_beni

__all__ = [
    "BoundaryMatch",
    "ScoreSheet",
    "adjusted_rand_index",
    "boundary_f",
    "boundary_map",
    "box_overlaps",
    "center_precision",
    "covering",
    "dice",
    "f_measure",
    "match_boundaries",
    "matched_accuracy",
    "partition_coefficient",
    "partition_entropy",
    "probabilistic_rand_index",
    "success_auc",
    "variation_of_information",
    "xie_beni",
]
