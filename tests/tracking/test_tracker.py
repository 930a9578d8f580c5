import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import modeseek as ms

from cases import PHOTO, SQUARE, film

METHODS = ["fused", "classic", "particle"]
WALK = film([(60 + 3 * n, 70 + n, 40, 28, 0) for n in range(30)])


def overlaps(truth, states):
    return ms.metrics.box_overlaps(truth, [state.box for state in states])


@pytest.mark.parametrize("method", ["fused", "classic"])
def test_a_square_is_found_within_half_a_pixel(method):
    before = np.roll(SQUARE, (-3, -4), axis=(0, 1))
    state = ms.MeanShiftTracker(before, (26, 17, 10, 10), method=method).update(SQUARE)
    assert state.box == pytest.approx((30, 20, 10, 10), abs=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_a_target_that_has_gone_is_lost_at_its_size_and_found_on_return(method):
    states = ms.track([SQUARE, *[0 * SQUARE] * 20, *[SQUARE] * 9], (30, 20, 10, 10), method=method)
    assert all(state.lost and state.box[2:] == (10, 10) for state in states[1:21])
    assert not states[-1].lost
    assert states[-1].center == pytest.approx((35, 25), abs=1.5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("colour", [(255, 255, 255), (255, 0, 0), (228, 78, 78)])
def test_plain_targets_on_grey_are_followed(method, colour):
    frames = [np.where(np.roll(SQUARE, 2 * n, 1)[..., None], colour, 128) for n in range(15)]
    last = ms.track(np.uint8(frames), (30, 20, 10, 10), method=method)[-1]
    assert last.box == pytest.approx((58, 20, 10, 10), abs=1.5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame[..., 0],
        lambda frame: frame.astype(np.uint16) * 257,
        lambda frame: frame[..., 0].astype(np.uint16) + 30_000,
        lambda frame: np.where(frame == 100, np.nan, frame / 255),
        lambda frame: np.dstack([frame, frame[..., :1]]),
    ],
    ids=["rgb", "grey", "16-bit", "thermal", "float with NaN", "rgba"],
)
def test_frames_of_any_depth(method, convert):
    frames, truth = WALK
    states = ms.track(map(convert, frames), truth[0], method=method)
    assert states[0].box == pytest.approx(truth[0])
    assert overlaps(truth, states).mean() > (0.9 if method == "fused" else 0.7)
    assert not any(state.lost for state in states)


@pytest.mark.parametrize("method", METHODS)
def test_the_layout_in_memory_changes_nothing(method):
    frames, truth = WALK
    views = [frame[..., ::-1].copy()[..., ::-1] for frame in frames]
    expected, found = (ms.track(clip, truth[0], method=method) for clip in (frames, views))
    np.testing.assert_allclose([s.box for s in found], [s.box for s in expected], atol=1e-3)
    assert frames[0].flags.writeable


@pytest.mark.parametrize(
    "pose",
    [
        lambda t: (120, 90, 30 * 2.5**t, 24 * 2.5**t, 0),
        lambda t: (120, 90, 80 / 2.5**t, 64 / 2.5**t, 0),
        lambda t: (100 + 40 * t, 90, 36 + 30 * t, 36 - 8 * t, 0),
        lambda t: (120, 90, 60, 24, 120 * t),
        lambda t: (120, 90, 60, 24, 40 - 90 * t),
        lambda t: (120 + 80 * np.sin(30 * t), 90, 24, 20, 0),
    ],
    ids=["grows", "shrinks", "stretches", "turns", "starts tilted", "darts"],
)
def test_size_shape_turn_and_speed_are_followed(pose):
    frames, truth = film(map(pose, np.linspace(0, 1, 60)))
    states = ms.track(frames, truth[0])
    assert overlaps(truth, states).min() > 0.75
    assert abs((states[-1].angle - pose(1)[4] + 90) % 180 - 90) < 8


@pytest.mark.parametrize("shape", [(180, 240), (600, 1100)])
@pytest.mark.parametrize("is_grey", [False, True])
def test_a_target_is_found_again_wherever_it_could_have_got_to(shape, is_grey):
    far = (shape[1] - 40, shape[0] - 30, 36, 28, 0)
    frames, truth = film([(40, 40, 36, 28, 0)] * 5 + [None] + [far] * 5, shape=shape)
    frames = [frame[..., 0] if is_grey else frame for frame in frames]
    assert ms.track(frames, truth[0])[-1].lost
    frames, truth = frames[:5] + frames[5:6] * (shape[1] // 12) + frames[6:], truth[[0, -1]]
    states = ms.track(frames, truth[0])
    assert [state.lost for state in states[:10]] == [False] * 5 + [True] * 5
    assert overlaps(truth[1:], states[-1:])[0] > 0.85


def test_a_target_that_walks_out_is_lost_and_one_behind_a_wall_comes_out():
    frames, truth = film([(30 + 3 * n, 90, 30, 30, 0) for n in range(90)])
    for frame in frames:
        frame[:, 90:150] = 40
    states = ms.track(frames, truth[0])
    assert all(state.lost for state in states[26:35] + states[77:])
    assert overlaps(truth, states)[48:64].min() > 0.7
    assert states[-1].box[2:] == pytest.approx((30, 30), rel=0.25)


def plain_film(boxes, light=lambda _: 1):
    for number, (x, y, width, height) in enumerate(np.rint(boxes).astype(int)):
        frame = PHOTO.copy()
        frame[y : y + height, x : x + width] = 32, 64, 224
        yield (frame * light(number)).astype(np.uint8)


def test_a_plain_target_is_kept_as_the_light_fades():
    truth = [(20 + 2 * n, 60, 24, 30) for n in range(50)]
    states = ms.track(plain_film(truth, lambda n: 1 - n / 120), truth[0])
    assert overlaps(truth, states).min() > 0.8


@pytest.mark.parametrize(("before", "after"), [(1, 0.4), (1, 0.6), (0.5, 1)])
def test_a_plain_target_is_kept_when_a_light_is_switched(before, after):
    truth = [(20 + 2 * n, 60, 24, 30) for n in range(40)]
    states = ms.track(plain_film(truth, lambda n: before if n < 20 else after), truth[0])
    assert overlaps(truth, states).min() > 0.8
    assert not any(state.lost for state in states)


@pytest.mark.parametrize("y", [20, 70, 120])
def test_a_plain_target_that_slides_behind_a_wall_is_not_swapped_for_the_ground(y):
    truth = [(10 + 2 * n, y, 24, 24) for n in range(66)]
    frames = np.array(list(plain_film(truth)))
    frames[:, :, 60:110] = 40, 160, 40
    states = ms.track(frames, truth[0])
    assert states[32].lost
    assert overlaps(truth, states)[-1] > 0.6


def test_a_plain_target_comes_out_of_hiding_at_its_full_size():
    frames = np.array([np.roll(SQUARE.repeat(2, 0).repeat(2, 1), n - 50, 1) for n in range(125)])
    frames[..., 50:100] = 90
    assert ms.track(frames, (10, 40, 20, 20))[-1].box == pytest.approx((134, 40, 20, 20), abs=3)


def test_a_target_that_returns_larger_is_found():
    frames, truth = film([(40, 40, 30, 24, 0)] * 5 + [None] * 15 + [(170, 120, 48, 38, 0)] * 10)
    assert overlaps(truth, ms.track(frames, truth[0]))[-1] > 0.8


def test_a_plain_target_that_returns_larger_regains_its_size():
    truth = [(40, 60, 24, 24)] * 10 + [(0, 0, 0, 0)] * 10 + [(60, 50, 44, 44)] * 20
    assert overlaps(truth[-1:], ms.track(plain_film(truth), truth[0])[-1:])[0] > 0.7


def test_a_flat_disc_keeps_its_size():
    rows, columns = np.indices((120, 160))
    frames = [np.hypot(rows - 60, columns - 80 - 40 * np.sin(n / 15)) < 12 for n in range(300)]
    sizes = np.array([state.box[2:] for state in ms.track(frames, (68.5, 48.5, 24, 24))])
    assert abs(sizes - 24).max() < 2.5


@pytest.mark.parametrize("method", METHODS)
def test_back_projection_picks_out_the_target(method):
    frames, truth = WALK
    likely = ms.MeanShiftTracker(frames[0], truth[0], method=method).back_project(frames[0])
    assert likely.shape == frames[0].shape[:2]
    assert 0 <= likely.min() <= likely.max() <= 1
    assert likely[62:78, 48:72].mean() > 4 * likely[120:].mean()


@pytest.mark.parametrize("method", METHODS)
def test_a_held_target_takes_no_memory_for_a_large_frame_or_a_long_clip(method):
    frame = np.zeros((3000, 4000, 3), np.uint8)[..., ::-1]
    frame[:180, :240] = WALK[0][0]
    tracker = ms.MeanShiftTracker(frame, WALK[1][0], method=method)
    tracker.update(frame)
    tracemalloc.start()
    assert not any(tracker.update(frame).lost for _ in range(100))
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 500_000
    assert peak < 3_000_000


@settings(max_examples=60)
@given(st.data(), st.sampled_from(METHODS), st.integers(2, 70), st.integers(2, 70))
def test_any_box_on_any_frames_gives_a_sound_state(data, method, n_rows, n_columns):
    x, y = data.draw(st.floats(-5, n_columns - 2)), data.draw(st.floats(-5, n_rows - 2))
    width, height = (data.draw(st.floats(2.01, 300)) - min(start, 0) for start in (x, y))
    levels = data.draw(st.sampled_from([1, 2, 256]))
    frames = np.random.default_rng(0).integers(0, levels, (5, n_rows, n_columns, 3), np.uint8)
    for state in ms.track(frames, (x, y, width, height), method=method):
        assert np.isfinite(state.box).all()
        assert min(state.box[2:]) > 0
        assert 0 <= state.score <= 1
        assert 0 <= state.angle < 180


@pytest.mark.parametrize(
    ("frames", "box", "message"),
    [
        ([SQUARE], (200, 200, 10, 10), "outside the frame, which is 80 x 60"),
        ([SQUARE], (5, 5, 0, 10), "no area"),
        ([SQUARE], (5, 5, np.nan, 10), "no area"),
        ([SQUARE], (5, 5, 10), "four numbers"),
        ([SQUARE], (79, 5, 10, 10), "at least 2 pixels"),
        ([], (5, 5, 10, 10), "no frames"),
        ([SQUARE, SQUARE[1:]], (5, 5, 10, 10), "from 80 x 60 uint8 to 80 x 59"),
        ([SQUARE[0]], (5, 5, 10, 10), "grey, RGB"),
    ],
)
def test_bad_input_is_named(frames, box, message):
    with pytest.raises(ValueError, match=message):
        ms.track(frames, box)


@pytest.mark.parametrize(("method", "least"), [("fused", 0.52), ("classic", 0.33)])
def test_accuracy_on_public_sequences(public_data, method, least):
    scores = []
    for path in public_data.glob("tracking/*/video.mp4"):
        truth = ms.io.read_boxes(path.with_name("groundtruth.txt")).boxes
        states = ms.track(ms.io.read_video(path), truth[0], method=method)
        scores.append(ms.metrics.success_auc(truth, [state.box for state in states]))
    assert np.mean(scores) >= least
