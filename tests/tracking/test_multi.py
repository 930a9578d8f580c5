import numpy as np
import pytest

import modeseek as ms

from cases import herd, line

CROSSING = [line((30, 84), (210, 84)), line((210, 92), (30, 92))]


def follow(frames, boxes, **options):
    tracker = ms.MultiTracker(**options)
    for box in boxes[:, 0]:
        tracker.add(frames[0], box)
    return [tracker.states, *map(tracker.update, frames[1:])]


def overlaps(boxes, states):
    return ms.metrics.box_overlaps(boxes, [state.box for state in states])


@pytest.mark.parametrize("pan", [0, 3])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_twins_keep_their_numbers_through_a_crossing(pan, n_jobs):
    frames, boxes, _ = herd(CROSSING, pan=pan)
    found = follow(frames, boxes, n_jobs=n_jobs)
    for number, own in enumerate(boxes, 1):
        states = [one[number] for one in found]
        assert overlaps(own, states)[-10:].min() > 0.7
        assert all(s.lost or o > 0.2 for s, o in zip(states, overlaps(own, states), strict=True))


@pytest.mark.parametrize("scale", [None, 1e290], ids=["8 bits", "huge floats"])
def test_a_lone_target_is_not_swapped_for_a_twin_that_crosses_it(scale):
    frames, boxes, _ = herd(CROSSING)
    states = ms.track([scale * frame for frame in frames] if scale else frames, boxes[0, 0])
    assert overlaps(boxes[0], states)[-10:].min() > 0.7


def test_one_behind_another_is_lost_and_comes_out():
    path = np.r_[
        line((30, 90), (120, 90), 30), line((120, 90), (120, 90), 15), line((120, 90), (30, 90), 30)
    ]
    front = np.r_[line((120, 20), (120, 90), 20), line((120, 90), (120, 90), 55)]
    frames, boxes, _ = herd([path, front], tints=[(210, 70, 60), (40, 50, 200)])
    found = follow(frames, boxes)
    assert (found[40][1].lost, found[40][2].lost) == (True, False)
    assert overlaps(boxes[:, -1], found[-1].values()).min() > 0.7


@pytest.mark.parametrize("is_single", [False, True])
def test_a_twin_in_view_is_not_taken_for_one_in_a_shelter(is_single):
    frames, boxes, _ = herd([line((20, 60), (220, 60), 100), line((90, 115), (150, 115), 100)])
    for frame in frames:
        frame[35:85, 90:150] = 30
    states = (
        ms.track(frames, boxes[0, 0])
        if is_single
        else [one[1] for one in follow(frames, boxes[:1])]
    )
    assert states[50].lost
    assert all(s.lost or o > 0.1 for s, o in zip(states, overlaps(boxes[0], states), strict=True))
    assert overlaps(boxes[0], states)[-1] > 0.6


@pytest.mark.parametrize("is_single", [False, True])
def test_one_that_left_stays_lost_until_it_comes_in_at_an_edge(is_single):
    away = np.r_[
        line((60, 60), (-40, 60), 30), line((-40, 60), (-40, 60), 30), line((-40, 60), (60, 60), 30)
    ]
    twin = np.r_[line((999, 0), (999, 0), 35), line((100, 110), (160, 110), 55)]
    frames, boxes, _ = herd([away, twin])
    states = (
        ms.track(frames, boxes[0, 0])
        if is_single
        else [one[1] for one in follow(frames, boxes[:1])]
    )
    assert all(state.lost for state in states[24:66])
    assert not states[-1].lost
    assert overlaps(boxes[0], states)[-1] > 0.6


def test_a_target_is_kept_when_the_camera_starts_to_move():
    still, boxes, _ = herd([line((30, 90), (120, 90), 30)])
    panned = [np.roll(still[-1], -5 * n, axis=1) for n in range(1, 16)]
    state = follow(still + panned, boxes)[-1][1]
    assert not state.lost
    assert state.center == pytest.approx((45, 90), abs=4)


def test_a_later_box_corrects_a_target_and_one_can_be_removed():
    frames, boxes, _ = herd([line((30, 40), (210, 40)), line((30, 140), (210, 140))])
    tracker = ms.MultiTracker()
    assert tracker.add(frames[0], boxes[0, 0], 7) == 7
    for number, frame in enumerate(frames[1:], 1):
        tracker.update(frame)
        if number == 30:
            tracker.add(frame, boxes[1, 30], 7)
    assert overlaps(boxes[1, -1:], tracker.states.values())[0] > 0.7
    assert tracker.add(frames[-1], boxes[0, -1]) == 8
    tracker.remove(7)
    assert list(tracker.update(frames[-1])) == [8]


@pytest.mark.parametrize("options", [{"moving": True}, {"count": 2}])
def test_what_moves_needs_no_box(options):
    frames, boxes, _ = herd(CROSSING)
    found = follow(frames, boxes[:0], background=frames[::3], **options)
    rows = [(at, n, *s.box) for at, one in enumerate(found) for n, s in one.items() if not s.lost]
    truth = [(at, n, *box) for n, own in enumerate(boxes) for at, box in enumerate(own)]
    assert {row[1] for row in rows} == {1, 2}
    assert ms.metrics.idf1(truth, rows) > 0.85


def test_a_thing_that_leaves_is_ended():
    frames, boxes, _ = herd([line((-30, 90), (300, 90), 80)])
    found = follow(frames, boxes[:0], moving=True)
    assert (list(found[0]), list(found[40]), list(found[-1])) == ([], [1], [])


def test_opencvs_calls():
    frames, boxes, _ = herd([line((30, 90), (90, 90), 20)])
    tracker = ms.opencv.TrackerMeanShift_create()
    with pytest.raises(ValueError, match="init"):
        tracker.update(frames[0])
    assert tracker.init(frames[0], boxes[0, 0]) is None
    ok, box = [tracker.update(frame) for frame in frames[1:]][-1]
    assert ok is True
    assert all(type(side) is int for side in box)
    assert box == pytest.approx(boxes[0, -1], abs=2)
    assert tracker.update(0 * frames[0]) == (False, (0, 0, 0, 0))


@pytest.mark.parametrize("seed", range(8))
def test_mota_and_idf1_are_those_of_motmetrics(seed):
    mm, rng = pytest.importorskip("motmetrics"), np.random.default_rng(seed)
    truth = np.array([(f, n, 6 * n + f, 0, 20, 20) for f in range(30) for n in range(4)], float)
    found = truth + np.c_[np.zeros((120, 2)), rng.normal(0, 3, (120, 4))]
    found[:, 1] = (found[:, 1] + found[:, 0] // 11) % 5
    truth, found = (rows[rng.random(120) < 0.85] for rows in (truth, found))
    events = mm.MOTAccumulator(auto_id=True)
    for frame in range(30):
        ours, theirs = truth[truth[:, 0] == frame], found[found[:, 0] == frame]
        costs = 1 - np.array(
            [[ms.metrics.box_overlaps([a[2:]], [b[2:]])[0] for b in theirs] for a in ours]
        )
        events.update(ours[:, 1], theirs[:, 1], np.where(costs <= 0.5, costs, np.nan))
    expected = mm.metrics.create().compute(events, metrics=["mota", "idf1"]).iloc[0]
    assert [ms.metrics.mota(truth, found), ms.metrics.idf1(truth, found)] == pytest.approx(
        list(expected)
    )
