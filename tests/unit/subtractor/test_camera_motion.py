"""A camera that pans, rolls, zooms and patrols."""

import pickle
from itertools import pairwise

import numpy as np
import pytest

from otd import Status
from otd.evaluation import scenes
from otd.video import import_cv2
from tests.support.steerable_camera import HOME_POSE, Pose, SteerableCamera, find_object
from tests.support.subtractors import create_subtractor, get_fraction, get_state

SIZE = (240, 160)
MOVES = {
    "pan": lambda time: Pose(right=2.3 * time, down=-0.6 * time),
    "fast pan": lambda time: Pose(right=9.4 * time),
    "roll": lambda time: Pose(angle=0.4 * time),
    "zoom in": lambda time: Pose(zoom=1.006**time),
    "zoom out": lambda time: Pose(zoom=0.994**time),
    "jitter": lambda time: Pose(right=0.6 * (time % 2), down=0.4 * (time % 3)),
}


def get_mean_error(image, truth):
    return np.abs(image - truth).mean()


def test_no_motion_before_the_second_frame_or_from_a_fixed_camera():
    camera, subtractor = SteerableCamera(SIZE), create_subtractor()
    for _ in range(10):
        motion = subtractor.getCameraMotion()
        assert motion.dtype == np.float64
        assert np.array_equal(motion, np.eye(3))
        subtractor.apply(camera.render_frame())


@pytest.mark.parametrize("downscale", [1, 2])
@pytest.mark.parametrize("move", MOVES)
def test_motion_estimate_is_subpixel_and_gives_no_foreground(move, downscale):
    camera = SteerableCamera((240 * downscale, 160 * downscale), "clutter", extent=(3, 2))
    subtractor, pose = camera.create_trained_subtractor(5, downscale=downscale), MOVES[move]
    errors, foreground_fractions = [], []
    for time in range(1, 21):
        foreground_fractions.append(
            get_fraction(subtractor.apply(camera.render_frame(pose=pose(time))))
        )
        errors.append(
            camera.get_motion_error(subtractor.getCameraMotion(), pose(time - 1), pose(time))
        )
    assert np.median(errors) < 0.25 * downscale
    assert max(errors) < 1
    assert max(foreground_fractions) < 0.005


def test_motion_is_estimated_at_rate_0():
    camera = SteerableCamera(SIZE, "clutter", extent=(2, 2))
    subtractor, pose = camera.create_trained_subtractor(), MOVES["pan"]
    for time in range(1, 6):
        assert (
            get_fraction(subtractor.apply(camera.render_frame(pose=pose(time)), learningRate=0))
            < 0.005
        )
        assert (
            camera.get_motion_error(subtractor.getCameraMotion(), pose(time - 1), pose(time)) < 0.5
        )


@pytest.mark.parametrize("kind", ["street", "gravel", "clutter"])
def test_large_object_is_not_camera_motion(kind):
    camera = SteerableCamera(SIZE, kind)
    subtractor = camera.create_trained_subtractor()
    bus = camera.create_sprite(150, 130) + 25 * scenes.create_texture((150, 130), 6, camera.rng)
    for x in range(-150, 60, 5):
        mask = subtractor.apply(camera.render_frame((bus, x, 20)))
        assert np.array_equal(subtractor.getCameraMotion(), np.eye(3))
    assert get_fraction(mask[20:150, x : x + 150]) > 0.9


@pytest.mark.parametrize("side", [32, 80])
@pytest.mark.parametrize("from_the_start", [False, True])
def test_only_textured_object_in_a_uniform_scene_is_not_camera_motion(from_the_start, side):
    camera = SteerableCamera(SIZE)
    camera.background[:] = 150
    sprite = camera.create_sprite(side, side) + 20 * scenes.create_texture(
        (side, side), 6, camera.rng
    )
    subtractor = create_subtractor()
    for _ in range(30):
        subtractor.apply(camera.render_frame(*[(sprite, 10, 40)] * from_the_start))
    for x in range(12, 140, 2):
        mask = subtractor.apply(camera.render_frame((sprite, x, 40)))
        assert np.array_equal(subtractor.getCameraMotion(), np.eye(3))
    assert get_fraction(mask[40 : 40 + side, x : x + side]) > 0.9


@pytest.mark.parametrize("move", ["pan", "roll", "zoom in", "zoom out"])
def test_background_image_shows_the_current_view_without_objects(move):
    camera = SteerableCamera(SIZE, "hills", extent=(2, 2))
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    for time in range(1, 34):
        pose = MOVES[move](time)
        subtractor.apply(camera.render_frame((sprite, 20 + 3 * time, 60), pose=pose))
    background, view = subtractor.getBackgroundImage(), camera.render_background(pose)
    assert (
        get_mean_error(background, view)
        < 2.5
        < get_mean_error(background, camera.render_background()) / 2
    )
    occluded = np.s_[60:92, 119:151]
    assert get_mean_error(background[occluded], view[occluded]) < 2.5


def test_blur_does_not_accumulate_during_long_camera_motion():
    camera = SteerableCamera(SIZE, extent=(2, 2))
    subtractor, sharpness = camera.create_trained_subtractor(history=5000), []
    for time in range(451):
        oscillation = np.sin(2 * np.pi * time / 300 * np.array([3, 2, 5, 7]))
        subtractor.detect(
            camera.render_frame(pose=Pose(*(oscillation * (4, 0.06, 25, 15) + HOME_POSE)))
        )
        assert Status.NEW_VIEW not in subtractor.getStatus()
        if time in (150, 450):
            background = subtractor.getBackgroundImage()
            assert background.any(axis=2).all(), "no border is left black"
            centre = background[20:-20, 20:-20]
            sharpness.append(np.diff(centre.astype(int), axis=1).std())
    assert sharpness[1] > 0.95 * sharpness[0]


@pytest.mark.parametrize("kind", ["street", "gravel", "clutter"])
def test_parallax_gives_few_false_positives(kind):
    camera = SteerableCamera(SIZE, kind, extent=(3, 1))
    subtractor = camera.create_trained_subtractor()
    for time in range(1, 41):
        image = camera.render_background(Pose(right=2 * time))
        image[120:] = camera.render_background(Pose(right=2.5 * time))[120:]  # the ground is nearer
        assert get_fraction(subtractor.apply(camera.sensor.record(image))) < 0.05


@pytest.mark.parametrize("kind", ["street", "gravel", "clutter"])
def test_rolling_shutter_gives_few_false_positives(kind):
    camera, (rows, columns) = SteerableCamera(SIZE, kind), np.mgrid[:160, :240].astype(np.float32)
    subtractor, cv2 = camera.create_trained_subtractor(), import_cv2()
    for time in range(1, 41):
        skewed_columns = columns + 1.5 * np.sin(0.9 * time + rows / 40)
        image = cv2.remap(
            camera.background, skewed_columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
        assert get_fraction(subtractor.apply(camera.sensor.record(image))) < 0.05


def test_pan_onto_a_blank_wall_sets_status_and_resets():
    camera = SteerableCamera(SIZE, "clutter", extent=(4, 1))
    camera.background[:, 600:] = 150
    subtractor, flags = camera.create_trained_subtractor(), Status(0)
    for pan in [*range(6, 240, 6), *[240] * 10]:
        mask = subtractor.apply(camera.render_frame(pose=Pose(right=pan)))
        flags |= subtractor.getStatus()
    assert Status.UNRELIABLE | Status.NEW_VIEW in flags
    assert not mask.any()
    objects = subtractor.detect(
        camera.render_frame((camera.create_sprite(), 100, 60), pose=Pose(right=240))
    )
    find_object(objects, (100, 60, 32, 32))


@pytest.mark.parametrize("move", ["pan", "roll"])
def test_box_and_area_are_those_of_the_mask(move):
    camera = SteerableCamera(SIZE, extent=(2, 2))
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    for time in range(1, 31):
        mask = subtractor.apply(
            camera.render_frame((sprite, 20 + 4 * time, 60), pose=MOVES[move](time))
        )
        rows, columns = np.nonzero(mask == 255)
        box = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
        found = find_object(subtractor.getObjects(), box, tolerance=1)
        assert found.area == pytest.approx(len(rows), rel=0.04)


def test_roi_is_in_frame_coordinates():
    camera = SteerableCamera(SIZE, extent=(2, 1))
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite(64, 32)
    subtractor.setROI(np.uint8([[1, 0]]))
    for time in range(1, 31):
        mask = subtractor.apply(
            camera.render_frame((sprite, 88, 4 * time), pose=Pose(right=2.5 * time))
        )
        assert not mask[:, 120:].any()
        assert get_fraction(mask[4 * time :][:32, 88:120]) > 0.85


def test_model_saved_during_a_pan_continues_identically():
    camera = SteerableCamera(SIZE, "clutter", extent=(2, 2))
    subtractor, sprite = camera.create_trained_subtractor(40), camera.create_sprite()
    frames = [
        camera.render_frame((sprite, 4 * time, 60), pose=MOVES["pan"](time)) for time in range(30)
    ]
    for frame in frames[:17]:
        subtractor.apply(frame)
    restored = pickle.loads(pickle.dumps(subtractor))
    assert np.array_equal(restored.getCameraMotion(), subtractor.getCameraMotion())
    for frame in frames[17:]:
        assert np.array_equal(restored.apply(frame), subtractor.apply(frame))
    assert get_state(restored) == get_state(subtractor)


def run_patrol(camera, subtractor, presets, transit_frames, dwell_frames=40):
    """Dwells at each preset but the last, and pans to the next in `transit_frames`."""
    for start, end in pairwise(presets):
        for pan in [*[start] * dwell_frames, *np.linspace(start, end, transit_frames + 1)[1:-1]]:
            subtractor.detect(camera.render_frame(pose=Pose(right=pan)))


def detect_parcel(camera, subtractor):
    """Runs ten frames at HOME_POSE with a new object. Returns the last objects and all flags."""
    parcel, flags = camera.create_sprite(), Status(0)
    for _ in range(10):
        objects = subtractor.detect(camera.render_frame((parcel, 100, 60)))
        flags |= subtractor.getStatus()
    return objects, flags


@pytest.mark.parametrize("saved", [False, True], ids=["running", "reloaded"])
@pytest.mark.parametrize("transit_frames", [1, 30], ids=["cut", "pan"])
def test_patrol_detects_a_new_object_in_a_cached_view(transit_frames, saved):
    camera = SteerableCamera(SIZE, "clutter", extent=(4, 1))
    subtractor = create_subtractor()
    run_patrol(camera, subtractor, [0, 300, 0], transit_frames)
    if saved:
        subtractor = pickle.loads(pickle.dumps(subtractor))
    objects, flags = detect_parcel(camera, subtractor)
    assert objects == [find_object(objects, (100, 60, 32, 32))]
    assert Status.NEW_VIEW in flags


@pytest.mark.parametrize(("views", "is_restored"), [(0, False), (2, False), (4, True)])
def test_max_views_limits_cached_views_and_memory(views, is_restored):
    camera = SteerableCamera((160, 120), extent=(8, 1))
    subtractor = camera.create_trained_subtractor(1)
    assert subtractor.getMaxViews() == 4
    subtractor.setMaxViews(views)
    initial_bytes, frame_bytes = subtractor.getMemoryUsage(), camera.render_frame().nbytes
    run_patrol(camera, subtractor, [0, 180, 360, 540, 0], transit_frames=1)
    objects, _ = detect_parcel(camera, subtractor)
    assert len(objects) == is_restored
    total_bytes = subtractor.getMemoryUsage()
    subtractor.setMaxViews(0)
    single_view_bytes = subtractor.getMemoryUsage()
    assert (total_bytes > single_view_bytes) == (views > 0)
    assert total_bytes <= (1 + views) * initial_bytes + 1.2 * frame_bytes
    assert single_view_bytes <= initial_bytes + 1.2 * frame_bytes  # the buffer for warping


@pytest.mark.parametrize("views", [-1, 65])
def test_max_views_out_of_range_is_rejected(views):
    with pytest.raises(ValueError, match="maxViews"):
        create_subtractor().setMaxViews(views)


def test_camera_bump_is_registered_when_most_of_the_view_is_water():
    camera, subtractor = SteerableCamera(SIZE, "clutter", extent=(2, 2)), create_subtractor()

    def render_frame(pose):
        waves = 120 + 25 * scenes.create_texture((240, 110), 2, camera.rng)
        return camera.render_frame((waves + np.zeros(3, np.float32), 0, 50), pose=pose)

    for _ in range(81):
        subtractor.apply(render_frame(HOME_POSE))
    bumped_pose, motion = Pose(right=5, down=3), np.eye(3)
    for _ in range(8):
        mask = subtractor.apply(render_frame(bumped_pose))
        motion = subtractor.getCameraMotion() @ motion
        assert not subtractor.getStatus() & Status.NEW_VIEW
    assert camera.get_motion_error(motion, HOME_POSE, bumped_pose) < 1
    assert get_fraction(mask[:45]) < 0.01
