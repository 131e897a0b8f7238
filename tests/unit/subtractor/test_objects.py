"""detect and getObjects: boxes, track ids and label images."""

import pickle

import numpy as np
import pytest

import otd
from bench.common.frame_formats import FORMATS, get_format_options
from otd.subtractor._core import VERSION
from tests.support.steerable_camera import Pose, SteerableCamera, find_object, get_box_error
from tests.support.subtractors import Camera, create_subtractor, get_learnt_state, get_state

SIZE = (240, 160)


def track_sprite(camera, subtractor, positions, rate=-1):
    """The objects of each frame, as a sprite of 32x32 pixels visits the positions."""
    sprite = camera.create_sprite()
    return [
        subtractor.detect(camera.render_frame((sprite, *position)), learningRate=rate)
        for position in positions
    ]


def collect_ids(frames):
    return {found.id for objects in frames for found in objects}


@pytest.mark.parametrize("rate", [-1, 0.02])
@pytest.mark.parametrize("form", ["BGR", "grey", "I420", "uint16, 12 bits"])
def test_detect_learns_exactly_as_apply(form, rate):
    apply_subtractor, detect_subtractor = (
        create_subtractor(**get_format_options(form)),
        create_subtractor(**get_format_options(form)),
    )
    known = np.zeros((120, 160), np.uint8)
    known[10:30, 10:30] = 1
    for time, frame in enumerate(map(FORMATS[form], Camera().render_frames())):
        known_mask = known if time % 3 == 2 else None
        apply_subtractor.apply(frame, known_mask, None, rate)
        objects = detect_subtractor.detect(frame, known_mask, rate)
        assert objects == detect_subtractor.getObjects() == apply_subtractor.getObjects()
    assert objects
    assert get_state(detect_subtractor) == get_state(apply_subtractor)


def test_detect_learns_exactly_as_apply_while_the_camera_moves():
    camera = SteerableCamera(SIZE, "clutter", extent=(2, 2))
    sprite, apply_subtractor, detect_subtractor = (
        camera.create_sprite(),
        create_subtractor(),
        create_subtractor(),
    )
    for time in range(30):
        frame = camera.render_frame(
            (sprite, 5 * time - 50, 60), pose=Pose(time / 10, 1, 1.7 * time)
        )
        apply_subtractor.apply(frame)
        assert detect_subtractor.detect(frame) == apply_subtractor.getObjects()
    assert otd.Status.CAMERA_MOVING in detect_subtractor.getStatus()
    assert get_state(detect_subtractor) == get_state(apply_subtractor)


def test_no_objects_without_a_frame_or_in_an_empty_scene():
    camera, subtractor = Camera(), create_subtractor()
    assert subtractor.getObjects() == subtractor.detect(None) == []
    assert [subtractor.detect(camera.render_empty()) for _ in range(10)] == [[]] * 10
    assert subtractor.detect(camera.render_square(50))
    subtractor.clear()
    assert subtractor.getObjects() == []


@pytest.mark.parametrize("size", [SIZE, (640, 360)], ids=["small cells", "large cells"])
@pytest.mark.parametrize("shape", ["square", "disc", "wedge"])
def test_box_area_and_centroid_are_those_of_the_mask(shape, size):
    camera = SteerableCamera(size)
    subtractor, sprite = camera.create_trained_subtractor(6), camera.create_sprite(41, 41)
    y, x = np.mgrid[-20:21, -20:21]
    inside = {"square": x < 21, "disc": x * x + y * y <= 400, "wedge": x <= y}[shape]
    for step in range(8):
        frame = camera.render_frame()
        frame[30 + step :][:41, 50 + 3 * step :][:, :41][inside] = sprite[inside].clip(0, 255)
        rows, columns = np.nonzero(subtractor.apply(frame) == 255)
        (found,) = subtractor.getObjects()
        assert found.box == (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
        assert found.area == len(rows)
        assert found.centroid == pytest.approx((columns.mean(), rows.mean()), abs=0.25)
        assert get_box_error(found.box, (50 + 3 * step, 30 + step, 41, 41)) <= 2


@pytest.mark.parametrize("corner", [(-10, -10), (221, -10), (-10, 141), (221, 141)])
def test_box_ends_at_the_edge_of_the_frame(corner):
    camera = SteerableCamera((243, 163))
    ((found,),) = track_sprite(camera, camera.create_trained_subtractor(6), [corner])
    assert found.box == (max(corner[0], 0), max(corner[1], 0), 22, 22)


@pytest.mark.parametrize("velocity", [(3, 1), (-1, 0), (0, 4), (12, -3)])
def test_id_age_and_velocity(velocity):
    camera = SteerableCamera(SIZE)
    frames = track_sprite(
        camera,
        camera.create_trained_subtractor(),
        np.outer(range(15), velocity) + np.array([30, 60]),
    )
    assert [(found.id, found.age) for (found,) in frames] == [(1, age) for age in range(15)]
    assert frames[-1][0].velocity == pytest.approx(velocity, abs=0.3)


def test_objects_are_sorted_by_age_and_ids_are_not_reused():
    camera = SteerableCamera(SIZE)
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    subtractor.detect(camera.render_frame((sprite, 150, 100)))
    both = subtractor.detect(camera.render_frame((sprite, 152, 100), (sprite, 20, 20)))
    assert [(each.id, each.age) for each in both] == [(1, 1), (2, 0)]
    subtractor.detect(camera.render_frame(), learningRate=1)
    assert collect_ids(track_sprite(camera, subtractor, [(150, 100)])) == {3}


@pytest.mark.parametrize("hidden_frames", [5, 25])
def test_id_persists_during_occlusion(hidden_frames):
    camera = SteerableCamera(SIZE)
    subtractor = camera.create_trained_subtractor()
    before = track_sprite(camera, subtractor, [(x, 60) for x in range(10, 70, 3)])
    assert not any(subtractor.detect(camera.render_frame()) for _ in range(hidden_frames))
    after = track_sprite(camera, subtractor, [(70 + 3 * hidden_frames, 60)])
    assert collect_ids(before) == collect_ids(after) == {1}
    assert after[0][0].age == 20 + hidden_frames


@pytest.mark.parametrize("offset", [0, 16, 32], ids=["head on", "overlapping", "touching"])
def test_objects_that_merge_and_split_keep_their_ids_and_boxes(offset):
    camera = SteerableCamera(SIZE)
    subtractor, red, blue = (
        camera.create_trained_subtractor(),
        camera.create_sprite(),
        camera.create_sprite(colour=1),
    )
    observed_ids = set()
    for x in range(10, 200, 3):
        positions = (x, 50), (208 - x, 50 + offset)
        objects = subtractor.detect(
            camera.render_frame((red, *positions[0]), (blue, *positions[1]))
        )
        assert len(objects) == 2
        by_id = {found.id: found.box for found in objects}
        assert get_box_error(by_id[1], (*positions[0], 32, 32)) <= 4
        assert get_box_error(by_id[2], (*positions[1], 32, 32)) <= 4
        observed_ids |= set(by_id)
    assert observed_ids == {1, 2}


def create_figure(camera, colour):
    """A body of 24x60 pixels under a head of 10x14, as parts and their offsets."""
    return (camera.create_sprite(24, 60, colour), 0, 14), (
        camera.create_sprite(10, 14, colour),
        7,
        0,
    )


@pytest.mark.parametrize("size", [SIZE, (640, 360)], ids=["small cells", "large cells"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_adjacent_figures_have_separate_boxes(count, size):
    camera = SteerableCamera(size)
    subtractor, figures = (
        camera.create_trained_subtractor(150),
        [create_figure(camera, n % 2) for n in range(count)],
    )
    for x in range(20, 80, 3):
        positions = [(x + 24 * n, 40 + 2 * n) for n in range(count)]
        parts = [
            (part, left + dx, top + dy)
            for (left, top), each in zip(positions, figures, strict=True)
            for part, dx, dy in each
        ]
        mask, objects = subtractor.apply(camera.render_frame(*parts)), subtractor.getObjects()
        assert [find_object(objects, (*position, 24, 74)).id for position in positions] == [
            1,
            2,
            3,
        ][:count]
        area = sum(found.area for found in objects)
        assert area == pytest.approx(np.count_nonzero(mask == 255), rel=0.01)


def test_wide_object_with_a_notch_in_its_top_is_one_object():
    camera = SteerableCamera(SIZE)
    subtractor, body, tower = (
        camera.create_trained_subtractor(),
        camera.create_sprite(90, 30),
        camera.create_sprite(20, 15),
    )
    for x in range(20, 50, 3):
        objects = subtractor.detect(
            camera.render_frame((body, x, 65), (tower, x, 50), (tower, x + 70, 50))
        )
        assert objects == [find_object(objects, (x, 50, 90, 45))]


def test_split_object_gives_the_old_id_and_a_new_one():
    camera = SteerableCamera(SIZE)
    subtractor, red, blue = (
        camera.create_trained_subtractor(),
        camera.create_sprite(),
        camera.create_sprite(colour=1),
    )
    for time in range(40):
        x, separation = 10 + 3 * time, max(time - 20, 0)
        objects = subtractor.detect(
            camera.render_frame((red, x, 48 - separation), (blue, x, 80 + separation))
        )
    assert {
        find_object(objects, (x, y, 32, 32)).id for y in (48 - separation, 80 + separation)
    } == {1, 2}


def test_pan_keeps_the_id_and_is_excluded_from_velocity():
    camera = SteerableCamera(kind="clutter", extent=(2, 2))
    subtractor, sprite, ids = camera.create_trained_subtractor(), camera.create_sprite(), set()
    for time in range(40):
        pan = 3 * max(time - 10, 0)
        x = 150 + 2 * time - pan
        objects = subtractor.detect(camera.render_frame((sprite, x, 100), pose=Pose(right=pan)))
        found = find_object(objects, (x, 100, 32, 32), tolerance=4)
        ids.add(found.id)
    assert len(ids) == 1
    assert found.velocity == pytest.approx((2, 0), abs=0.5)


def test_ids_survive_save_and_load(tmp_path):
    camera = SteerableCamera(SIZE)
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    frames = [
        camera.render_frame((sprite, x, 20), (sprite, 200 - x, 100)) for x in range(10, 70, 3)
    ]
    frames.append(camera.render_frame((sprite, 70, 20), (sprite, 130, 100), (sprite, 180, 20)))
    for frame in frames[:10]:
        subtractor.detect(frame)
    subtractor.save(tmp_path / "model.otd")
    restored = otd.BackgroundSubtractorOTD.load(tmp_path / "model.otd")
    assert restored.getObjects() == subtractor.getObjects()
    for frame in frames[10:]:
        assert restored.detect(frame) == subtractor.detect(frame)
    assert [found.id for found in restored.getObjects()] == [1, 2, 3]


def test_ids_work_at_rate_0_and_change_no_mask():
    camera = SteerableCamera(SIZE)
    subtractor, probe = (
        camera.create_trained_subtractor(),
        camera.render_frame((camera.create_sprite(), 60, 60)),
    )
    before, mask = (
        get_learnt_state(subtractor),
        pickle.loads(pickle.dumps(subtractor)).apply(probe, None, 0),
    )
    frames = track_sprite(camera, subtractor, [(x, 60) for x in range(10, 60, 3)], rate=0)
    assert collect_ids(frames) == {1}
    assert frames[-1][0].velocity == pytest.approx((3, 0), abs=0.3)
    assert get_learnt_state(subtractor) == before
    assert np.array_equal(subtractor.apply(probe, learningRate=0), mask)


@pytest.mark.parametrize("marked", [True, False], ids=["shadows marked", "shadows at 255"])
def test_box_excludes_the_shadow(marked):
    camera = SteerableCamera(SIZE)
    subtractor, sprite = (
        camera.create_trained_subtractor(detectShadows=marked),
        camera.create_sprite(),
    )
    for x in range(20, 60, 4):
        shadow = 0.65 * camera.background[72:104, x + 32 : x + 80]
        mask = subtractor.apply(camera.render_frame((sprite, x, 60), (shadow, x + 32, 72)))
    assert np.mean(mask[72:104, x + 32 : x + 80] == (127 if marked else 255)) > 0.8
    (found,) = subtractor.getObjects()
    assert get_box_error(found.box, (x, 60, 32, 32)) <= 4


def test_stopped_flag_follows_motion():
    camera = SteerableCamera(SIZE)
    positions = [*range(10, 70, 3), *[70] * 25, *range(73, 100, 3)]
    frames = track_sprite(camera, camera.create_trained_subtractor(), [(x, 60) for x in positions])
    stopped = [found.stopped for (found,) in frames]
    assert not any(stopped[:30])
    assert all(flag is True for flag in stopped[37:45])
    assert all(flag is False for flag in stopped[47:])
    assert frames[44][0].velocity == pytest.approx((0, 0), abs=0.1)
    assert collect_ids(frames) == {1}


@pytest.mark.parametrize("rate", [-1, 0.002])
@pytest.mark.parametrize("seed", range(4))
def test_parked_object_stays_stopped_during_absorption(seed, rate):
    positions = [None] * 20 + list(range(10, 160 + seed, 2)) + [160 + seed] * 90
    subtractor = create_subtractor()
    subtractor.setHoldFrames(50)
    video = Camera((320, 240), seed=seed, side=40).film(positions)[0]
    frames = [subtractor.detect(frame, learningRate=rate) for frame in video]
    assert all(found.stopped for objects in frames[-70:] for found in objects)
    assert frames[-70]
    assert not frames[-1]


def test_object_that_departs_during_absorption_is_not_stopped():
    camera = SteerableCamera(SIZE)
    subtractor = camera.create_trained_subtractor()
    subtractor.setHoldFrames(30)
    positions = [*range(10, 70, 3), *[70] * 30, *range(73, 100, 3)]
    frames = track_sprite(camera, subtractor, [(x, 60) for x in positions])
    assert frames[48][0].stopped
    assert not next(found for found in frames[-5] if found.id == 1).stopped


def test_slow_object_is_not_stopped():
    camera = SteerableCamera(SIZE)
    frames = track_sprite(
        camera, camera.create_trained_subtractor(), [(20 + time // 2, 60) for time in range(40)]
    )
    assert not any(found.stopped for (found,) in frames)


def test_objects_are_clipped_to_the_roi():
    camera = SteerableCamera(SIZE)
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    subtractor.setROI(np.uint8([[1, 0]]))
    objects = subtractor.detect(camera.render_frame((sprite, 102, 20), (sprite, 170, 100)))
    assert [found.box for found in objects] == [(102, 20, 18, 32)]


@pytest.mark.parametrize("count", [512, 513, 600])
def test_overflow_keeps_the_largest_512_and_sets_status(count):
    camera = SteerableCamera((1280, 960))
    subtractor = create_subtractor()
    subtractor.setBackgroundImage(camera.render_frame())
    small, large = camera.create_sprite(16, 16), camera.create_sprite(24, 16)
    positions = [(8 + 40 * (n % 31), 8 + 48 * (n // 31)) for n in range(count)]
    sprites = [
        (small if n < count - 512 else large, *position) for n, position in enumerate(positions)
    ]
    objects = subtractor.detect(camera.render_frame(*sprites))
    assert sorted(found.box[:2] for found in objects) == sorted(positions[-512:])
    assert len(collect_ids([objects])) == 512
    assert (otd.Status.TOO_MANY_OBJECTS in subtractor.getStatus()) == (count > 512)
    assert subtractor.detect(camera.render_frame()) == []
    assert otd.Status.TOO_MANY_OBJECTS not in subtractor.getStatus()


def test_results_are_typed_and_can_be_pickled():
    camera = Camera()
    subtractor = camera.create_trained_subtractor(5)
    results = subtractor.detect(camera.render_square(50)), subtractor.getStatus()
    (found,), status = copied = pickle.loads(pickle.dumps(results))
    assert copied == results
    assert (type(found), type(status)) == (otd.Object, otd.Status)
    assert [type(field) for field in found] == [int, otd.Box, int, tuple, tuple, int, bool]


@pytest.mark.parametrize("width", [8, 56], ids=["post", "wall"])
def test_id_persists_behind_an_occluder(width):
    camera = SteerableCamera(SIZE)
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    occluder = camera.background[:, 100 : 100 + width], 100, 0
    frames = [
        subtractor.detect(camera.render_frame((sprite, x, 60), occluder)) for x in range(10, 200, 3)
    ]
    assert ([] in frames) == (width > 32)
    assert collect_ids(frames) == {1}
    find_object(frames[-1], (199, 60, 32, 32))


def assert_labels_match(subtractor, mask):
    """Each object has its area in pixels, all in its box, and together they are the foreground."""
    labels, objects = subtractor.getLabelImage(), subtractor.getObjects()
    assert (labels.dtype, labels.shape) == (np.int32, mask.shape)
    assert set(np.unique(labels)) == {0} | collect_ids([objects])
    assert np.array_equal(labels > 0, mask == 255)
    for found in objects:
        own_pixels = labels == found.id
        assert own_pixels.sum() == own_pixels[found.box.slices].sum() == found.area


@pytest.mark.parametrize("downscale", [1, 2])
@pytest.mark.parametrize("size", [SIZE, (640, 360)], ids=["small cells", "large cells"])
def test_label_image_divides_the_mask_among_objects_that_cross(size, downscale):
    camera = SteerableCamera(size)
    subtractor = camera.create_trained_subtractor(downscale=downscale)
    red, blue = camera.create_sprite(), camera.create_sprite(colour=1)
    for x in range(10, 150, 4):
        mask = subtractor.apply(camera.render_frame((red, x, 48), (blue, 208 - x, 64)))
        assert_labels_match(subtractor, mask)
        assert subtractor.getLabelImage()[[52, 92], [x + 16, 224 - x]].tolist() == [1, 2]


def test_label_image_divides_figures_inside_a_cell():
    camera = SteerableCamera((640, 360))
    subtractor, figures = (
        camera.create_trained_subtractor(),
        [create_figure(camera, n) for n in range(2)],
    )
    for x in range(20, 44, 3):
        parts = [(part, x + 24 * n + dx, 40 + dy) for n in (0, 1) for part, dx, dy in figures[n]]
        assert_labels_match(subtractor, subtractor.apply(camera.render_frame(*parts)))
        assert len(subtractor.getObjects()) == 2


def test_label_image_follows_a_moving_camera():
    camera = SteerableCamera(kind="clutter", extent=(2, 2))
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite()
    for time in range(12):
        frame = camera.render_frame(
            (sprite, 100 + 4 * time, 100), pose=Pose(time / 10, 1, 1.7 * time)
        )
        mask = subtractor.apply(frame)
    assert otd.Status.CAMERA_MOVING in subtractor.getStatus()
    found = find_object(subtractor.getObjects(), (144, 100, 32, 32))
    own_pixels = (subtractor.getLabelImage() == found.id)[90:142, 134:186]
    assert np.mean(own_pixels != (mask == 255)[90:142, 134:186]) < 0.02


def test_label_image_without_a_frame():
    camera, subtractor = Camera(), create_subtractor()
    assert subtractor.getLabelImage() is None
    subtractor = camera.create_trained_subtractor()
    subtractor.detect(camera.render_square(50))
    assert subtractor.getLabelImage().any()
    assert not pickle.loads(pickle.dumps(subtractor)).getLabelImage().any()
    subtractor.detect(camera.render_empty(), learningRate=1)
    assert not subtractor.getLabelImage().any()


@pytest.mark.parametrize(
    ("frame_rate", "frame_count"), [(0.01, 1), (2, 1), (5, 4), (10, 4), (25, 5), (100, 20)]
)
def test_frames_to_confirm_a_track_follow_the_frame_rate(frame_rate, frame_count):
    camera = SteerableCamera(SIZE)
    subtractor, sprite = (
        camera.create_trained_subtractor(frameRate=frame_rate),
        camera.create_sprite(),
    )
    for index in range(1, 25):
        objects = subtractor.detect(camera.render_frame((sprite, 10 + 3 * index, 60)))
        assert len(objects) == 1
        assert subtractor.getObjects(confirmedOnly=True) == objects * (index >= frame_count)


@pytest.mark.parametrize("frame_rate", [25, 100])
def test_slow_object_is_stopped_only_if_the_frame_rate_is_too_low(frame_rate):
    camera = SteerableCamera(SIZE)
    positions = [(20 + time // 8, 60) for time in range(100)]
    frames = track_sprite(camera, camera.create_trained_subtractor(frameRate=frame_rate), positions)
    assert any(objects[0].stopped for objects in frames) == (frame_rate == 25)


def test_frame_rate_is_validated_and_saved():
    subtractor = create_subtractor(frameRate=60)
    assert (create_subtractor().getFrameRate(), subtractor.getFrameRate()) == (25, 60)
    subtractor.setFrameRate(7.5)
    for value in (0, -1, float("nan"), float("inf")):
        with pytest.raises(ValueError, match="frameRate"):
            subtractor.setFrameRate(value)
    restored = pickle.loads(pickle.dumps(subtractor))
    assert (restored.getFrameRate(), restored.getHistory()) == (7.5, 500)


@pytest.mark.parametrize("speed", [1, 4])
@pytest.mark.parametrize("is_textured", [True, False], ids=["textured", "uniform"])
def test_object_that_stops_and_resumes_keeps_its_id(is_textured, speed):
    camera = SteerableCamera(SIZE)
    subtractor, sprite = camera.create_trained_subtractor(), camera.create_sprite(48, 24)
    if not is_textured:
        sprite[:] = sprite.mean((0, 1))
    positions = [*range(10, 70, 3), *[70] * 60, *range(70, 150, speed)]
    frames = [subtractor.detect(camera.render_frame((sprite, x, 60))) for x in positions]
    assert {found.id for objects in frames for found in objects if found.area > 16} == {1}
    assert (frames[75][0].stopped, frames[-1][0].stopped) == (True, False)


def test_motion_inside_a_stopped_object_is_a_separate_object():
    camera = SteerableCamera(SIZE)
    subtractor, car, figure = (
        camera.create_trained_subtractor(),
        camera.create_sprite(140, 70),
        camera.create_sprite(16, 32, 1),
    )
    for x in [*range(-140, 50, 5), *[50] * 60]:
        subtractor.detect(camera.render_frame((car, x, 40)))
    for x in range(60, 130, 3):
        objects = subtractor.detect(camera.render_frame((car, 50, 40), (figure, x, 60)))
    assert [found.stopped for found in objects] == [True, False]
    assert find_object(objects, (50, 40, 140, 70)).id == 1
    assert find_object(objects, (x, 60, 16, 32), tolerance=4).velocity == pytest.approx(
        (3, 0), abs=1
    )


def test_id_persists_through_an_abrupt_reversal():
    camera = SteerableCamera(SIZE)
    positions = [(150 - abs(5 * time - 100), 60) for time in range(40)]
    assert collect_ids(track_sprite(camera, camera.create_trained_subtractor(), positions)) == {1}


def test_colour_breaks_the_tie_between_equidistant_blobs():
    camera = SteerableCamera(SIZE)
    red, blue = camera.create_sprite(), camera.create_sprite(colour=1)
    for red_y, blue_y in ((44, 84), (84, 44)):
        subtractor = camera.create_trained_subtractor()
        subtractor.detect(camera.render_frame((red, 100, 64)))
        objects = subtractor.detect(camera.render_frame((red, 100, red_y), (blue, 100, blue_y)))
        assert find_object(objects, (100, red_y, 32, 32)).id == 1


def test_c_library_has_the_version_of_the_package():
    assert otd.__version__ == VERSION
