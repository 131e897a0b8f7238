"""Learning rates, hold durations, the region of interest, and restarts."""

import warnings

import numpy as np
import pytest

import otd
from tests.support.steerable_camera import SteerableCamera
from tests.support.subtractors import (
    Camera,
    compute_masks,
    create_subtractor,
    get_fraction,
    get_learnt_state,
    get_state,
    have_same_masks,
)


def compute_iou(mask, area):
    """Intersection over union of the foreground with a rectangle."""
    truth = np.zeros(mask.shape, bool)
    truth[area] = True
    return np.sum(truth & (mask == 255)) / np.sum(truth | (mask == 255))


def measure_hold_frames(rate=-1, max_frames=2000, warm_up=300, arrives=False, **settings):
    """Counts the frames in which at least half of a stationary square is foreground."""
    camera, subtractor = Camera((96, 72)), create_subtractor()
    for name, value in settings.items():
        getattr(subtractor, f"set{name}")(value)
    compute_masks(subtractor, camera.render_frames(warm_up, 0), rate)
    compute_masks(subtractor, [camera.render_square(x) for x in range(0, 40 * arrives, 5)], rate)
    for held in range(max_frames):
        if (
            get_fraction(
                subtractor.apply(camera.render_square(40), learningRate=rate)[camera.get_slices(40)]
            )
            < 0.5
        ):
            return held
    return max_frames


@pytest.mark.parametrize("shadows", [False, True])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("rate", [-1, 0, 0.1])
def test_object_is_detected_in_the_second_frame(shadows, grey, rate):
    camera, subtractor = Camera(grey=grey), create_subtractor(detectShadows=shadows)
    assert not subtractor.apply(camera.render_empty(), learningRate=rate).any()
    assert (
        compute_iou(
            subtractor.apply(camera.render_square(60), learningRate=rate), camera.get_slices(60)
        )
        > 0.8
    )


@pytest.mark.parametrize(("channels", "step"), [(1, 16), (3, 9)])
def test_second_frame_is_as_sensitive_as_in_mog2(channels, step):
    subtractor, frame = create_subtractor(), np.full((64, 80, channels), 100, np.uint8)
    subtractor.apply(frame)
    frame[20:44, 30:54] += step
    assert compute_iou(subtractor.apply(frame), np.s_[20:44, 30:54]) > 0.8


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_rate_0_freezes_the_model(dtype):
    camera, subtractor = Camera(), create_subtractor()
    compute_masks(subtractor, [frame.astype(dtype) for frame in camera.render_frames()])
    queries = [
        *camera.render_frames(2, 8),
        camera.render_empty(0.5),
        camera.render_empty(0),
        camera.render_empty(3),
    ]
    queries = [
        frame.astype(dtype) for frame in (*queries, np.roll(camera.render_empty(), 2, axis=1))
    ]
    queries.append(queries[3] * dtype(100))
    before, expected = get_learnt_state(subtractor), compute_masks(subtractor, queries, 0)
    assert expected.any()
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(queries))
        assert np.array_equal(
            compute_masks(subtractor, [queries[i] for i in order], 0), expected[order]
        )
    assert get_learnt_state(subtractor) == before


def test_queries_at_rate_0_do_not_affect_later_masks():
    camera, subtractor = Camera(), create_subtractor()
    frames = camera.render_frames(20, 20)
    for frame, expected in zip(frames, compute_masks(create_subtractor(), frames), strict=True):
        assert np.array_equal(subtractor.apply(frame), expected)
        subtractor.apply(255 - frame[::-1], learningRate=0)


def test_training_on_shuffled_frames():
    camera, subtractor = Camera(), create_subtractor()
    frames = camera.render_frames(20, 40)
    for seed in range(3):
        compute_masks(subtractor, np.random.default_rng(seed).permutation(frames))
    assert (
        compute_iou(
            subtractor.apply(camera.render_square(60), learningRate=0), camera.get_slices(60)
        )
        > 0.8
    )


@pytest.mark.parametrize("rate", [1, 2.5, np.inf])
def test_rate_1_restarts(rate):
    subtractor, fresh, frames = (
        Camera(kind="gravel").create_trained_subtractor(),
        create_subtractor(),
        Camera().render_frames(),
    )
    assert not subtractor.apply(frames[0], learningRate=rate).any()
    fresh.apply(frames[0])
    assert have_same_masks(subtractor, fresh, frames[1:])


def test_history_1_is_a_frame_difference():
    camera = Camera()
    subtractor = camera.create_trained_subtractor(5, history=1, detectShadows=False)
    assert compute_iou(subtractor.apply(camera.render_square(20)), camera.get_slices(20)) > 0.8
    assert get_fraction(subtractor.apply(camera.render_square(20))) < 0.002
    mask = subtractor.apply(camera.render_square(100))
    assert (
        min(get_fraction(mask[camera.get_slices(20)]), get_fraction(mask[camera.get_slices(100)]))
        > 0.8
    )
    assert get_fraction(subtractor.apply(camera.render_square(100))) < 0.002


@pytest.mark.parametrize("history", [3, 20, 100, 500])
def test_stopped_object_is_held_for_history_frames(history):
    assert measure_hold_frames(arrives=True, History=history) == pytest.approx(
        history, rel=0.15, abs=2
    )


@pytest.mark.parametrize(("history", "held"), [(20, 20), (500, 45)])
def test_object_that_appears_without_motion_has_a_short_hold(history, held):
    assert measure_hold_frames(History=history) == pytest.approx(held, abs=2)


@pytest.mark.parametrize("rate", [0.5, 0.1, 0.01, 0.001])
def test_explicit_rate_holds_as_long_as_in_mog2(rate):
    assert max(measure_hold_frames(rate), 0.1) == pytest.approx(
        max(0.11 / rate, 1), rel=0.25, abs=1.01
    )


def test_tiny_rate_never_absorbs():
    assert measure_hold_frames(0.00005, max_frames=400, warm_up=30) == 400


@pytest.mark.parametrize("frames", [0, 10, 150])
@pytest.mark.parametrize("rate", [-1, 0.01])
def test_hold_frames(frames, rate):
    assert measure_hold_frames(rate, HoldFrames=frames) == pytest.approx(frames, rel=0.15, abs=2)


def test_lower_background_ratio_holds_longer():
    ratios = 0.7, 0.9, 0.97
    low, default, high = (
        measure_hold_frames(arrives=True, History=50, BackgroundRatio=r) for r in ratios
    )
    assert low > default > high


def test_absorbed_object_enters_the_background_image():
    camera = Camera()
    subtractor = camera.create_trained_subtractor(history=20)
    compute_masks(subtractor, [camera.render_square(60) for _ in range(80)])
    assert np.abs(subtractor.getBackgroundImage()[camera.get_slices(60)] - camera.square).mean() < 5


@pytest.mark.parametrize("is_trained", [False, True])
def test_background_image_reveals_an_object_in_the_first_frame(is_trained):
    camera = Camera()
    subtractor = (
        Camera((80, 60), "gravel").create_trained_subtractor()
        if is_trained
        else create_subtractor()
    )
    subtractor.setBackgroundImage(clean := camera.render_empty())
    assert np.array_equal(subtractor.getBackgroundImage(), clean)
    for _ in range(100):
        assert compute_iou(subtractor.apply(camera.render_square(60)), camera.get_slices(60)) > 0.8


def create_left_half_roi(shape=(120, 160), dtype=np.uint8):
    roi = np.zeros(shape, dtype)
    roi[:, : shape[1] // 2] = 1
    return roi


@pytest.mark.parametrize(
    "roi",
    [
        create_left_half_roi(),
        create_left_half_roi(dtype=bool),
        create_left_half_roi(dtype=float) / 4,
        create_left_half_roi(dtype=np.uint16) * 256,
        create_left_half_roi((120, 160, 3)) * np.uint8([0, 0, 255]),
        create_left_half_roi((30, 40)),
        np.asfortranarray(create_left_half_roi()),
    ],
    ids=lambda roi: f"{roi.dtype}{roi.shape}",
)
def test_only_the_roi_is_processed(roi):
    camera = Camera()
    subtractor = camera.create_trained_subtractor()
    subtractor.setROI(roi)
    mask = subtractor.apply(camera.render_square(64))
    assert get_fraction(mask[camera.get_slices(64)][:, :16]) > 0.8
    assert not mask[:, 80:].any()
    subtractor.setROI(None)
    assert compute_iou(subtractor.apply(camera.render_square(100)), camera.get_slices(100)) > 0.8


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_pixels_outside_the_roi_do_not_affect_masks(dtype):
    clean_frames = np.array(Camera().render_frames(30, 30), dtype)
    noisy_frames = clean_frames.copy()
    noisy_frames[1:, :, 80:] = np.random.default_rng(0).integers(
        0, 256, noisy_frames[1:, :, 80:].shape
    )
    first, second = create_subtractor(), create_subtractor()
    first.setROI(create_left_half_roi())
    second.setROI(create_left_half_roi())
    assert np.mean(compute_masks(first, clean_frames) != compute_masks(second, noisy_frames)) < 1e-4


def test_model_is_not_updated_outside_the_roi():
    camera = Camera()
    subtractor = camera.create_trained_subtractor(history=10)
    subtractor.setROI(create_left_half_roi())
    compute_masks(subtractor, [camera.render_square(110) for _ in range(80)])
    assert (
        np.abs(subtractor.getBackgroundImage() - camera.background)[camera.get_slices(110)].mean()
        < 3
    )


def test_empty_roi_gives_empty_masks():
    subtractor = create_subtractor()
    subtractor.setROI(np.zeros((120, 160), np.uint8))
    assert not compute_masks(subtractor, Camera().render_frames()).any()


@pytest.mark.parametrize("method", ["setROI", "setBackgroundImage"])
@pytest.mark.parametrize(
    "image",
    ["roi.png", np.ones(4), np.ones((0, 4)), np.ones((4, 4, 5)), np.ones((4, 4), complex)],
)
def test_invalid_image_is_rejected(method, image):
    subtractor = Camera().create_trained_subtractor(2)
    before = get_state(subtractor)
    with pytest.raises((TypeError, ValueError), match=r"must|an image is"):
        getattr(subtractor, method)(image)
    assert get_state(subtractor) == before


def test_clear_and_empty():
    subtractor, fresh = create_subtractor(history=40), create_subtractor(history=40)
    subtractor.setROI(create_left_half_roi())
    fresh.setROI(create_left_half_roi())
    assert subtractor.empty()
    compute_masks(subtractor, Camera((80, 60), "gravel").render_frames())
    assert not subtractor.empty()
    subtractor.clear()
    assert subtractor.empty()
    assert subtractor.getBackgroundImage() is subtractor.getFrameShape() is None
    assert subtractor.getMemoryUsage() == 0
    assert have_same_masks(subtractor, fresh, Camera().render_frames())


@pytest.mark.parametrize("empty_frame", [None, np.empty((0, 160, 3), np.uint8), np.array([])])
def test_empty_frame_keeps_the_model(empty_frame):
    subtractor = Camera().create_trained_subtractor(5)
    before = get_state(subtractor)
    assert subtractor.apply(empty_frame) is subtractor.apply(empty_frame, learningRate=1) is None
    assert get_state(subtractor) == before


FORMAT_CHANGES = {
    "size": lambda frame: frame[::2, ::2],
    "channels": lambda frame: frame[..., 1],
    "depth": lambda frame: frame.astype(np.uint16),
    "dtype": lambda frame: frame.astype(np.float64),
}


@pytest.mark.parametrize("change", FORMAT_CHANGES)
def test_format_change_restarts_with_a_warning(change):
    subtractor, fresh = create_subtractor(history=40), create_subtractor(history=40)
    subtractor.setROI(create_left_half_roi())
    fresh.setROI(create_left_half_roi())
    frames = [frame.astype(np.float32) for frame in Camera().render_frames()]
    compute_masks(subtractor, frames)
    frames = list(map(FORMAT_CHANGES[change], frames))
    with pytest.warns(otd.RestartWarning, match=r"float32 \(120, 160, 3\)") as caught:
        assert have_same_masks(subtractor, fresh, frames)
    assert [warning.filename.endswith("subtractors.py") for warning in caught] == [True]
    assert not subtractor.apply(frames[-2])[:, frames[0].shape[1] // 2 :].any()


@pytest.mark.parametrize("change", FORMAT_CHANGES)
@pytest.mark.parametrize(("rate", "error"), [(0, ValueError), (-1, otd.RestartWarning)])
def test_rejected_restart_keeps_the_model(change, rate, error):
    camera = Camera()
    subtractor = camera.create_trained_subtractor(5)
    before = get_state(subtractor)
    with warnings.catch_warnings(), pytest.raises(error, match=r"uint8 \(120, 160, 3\)"):
        warnings.simplefilter("error")
        subtractor.apply(FORMAT_CHANGES[change](camera.render_empty()), learningRate=rate)
    assert get_state(subtractor) == before


def test_object_known_from_the_first_frame_is_never_learnt():
    camera, subtractor, known = Camera(), create_subtractor(), np.zeros((120, 160), np.uint8)
    known[camera.get_slices(60)] = 1
    for _ in range(30):
        mask = subtractor.apply(camera.render_square(60), knownForegroundMask=known)
        assert compute_iou(mask, camera.get_slices(60)) > 0.8
    assert not subtractor.getBackgroundImage()[camera.get_slices(60)][4:-4, 4:-4].any()
    assert get_fraction(compute_masks(subtractor, camera.render_frames(30, 0))[-1]) < 0.002


@pytest.mark.parametrize("rate", [0.1, 0.01])
def test_ghost_is_absorbed_as_fast_as_in_mog2(rate):
    camera, subtractor = Camera(), create_subtractor()
    compute_masks(subtractor, [camera.render_square(60) for _ in range(300)], rate)
    assert (
        get_fraction(
            compute_masks(subtractor, camera.render_frames(round(0.14 / rate) + 2, 0), rate)[-1]
        )
        < 0.002
    )


@pytest.mark.parametrize("width", [2, 3, 4, 6])
def test_narrow_part_of_an_object_at_the_roi_edge_is_detected(width):
    camera, subtractor = Camera(), create_subtractor()
    subtractor.setROI(np.arange(160) * np.ones((120, 1)) >= 90)
    compute_masks(subtractor, [camera.render_empty() for _ in range(30)])
    mask = subtractor.apply(camera.render_square(90 + width - camera.side))
    assert get_fraction(mask[camera.top : camera.top + camera.side, 90 : 90 + width]) > 0.7


def test_view_change_resets_the_model():
    subtractor, other = (
        Camera(kind="gravel").create_trained_subtractor(100),
        Camera(kind="street", seed=1),
    )
    assert not compute_masks(subtractor, [other.render_empty() for _ in range(45)])[-5:].any()
    assert get_fraction(subtractor.apply(other.render_square(40))[other.get_slices(40)]) > 0.95


def test_object_identical_to_an_absorbed_one_is_fully_detected():
    camera = SteerableCamera((160, 120), "street")
    sprite, subtractor = camera.create_sprite(), create_subtractor()
    for _ in range(300):
        subtractor.apply(camera.render_frame((sprite, 61, 63)))
    for _ in range(100):
        subtractor.apply(camera.render_frame())
    for x in range(1, 125, 2):
        mask = subtractor.apply(camera.render_frame((sprite, x, 63)))
        assert (mask[63:95, x : x + 32] == 255).mean() > 0.98
        assert np.count_nonzero(mask == 255) < 1.1 * 32 * 32


@pytest.mark.parametrize("contrast", [10, 16])
def test_faint_object_that_arrives_is_held_for_the_hold_time(contrast):
    camera = SteerableCamera((160, 120), "street")
    subtractor, background = camera.create_trained_subtractor(150), camera.render_background()
    for time in range(450):
        x = min(2 * time, 60)
        tinted = background[70:100, x : x + 30] + contrast * np.float32((1, -1, 1))
        mask = subtractor.apply(camera.render_frame((tinted, x, 70)))
    assert (mask[70:100, 60:90] == 255).mean() > 0.9


@pytest.mark.parametrize("size", [(320, 240), (1280, 720)])
def test_tiny_object_that_differs_only_in_hue_is_detected(size):
    camera = SteerableCamera(size, "street")
    subtractor, background, y = (
        camera.create_trained_subtractor(),
        camera.render_background(),
        3 * size[1] // 4,
    )
    for x in range(20, 80, 2):
        tinted = background[y : y + 3, x : x + 3] + np.float32((-40, 0, 40))
        mask = subtractor.apply(camera.render_frame((tinted, x, y)))
    assert (mask[y : y + 3, x : x + 3] == 255).mean() > 0.6


@pytest.mark.parametrize("half_period", [3, 4, 5, 6, 7, 12])
def test_fast_blinking_lamp_becomes_background(half_period):
    camera = SteerableCamera((160, 120), "street")
    subtractor, lamp = create_subtractor(), (np.full((16, 16, 3), (0, 0, 255), np.float32), 70, 30)
    frames = (camera.render_frame(*[lamp] * (time // half_period % 2 == 0)) for time in range(700))
    assert not np.any(compute_masks(subtractor, frames)[200:])


def test_busy_path_does_not_become_blind():
    camera = SteerableCamera((160, 120), "street")
    subtractor = camera.create_trained_subtractor()
    sprites = [camera.create_sprite(20, 40, colour) for colour in range(3)]
    for index in range(30):  # each appears in view, and pauses at every step
        for x in np.repeat(range(40, 100, 6), 3):
            mask = subtractor.apply(camera.render_frame((sprites[index % 3], x, 60)))
        assert get_fraction(mask[60:100, x : x + 20]) > 0.9
