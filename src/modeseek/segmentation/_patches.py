"""The regions of an image of any size: found a tile at a time, and joined across the seams."""

import functools
from typing import Any

import numpy as np

from modeseek._arrays import Raster
from modeseek._tiles import Tile, keep_labels, renumber_tiles
from modeseek.segmentation import _graph as graph
from modeseek.segmentation._channels import has_colour, to_channels
from modeseek.segmentation._evidence import (
    Evidence,
    drop_colour,
    gather_evidence,
    gather_means,
    mark_blur,
)
from modeseek.segmentation._graph import Labels
from modeseek.segmentation._leaves import LEAVES, Plan, find_leaves
from modeseek.segmentation._seams import Patch, join_patches, list_seam_faces, trim_rims


def find_regions(raster: Raster, plan: Plan) -> tuple[Labels, Evidence | None]:
    """Labels, lazy if `raster` is, and for the leaves of a hierarchy what is known of them."""
    job = functools.partial(_find_patch, plan)
    labels, patches = keep_labels(job, plan.tiling, raster)
    is_grey = not any(patch.has_colour for patch in patches)
    if len(patches) == 1:
        evidence = patches[0].evidence
    else:
        tables, evidence = join_patches(patches, plan.tiling, plan.min_size)
        labels = renumber_tiles(labels, tables, plan.tiling)
    if plan.style != LEAVES:
        return labels, None
    return labels, mark_blur(drop_colour(evidence) if is_grey else evidence, plan.factor)


def _find_patch(plan: Plan, tile: Tile, window: Raster) -> tuple[Labels, Patch]:
    leaves, is_alone = find_leaves(window, plan, tile.n_jobs), tile.core == tile.window
    if is_alone and plan.style != LEAVES:
        return leaves.labels, Patch(None)  # type: ignore[arg-type]
    labels = pieces = leaves.labels
    if not is_alone:
        pieces, labels = graph.label_pieces(labels[tile.inner].copy()), np.zeros_like(labels)
        labels[tile.inner] = pieces
    is_coloured, seam_faces = True, np.empty((0, 0), np.float32)
    if plan.style == LEAVES:
        is_lab = plan.standard.color_space is not None
        channels = to_channels(leaves.reduced, leaves.statistics, is_lab=is_lab)
        is_coloured = has_colour(channels)
        # Another tile may have colour where this one has none.
        channels = channels[:1] if is_alone and not is_coloured else channels
        seams = list_seam_faces(tile, window.grid)
        evidence, seam_faces = gather_evidence(leaves._replace(labels=labels), channels, seams)
    else:
        evidence = gather_means(labels, leaves.values)
    if is_alone:
        return pieces, Patch(evidence, is_coloured)
    firsts = np.array(np.unravel_index(graph.find_firsts(pieces), tile.shape))
    grid = [cuts[-1] for cuts in plan.tiling.cuts]
    places: Any = np.ravel_multi_index(firsts + tile.corner[:, None], grid)
    rims = trim_rims(tile, leaves.labels, pieces, plan.factor)
    return pieces, Patch(evidence, is_coloured, places, rims, seam_faces, leaves.fuse_within)
