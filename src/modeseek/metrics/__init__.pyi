from ._boundaries import (
    BoundaryMatch as BoundaryMatch,
    boundary_f as boundary_f,
    boundary_map as boundary_map,
    match_boundaries as match_boundaries,
)
from ._boxes import (
    box_overlaps as box_overlaps,
    center_precision as center_precision,
    success_auc as success_auc,
)
from ._identities import idf1 as idf1, mota as mota
from ._partitions import (
    adjusted_rand_index as adjusted_rand_index,
    count_error as count_error,
    covering as covering,
    dice as dice,
    f_measure as f_measure,
    matched_accuracy as matched_accuracy,
    object_f1 as object_f1,
    probabilistic_rand_index as probabilistic_rand_index,
    variation_of_information as variation_of_information,
)
from ._report import ScoreSheet as ScoreSheet
from ._validity import (
    partition_coefficient as partition_coefficient,
    partition_entropy as partition_entropy,
    xie_beni as xie_beni,
)
