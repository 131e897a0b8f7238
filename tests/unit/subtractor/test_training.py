"""train: learning from a whole recording."""

import tracemalloc

import cv2
import numpy as np
import pytest

from bench.common.frame_formats import FORMATS, get_format_options
from otd.evaluation.scenes.images import create_background, create_texture, paste, shift_image
from tests.support.subtractors import (
    Camera,
    compute_masks,
    create_subtractor,
    get_fraction,
    get_state,
)

pytestmark = pytest.mark.slow

SIZE = (96, 72)


def render_parked_square(camera, frame_count=30, parked_frames=24):
    """A square that is stationary for `parked_frames`, and then exits to the right."""
    positions = [10] * parked_frames + list(
        np.linspace(20, camera.width, frame_count - parked_frames, dtype=int)
    )
    return [camera.render_square(x) for x in positions]


def create_from_recording(frames, **settings):
    subtractor = create_subtractor(**settings)
    subtractor.train(frames)
    return subtractor


@pytest.mark.parametrize("kind", ["street", "gravel", "hills"])
def test_recovers_the_background_behind_a_mostly_stationary_object(kind):
    camera = Camera(SIZE, kind)
    frames = render_parked_square(camera)
    subtractor = create_from_recording(frames)
    assert (
        np.abs(subtractor.getBackgroundImage() - camera.background)[camera.get_slices(10)].mean()
        < 2
    )
    mask = subtractor.apply(frames[0])
    assert get_fraction(mask[camera.get_slices(10)]) > 0.9
    assert get_fraction(mask[:, 40:]) == 0


def test_recovers_the_background_behind_a_large_uniform_object_that_stops():
    camera = Camera(SIZE, "gravel")
    covered = camera.background.copy()
    covered[15:55, 20:70] = (180, 130, 100)
    frames = [camera.render_empty() for _ in range(6)] + [
        camera.sensor.record(covered) for _ in range(34)
    ]
    assert (
        np.abs(create_from_recording(frames).getBackgroundImage() - camera.background).mean() < 1.5
    )


@pytest.mark.parametrize("speeds", [(3,), (-5, -3, 2, 4)], ids=["one speed", "mixed speeds"])
def test_recovers_the_background_behind_a_crowd(speeds):
    camera, rng = Camera(), np.random.default_rng(0)
    people = [
        (rng.uniform(40, 215, 3) + 14 * create_texture((18, 30), 3, rng), x, y, rng.choice(speeds))
        for x in range(0, 180, 30)
        for y in range(-10, 120, 15)
        for x in [x + rng.integers(8) + y * 7]
    ]
    frames = []
    for time in range(60):
        image = camera.background.copy()
        for sprite, x, y, speed in people:
            paste(image, sprite, (x + speed * time) % 180 - 18, y)
        frames.append(camera.sensor.record(image))
    error = np.abs(create_from_recording(frames).getBackgroundImage() - camera.background).mean()
    assert error < np.abs(np.median(frames, 0) - camera.background).mean() / 2


@pytest.mark.parametrize("form", FORMATS)
def test_accepts_every_frame_format(form):
    camera = Camera(SIZE)
    frames = [FORMATS[form](frame) for frame in render_parked_square(camera, 12, 8)]
    background = create_from_recording(frames, **get_format_options(form)).getBackgroundImage()
    truth = FORMATS[form](camera.background.astype(np.uint8))
    assert (background.shape, background.dtype) == (truth.shape, truth.dtype)
    errors = np.abs(background.astype(float) - truth)
    assert np.quantile(errors, 0.99) < 0.04 * np.ptp(truth.astype(float))


@pytest.mark.parametrize("downscale", [1, 2])
@pytest.mark.parametrize("pixel_format", ["I420", "NV12"])
def test_accepts_planes_of_odd_size(pixel_format, downscale):
    def convert_to_planes(frame):
        yuv = cv2.cvtColor(frame, cv2.COLOR_BGR2YUV)
        chroma = yuv[::2, ::2, 1:]
        chroma_planes = [chroma] if pixel_format == "NV12" else chroma.transpose(2, 0, 1)
        return tuple(np.ascontiguousarray(plane) for plane in (yuv[..., 0], *chroma_planes))

    camera = Camera((161, 121))
    frames = [convert_to_planes(frame) for frame in render_parked_square(camera, 12, 8)]
    mask = create_from_recording(frames, pixelFormat=pixel_format, downscale=downscale).apply(
        frames[0]
    )
    assert get_fraction(mask[camera.get_slices(10)]) > 0.9
    assert get_fraction(mask[:, 50:]) == 0


@pytest.mark.parametrize("frame_count", [1, 2, 3])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50, 2), (7, 3, 4), (33, 45, 1)])
def test_accepts_few_small_and_blank_frames(shape, frame_count):
    subtractor = create_from_recording([np.full(shape, 90, np.uint8)] * frame_count)
    assert np.abs(subtractor.getBackgroundImage() - 90.0).max() <= 1


@pytest.mark.filterwarnings("error")
def test_nan_and_outliers_are_excluded_from_the_background():
    camera, rng = Camera(SIZE, grey=True), np.random.default_rng(0)
    frames = np.float32(render_parked_square(camera))
    frames[rng.random(frames.shape) < 0.02] = np.nan
    frames[:20, :20, 50:] = np.nan
    frames[3], frames[5, 30], frames[7, 10, 10] = np.nan, np.inf, 1e30
    errors = np.abs(create_from_recording(frames).getBackgroundImage() - camera.background)
    assert errors.mean() < 1.5
    assert errors.max() < 20


def test_keeps_the_settings_and_the_roi_but_not_the_old_model():
    camera = Camera(SIZE)
    frames = render_parked_square(camera)
    subtractor = Camera((40, 30)).create_trained_subtractor(3, history=200)
    roi = np.ones(SIZE[::-1], np.uint8)
    roi[:, :19] = 0
    subtractor.setROI(roi)
    subtractor.train(frames)
    square = subtractor.apply(frames[0])[camera.get_slices(10)]
    assert (subtractor.getHistory(), get_fraction(square[:, :9])) == (200, 0)
    assert get_fraction(square[:, 9:]) > 0.8


@pytest.mark.parametrize(
    "gain",
    [lambda t: 0.3 + t / 50, lambda t: 1.1 - t / 50, lambda t: 1 if t < 8 else 0.2],
    ids=["dawn", "dusk", "lights off"],
)
def test_illumination_may_differ_between_start_and_end(gain):
    camera = Camera(SIZE)
    frames = [camera.render_empty(gain(time)) for time in range(40)]
    frames[2] = np.uint8(camera.render_square(40) * gain(2))
    found = compute_masks(create_from_recording(frames), frames[:8])
    assert get_fraction(np.delete(found, 2, 0)) < 0.002
    assert get_fraction(found[2][camera.get_slices(40)]) > 0.8


def test_lamp_is_learnt_as_illumination():
    camera = Camera()
    y, x = np.ogrid[:120, :160]
    lamp = np.exp(-((x - 50) ** 2 + (y - 60) ** 2) / 1000)[..., None]
    frames = [camera.render_empty(0.7 + 0.6 * lamp * (time // 10 % 2)) for time in range(60)]
    assert get_fraction(compute_masks(create_from_recording(frames), frames[:30])) < 0.002


def test_noise_level_is_initialized():
    camera = Camera(SIZE)
    frames = [camera.sensor.record(camera.background, 14) for _ in range(40)]
    assert get_fraction(compute_masks(create_from_recording(frames), frames[:3])) < 0.002


@pytest.mark.parametrize(
    "move",
    [
        lambda background, t: shift_image(background, 2 * t, 0),
        lambda background, t: shift_image(background, 9 * np.sin(2.4 * t), 9 * np.cos(1.1 * t)),
        lambda background, t: shift_image(background, 0, 12 * (t > 10)),
        lambda background, t: (
            np.float32(create_background("gravel", (160, 120))) if t > 10 else background
        ),
    ],
    ids=["pan", "shake", "bump", "another view"],
)
def test_moving_camera_warns_and_leaves_the_model_empty(move):
    camera = Camera(kind="hills")
    subtractor = camera.create_trained_subtractor(3)
    with pytest.warns(RuntimeWarning, match="no fixed background"):
        subtractor.train(camera.sensor.record(move(camera.background, time)) for time in range(45))
    assert subtractor.empty()


@pytest.mark.filterwarnings("error")
def test_warning_that_is_an_error_leaves_the_model_unchanged():
    camera = Camera(kind="hills")
    subtractor = camera.create_trained_subtractor(3)
    before = get_state(subtractor)
    with pytest.raises(RuntimeWarning):
        subtractor.train(np.roll(camera.render_empty(), 3 * time, 1) for time in range(20))
    assert get_state(subtractor) == before


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("count", "radius", "speed"), [(40, 6, 1.5), (200, 5, 3), (60, 8, 0.5)], ids=str
)
def test_learns_the_background_of_cells_that_drift_together(count, radius, speed):
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-120:120, -160:160]
    background, cells = 170 - (x * x + y * y) / 1000, np.zeros((240, 320), np.float32)
    for centre in rng.integers((320, 240), size=(count, 2)).tolist():
        cv2.circle(cells, centre, radius, rng.uniform(40, 80), -1)
    frames = [
        np.uint8(background - np.roll(cells, int(speed * time), 1) + rng.normal(0.5, 2, x.shape))
        for time in range(80)
    ]
    subtractor = create_from_recording(frames)
    assert np.abs(subtractor.getBackgroundImage() - background).mean() < 1.5


def test_shifted_noise_on_a_uniform_wall_is_not_camera_motion():
    frames = np.random.default_rng(0).normal(100, 2, (20, 120, 160)).astype(np.uint8)
    frames[10] = np.roll(frames[0], 7, 1)
    assert not create_from_recording(frames).empty()


def test_only_the_first_stable_view_is_learnt():
    camera = Camera(kind="hills")
    frames = render_parked_square(camera, 20, 15) + [
        np.roll(camera.render_empty(), 12, 0) for _ in range(25)
    ]
    assert (
        np.abs(create_from_recording(frames).getBackgroundImage() - camera.background).mean() < 1.5
    )


def test_generator_may_reuse_its_buffer():
    frames = render_parked_square(Camera(SIZE))

    def reuse_buffer():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[...] = frame
            yield buffer
            yield None

    assert get_state(create_from_recording(reuse_buffer())) == get_state(
        create_from_recording(frames)
    )


def test_memory_does_not_grow_with_the_recording():
    camera = Camera((48, 36))

    def measure_peak_memory(frame_count):
        tracemalloc.start()
        create_from_recording(camera.render_empty() for _ in range(frame_count))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert measure_peak_memory(110) > 0.95 * measure_peak_memory(600)


def raise_after(frames):
    yield from frames
    raise OSError("disk read failed")


@pytest.mark.parametrize(
    ("corrupt", "error", "message"),
    [
        (lambda frames: [], ValueError, "no frames"),
        (lambda frames: [None, frames[0][:0]], ValueError, "no frames"),
        (lambda frames: [*frames, frames[0][1:]], ValueError, r"frame 31 is uint8 \(71, 96, 3\)"),
        (lambda frames: [*frames, frames[0] / 2], ValueError, "frame 31 is float64"),
        (lambda frames: [*frames, "x"], TypeError, "frame 31 must be a NumPy array"),
        (lambda frames: [np.dstack([f, f]) for f in frames], ValueError, "1 to 4 channels"),
        (lambda frames: [f * 1j for f in frames], TypeError, "complex"),
        (lambda frames: frames[0], ValueError, "several frames"),
        (lambda frames: "video.mp4", TypeError, "iterable of frames"),
        (lambda frames: cv2.VideoCapture(), TypeError, "iterable of frames"),
        (raise_after, OSError, "disk"),
    ],
)
def test_invalid_input_leaves_the_model_unchanged(corrupt, error, message):
    camera = Camera(SIZE)
    subtractor = camera.create_trained_subtractor(3)
    before = get_state(subtractor)
    with pytest.raises(error, match=message):
        subtractor.train(corrupt(render_parked_square(camera)))
    assert get_state(subtractor) == before
