"""getStatus: each flag is set when it should be, and only then."""

import pickle
from itertools import product

import numpy as np
import pytest

import otd
from otd import Status
from otd.evaluation.scenes import SCENES
from otd.evaluation.scenes.images import create_texture
from tests.support.steerable_camera import Pose, SteerableCamera, find_object
from tests.support.subtractors import create_subtractor, get_fraction

SIZE = (240, 160)
each_background = pytest.mark.parametrize("kind", ["street", "gravel", "clutter"])


def collect_statuses(subtractor, frames, rate=-1):
    found = []
    for frame in frames:
        subtractor.detect(frame, learningRate=rate)
        found.append(subtractor.getStatus())
    return found


def test_learning_lasts_until_the_25th_frame():
    camera, subtractor = SteerableCamera(SIZE), create_subtractor()
    assert subtractor.getStatus() == Status.LEARNING
    statuses = collect_statuses(subtractor, (camera.render_frame() for _ in range(30)))
    assert statuses == [Status.LEARNING] * 24 + [0] * 6
    assert collect_statuses(subtractor, [camera.render_frame()], rate=1) == [Status.LEARNING]


@each_background
def test_passing_object_sets_no_flag(kind):
    camera = SteerableCamera(SIZE, kind)
    sprite = camera.create_sprite(64, 80)
    frames = (camera.render_frame((sprite, x, 60)) for x in range(-64, 240, 8))
    assert not any(collect_statuses(camera.create_trained_subtractor(), frames))


@each_background
@pytest.mark.parametrize("gains", [[0.7], np.linspace(0.97, 0.7, 10)], ids=["switched", "dimmed"])
def test_light_changing(gains, kind):
    camera = SteerableCamera(SIZE, kind)
    subtractor = camera.create_trained_subtractor()
    statuses = collect_statuses(subtractor, (camera.render_frame(gain=gain) for gain in gains))
    assert set(statuses) == {Status.LIGHT_CHANGING}
    assert collect_statuses(subtractor, (camera.render_frame(gain=0.7) for _ in range(25)))[-1] == 0


@each_background
def test_camera_moving(kind):
    camera = SteerableCamera(SIZE, kind, extent=(2, 1))
    pans = [*range(2, 42, 2), *[40] * 15]
    statuses = collect_statuses(
        camera.create_trained_subtractor(),
        (camera.render_frame(pose=Pose(right=pan)) for pan in pans),
    )
    assert statuses[:20] == [Status.CAMERA_MOVING] * 20
    assert statuses[21:] == [0] * 14


@pytest.mark.parametrize(
    ("fault", "rate"),
    [*product(["black", "grey", "noise"], [-1, 0, 0.01]), ("white", -1), ("white", 0)],
)
def test_covered_lens_or_noise_is_unreliable_for_as_long_as_it_lasts(fault, rate):
    camera = SteerableCamera(SIZE, "street")
    level, sigma = {"black": (4, 2), "grey": (90, 2), "white": (255, 0), "noise": (128, 60)}[fault]
    blank = np.full_like(camera.background, level)
    subtractor = camera.create_trained_subtractor(40)
    # The sensor's noise is one shifted pattern, so at high sigma it looks like camera motion.
    noisy = (camera.rng.normal(blank, sigma).clip(0, 255).astype(np.uint8) for _ in range(40))
    statuses = collect_statuses(subtractor, noisy, rate)
    assert [time for time, status in enumerate(statuses) if Status.UNRELIABLE not in status] == []

    statuses = collect_statuses(subtractor, (camera.render_frame() for _ in range(10)), rate)
    assert Status.UNRELIABLE not in statuses[-1]
    (found,) = subtractor.detect(
        camera.render_frame((camera.create_sprite(), 100, 100)), learningRate=rate
    )
    find_object([found], (100, 100, 32, 32))


@pytest.mark.parametrize("kind", ["gravel", "clutter", "hills"])
def test_whip_pan_resets_and_detects_within_10_frames(kind):
    camera = SteerableCamera(SIZE, kind, extent=(8, 1))
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    final_pose = Pose(right=780)
    whip = collect_statuses(
        subtractor, (camera.render_frame(pose=Pose(right=pan)) for pan in (260, 520, 780))
    )
    assert all(Status.UNRELIABLE in status for status in whip)
    after = collect_statuses(subtractor, (camera.render_frame(pose=final_pose) for _ in range(9)))
    assert any(Status.NEW_VIEW in status for status in whip + after)
    (found,) = subtractor.detect(camera.render_frame((sprite, 100, 60), pose=final_pose))
    find_object([found], (100, 60, 32, 32))
    assert subtractor.getStatus() == Status.LEARNING


def test_frame_of_another_size_is_a_new_view():
    camera = SteerableCamera(SIZE)
    subtractor = camera.create_trained_subtractor()
    with pytest.warns(otd.RestartWarning):
        subtractor.detect(camera.render_frame()[:100])
    assert subtractor.getStatus() == Status.NEW_VIEW | Status.LEARNING


def test_status_is_saved():
    camera = SteerableCamera(SIZE)
    subtractor = camera.create_trained_subtractor()
    subtractor.apply(camera.render_frame(gain=0.7))
    assert pickle.loads(pickle.dumps(subtractor)).getStatus() == Status.LIGHT_CHANGING


def test_one_frame_of_noise_does_not_affect_the_next():
    camera = SteerableCamera(SIZE, "street")
    noise = camera.rng.integers(0, 256, camera.background.shape, np.uint8)
    subtractor = camera.create_trained_subtractor()
    during, after = collect_statuses(subtractor, [noise, camera.render_frame()])
    assert Status.UNRELIABLE in during
    assert after == 0
    assert subtractor.getObjects() == []


def test_small_contrast_drop_in_a_low_contrast_view_sets_no_flag():
    camera, subtractor = SteerableCamera((160, 120), "clutter"), create_subtractor()
    texture = camera.background - camera.background.mean(axis=(0, 1))
    texture /= texture[..., 1].reshape(30, 4, 40, 4).mean(axis=(1, 3)).std()
    for contrast in [3.8] * 30 + [2.6] * 30:
        camera.background = 120 + contrast * texture
        subtractor.apply(camera.render_frame())
        assert not subtractor.getStatus() & (Status.NEW_VIEW | Status.UNRELIABLE)


@pytest.mark.parametrize("side", [12, 20, 24, 32, 40])
def test_object_that_fills_a_small_white_roi_is_not_a_new_view(side):
    camera, subtractor = SteerableCamera(), create_subtractor()
    camera.background[:] = 250
    zone = np.s_[128 : 128 + side, 160 : 160 + side]
    roi = np.zeros((240, 320), np.uint8)
    roi[zone] = 1
    subtractor.setROI(roi)
    lorry = camera.create_sprite(120, 90)
    for x in [-200] * 60 + list(range(40, 100, 2)):
        mask = subtractor.apply(camera.render_frame((lorry, x, 110)))
        assert not subtractor.getStatus() & Status.NEW_VIEW
    assert get_fraction(mask[zone]) > 0.9


def test_black_first_frames_give_no_foreground_in_a_roi():
    camera, subtractor = SteerableCamera(kind="clutter"), create_subtractor()
    subtractor.setROI(np.pad(np.ones((80, 80), np.uint8), ((80,), (120,))))
    for _ in range(10):
        subtractor.apply(camera.render_frame(gain=0))
    assert max(get_fraction(subtractor.apply(camera.render_frame())) for _ in range(10)) < 0.001


def test_drift_of_a_plain_background_under_a_moving_object_is_not_a_new_view():
    rng, subtractor = np.random.default_rng(0), create_subtractor()
    for time in range(80):
        frame = rng.normal(3000 + 16 * (time > 40), 1.5, (120, 160))
        left = 50 + min(time, 40)
        frame[45:75, left : left + 24] += 150
        subtractor.apply(frame.astype(np.uint16))
        # A featureless scene cannot be registered, so the camera counts as fixed from frame 3.
        assert time < 3 or not subtractor.getStatus() & (Status.NEW_VIEW | Status.UNRELIABLE)


@pytest.mark.parametrize("seed", range(3))
def test_faint_drifting_waves_are_not_a_new_view(seed):
    """Registration takes their drift for camera motion at times, and then loses it."""
    rng, subtractor = np.random.default_rng(seed), create_subtractor()
    first, second = (create_texture((280, 160), 8, rng) for _ in range(2))
    for time in range(40):
        waves = 8 * (np.cos(time / 2) * first + np.sin(time / 2) * second)
        subtractor.apply(rng.normal(110 + waves[:, time : time + 240], 2).astype(np.uint8))
        assert not subtractor.getStatus() & Status.NEW_VIEW


@pytest.mark.parametrize("name", ["day_mode", "lens_covered"])
def test_status_settles_after_a_new_view(name):
    frames = [frame for frame, _ in SCENES[name].film().frames]
    is_unreliable = [
        bool(status & Status.UNRELIABLE) for status in collect_statuses(create_subtractor(), frames)
    ]
    assert 2 <= np.count_nonzero(np.diff(is_unreliable)) <= 4
    assert not any(is_unreliable[-140:])
