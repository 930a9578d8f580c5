"""Print benchmark tables in Markdown: python benchmarks/run.py [SUITE ...]

Peers are measured in the same run, so run nothing else meanwhile.
"""

import sys

import classes
import corners
import films
import fuzzy
import gpu
import growth
import images
import nuclei
import points
import regions
import scenes
import slowest
import streams
import tables
import tracking
import viewer

SUITES = {
    suite.__name__: suite
    for suite in (
        *(images.opencv, images.filter, images.segment, images.large),
        *(regions.regions, regions.edges, regions.extraction),
        *(scenes.scenes, scenes.geopackage, nuclei.nuclei),
        *(points.sklearn, points.binned, points.scale, points.agreement),
        *(tables.automatic, tables.no_clusters, tables.modes),
        *(fuzzy.iterations, fuzzy.starts, fuzzy.curves, fuzzy.contest, fuzzy.motion),
        *(classes.noise, classes.photographs, classes.brains, classes.pixels),
        *(films.many_targets, films.one_in_a_crowd, films.still_camera, films.moving_camera),
        *(tracking.trackers, tracking.frame_size, tracking.windows),
        *(
            corners.image_calls,
            corners.point_calls,
            corners.files,
            corners.awkward,
            corners.commands,
        ),
        *(slowest.slowest, growth.growth),
        *(viewer.viewer, streams.scene, streams.seams, streams.many_points, gpu.cuda),
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"There is no suite {unknown.pop()}. The suites are: {', '.join(SUITES)}")
    for name in sys.argv[1:] or SUITES:
        try:
            SUITES[name]()
        except SystemExit as missing_data:
            print(f"\nSkipped {name}. {missing_data}")
