from functools import partial

import numpy as np
import pytest

import otd
from otd.evaluation.peers import create_peer
from otd.evaluation.scenes import BACKGROUNDS, GROUPS, SCENES, TEST_BACKGROUNDS, create_background
from otd.evaluation.scoring import PixelMetrics

pytest.importorskip("cv2")
mog2 = partial(create_peer, "MOG2")


def get_backgrounds(name):
    """Scenes that accept any background are tested on every kind."""
    return [(kind, 0) for kind in BACKGROUNDS] if SCENES[name].size is None else TEST_BACKGROUNDS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "seed"), [(name, *each) for name in SCENES for each in get_backgrounds(name)]
)
def test_scene_meets_its_limits(name, kind, seed):
    result = SCENES[name].film(kind, seed).measure(otd.createBackgroundSubtractorOTD)
    assert result.passed, result


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 12))
def test_untextured_object_is_not_classified_as_illumination(seed):
    result = SCENES["depth_holes"].film(seed=seed).measure(otd.createBackgroundSubtractorOTD)
    assert result.passed, result


@pytest.mark.parametrize("name", ["cloud", "lamp", "shake", "bump", "noise", "stopped", "ghost"])
def test_scene_is_hard_enough_to_fail_mog2(name):
    assert not SCENES[name].film(create_background("gravel", (160, 120))).measure(mog2).passed


def test_names_are_unique():
    assert len(SCENES) == sum(map(len, GROUPS.values()))


def test_cached_clips_score_equally_and_share_their_warm_up():
    clip, other = (SCENES[name].film("hills", 3).kept() for name in ("zone", "knock"))
    streamed = SCENES["zone"].film("hills", 3)
    create = otd.createBackgroundSubtractorOTD
    assert clip.measure(create) == clip.measure(create) == streamed.measure(create)
    assert clip.frames[200][0] is other.frames[200][0]
    assert not np.array_equal(clip.frames[200][0], clip.frames[201][0])
    with pytest.raises(ValueError, match="has been read"):
        streamed.measure(create)


def test_background_is_resized():
    frame, _ = next(iter(SCENES["smear"].film(create_background(size=(99, 77))[..., 0]).frames))
    assert frame.shape == (240, 352, 3)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SCENES if SCENES[name].size == (352, 240)])
def test_scene_has_foreground_and_background(name):
    metrics = PixelMetrics()
    for _, truth in SCENES[name].film().frames:
        if truth is not None:
            metrics.add(None, np.full_like(truth, 255), truth)
    assert (metrics.false_alarms, metrics.recall) == (100, 100)
