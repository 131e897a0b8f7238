"""downscale: the model is smaller, and every result is in the input frame's coordinates."""

import pickle

import numpy as np
import pytest

from bench.common.frame_formats import FORMATS, get_format_options
from tests.support.steerable_camera import SteerableCamera, get_box_error
from tests.support.subtractors import create_subtractor, get_fraction

TYPES = ["BGR", "grey", "BGRA", "reversed channels", "NV12", "I420", "uint16, 12 bits"]
TYPES += ["float32, 0..1", "float64"]


def render_frames(size, side=64):
    """Six empty frames, and six in which a sprite moves by (6, 2) a frame to (130, 60)."""
    camera = SteerableCamera(size, "hills")
    sprite = camera.create_sprite(side, side, colour=3)
    moving = [
        camera.render_frame((sprite, 130 - 6 * remaining, 60 - 2 * remaining))
        for remaining in range(5, -1, -1)
    ]
    return [camera.render_frame() for _ in range(6)] + moving


@pytest.fixture(scope="module")
def frames():
    return render_frames((322, 182))


def assert_detects_sprite(subtractor, frames, shape, side=64):
    downscale = subtractor.getDownscale()
    step = downscale * (2 if subtractor.getPixelFormat() else 1)  # of the chroma, if there is any
    for frame in frames:
        mask = subtractor.apply(frame)
    assert mask.shape == shape
    (found,) = subtractor.getObjects()
    assert get_box_error(found.box, (130, 60, side, side)) <= step
    assert found.centroid == pytest.approx(np.add((130, 60), (side - 1) / 2), abs=step / 2 + 0.5)
    assert found.velocity == pytest.approx((6, 2), abs=max(downscale / 4, 1))
    assert found.area == np.sum(mask[found.box.slices] == 255) == np.sum(mask == 255)
    assert get_fraction(mask[60 : 60 + side, 130 : 130 + side]) > 0.85


@pytest.mark.parametrize("downscale", [2, 3, 4])
@pytest.mark.parametrize("form", TYPES)
def test_every_format(frames, form, downscale):
    subtractor = create_subtractor(downscale=downscale, **get_format_options(form))
    assert_detects_sprite(subtractor, map(FORMATS[form], frames), (182, 322))
    background, empty = subtractor.getBackgroundImage(), FORMATS[form](frames[0])
    assert (background.shape, background.dtype) == (empty.shape, empty.dtype)
    assert subtractor.getFrameShape() == empty.shape
    assert np.abs(background - empty.astype(float)).mean() < 0.03 * empty.max()


@pytest.mark.parametrize("downscale", [5, 8, 16])
def test_odd_size_and_large_factors(downscale):
    frames = render_frames((643, 365), side=192)
    assert_detects_sprite(create_subtractor(downscale=downscale), frames, (365, 643), side=192)


@pytest.mark.parametrize("downscale", [2, 4, 7])
def test_last_row_and_column_are_processed(downscale):
    camera = SteerableCamera((321, 181))
    subtractor = camera.create_trained_subtractor(6, downscale=downscale)
    mask = subtractor.apply(camera.render_frame((camera.create_sprite(64, 64), 265, 125)))
    assert get_fraction(mask[-1, 272:]) == get_fraction(mask[133:, -1]) == 1
    ((_, (x, y, width, height), *_),) = subtractor.getObjects()
    assert (x + width, y + height) == (321, 181)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 3)])
def test_frame_smaller_than_the_factor(shape):
    subtractor = create_subtractor(downscale=16)
    assert not subtractor.apply(np.full(shape, 40, np.uint8)).any()
    assert np.array_equal(subtractor.apply(np.full(shape, 220, np.uint8)), np.full(shape, 255))


def test_masks_equal_those_of_prescaled_frames(frames):
    direct, prescaled = create_subtractor(downscale=4), create_subtractor()
    for frame in frames:
        small = frame[::2, ::2]
        mask = direct.apply(small.repeat(4, axis=0).repeat(4, axis=1))
        assert np.array_equal(mask, prescaled.apply(small).repeat(4, axis=0).repeat(4, axis=1))
    assert mask.any()


def test_roi_and_known_foreground_keep_full_resolution(frames):
    roi, known = np.zeros((2, 182, 322), np.uint8)
    roi[:, :161], known[11:30, 21:43] = 1, 1
    subtractor = create_subtractor(downscale=4)
    subtractor.setROI(roi)
    for frame in frames:
        mask = subtractor.apply(frame, knownForegroundMask=known)
    assert np.array_equal(mask[:50], 255 * known[:50])
    assert not mask[:, 161:].any()
    assert get_fraction(mask[64:120, 134:160]) == 1


def test_model_is_smaller_and_keeps_its_factor(frames):
    full_size, quarter = create_subtractor(), create_subtractor(downscale=4)
    full_size.apply(frames[0])
    quarter.apply(frames[0])
    assert quarter.getMemoryUsage() < full_size.getMemoryUsage() / 2
    restored = pickle.loads(pickle.dumps(quarter))
    assert (full_size.getDownscale(), restored.getDownscale()) == (1, 4)
    assert restored.detect(frames[-1]) == quarter.detect(frames[-1]) != []


@pytest.mark.parametrize(("value", "error"), [(0, ValueError), (17, ValueError), (1.5, TypeError)])
def test_invalid_factor_is_rejected(value, error):
    with pytest.raises(error, match="downscale"):
        create_subtractor(downscale=value)
