"""Uniform squares on uniform or lightly textured backgrounds, as in a first experiment."""

import numpy as np
import pytest

from otd import Status
from tests.support.subtractors import compute_masks, create_subtractor, get_fraction


@pytest.mark.parametrize("frame_count", [2, 30])
@pytest.mark.parametrize("side", [16, 48, 130])
@pytest.mark.parametrize("texture", [0, 8])
@pytest.mark.parametrize(("background_level", "level"), [(0, 255), (255, 0), (60, 220), (200, 40)])
def test_square_is_detected(background_level, level, texture, side, frame_count):
    noise = np.random.default_rng(0).normal(background_level, texture, (240, 320, 3))
    frame, square = noise.clip(0, 255).astype(np.uint8), np.s_[50 : 50 + side, 61 : 61 + side]
    subtractor = create_subtractor()
    compute_masks(subtractor, [frame] * frame_count)
    frame[square] = level
    for _ in range(8):
        mask = subtractor.apply(frame)
        assert get_fraction(mask[square]) > 0.9
        assert np.count_nonzero(mask) < (side + 4) ** 2
        assert Status.NEW_VIEW not in subtractor.getStatus()


@pytest.mark.parametrize("frame_count", [1, 30])
@pytest.mark.parametrize("speed", [0, 4])
@pytest.mark.parametrize("colour", [(220, 220, 220), (20, 20, 20), (200, 120, 40)], ids=str)
def test_square_on_the_cell_boundaries_is_detected(colour, speed, frame_count):
    background, subtractor = np.full((240, 320, 3), 120, np.uint8), create_subtractor()
    compute_masks(subtractor, [background] * frame_count)
    for left in 48 + speed * np.arange(10):
        frame, square = background.copy(), np.s_[48:72, left : left + 24]
        frame[square] = colour
        mask = subtractor.apply(frame)
        assert get_fraction(mask[square]) > 0.9
        assert np.count_nonzero(mask) < 28**2


@pytest.mark.parametrize("offset", [96, 97])
@pytest.mark.parametrize("side", [20, 48, 90])
@pytest.mark.parametrize(("background_level", "level"), [(0, 255), (60, 220), (250, 5)])
def test_still_square_of_high_contrast_is_held(background_level, level, side, offset):
    frame, subtractor = np.full((240, 320), background_level, np.uint8), create_subtractor()
    compute_masks(subtractor, [frame] * 30)
    square = np.s_[offset : offset + side, offset : offset + side]
    frame[square] = level
    assert min(get_fraction(mask[square]) for mask in compute_masks(subtractor, [frame] * 30)) > 0.8
