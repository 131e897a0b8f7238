"""The measures, on cases small enough to work out by hand."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from bench.common import sequence_sets
from bench.common.frame_formats import to_grey, to_yuv
from otd.box import Box
from otd.evaluation.alarms import AlarmMetrics
from otd.evaluation.boxes import Blob, Boxes, BoxMetrics, MaskTracker
from otd.evaluation.scenes import Camera, create_background
from otd.evaluation.scoring import PixelMetrics, ThermalMetrics, accumulate_metrics

cv2 = pytest.importorskip("cv2")
IDENTITY_SUBTRACTOR = SimpleNamespace(apply=lambda frame: frame)  # takes each frame for its mask


def create_stub(**boxes):
    """A subtractor whose objects fill these boxes, with ids by name."""
    blobs = [Blob(ord(name), Box(*box), box[2] * box[3]) for name, box in boxes.items()]
    return SimpleNamespace(getObjects=lambda: blobs)


def create_mask(*boxes, value=255):
    mask = np.zeros((100, 200), np.uint8)
    for box in boxes:
        mask[Box(*box).slices] = value
    return mask


def test_false_alarms_and_recall_are_means_over_frames():
    frames = [
        (create_mask((0, 0, 200, 100)), None),
        (create_mask((0, 0, 200, 10)), create_mask()),
        (create_mask((0, 0, 5, 10)), create_mask((0, 0, 10, 10))),
        (create_mask((0, 0, 50, 50)), create_mask((0, 0, 50, 50))),
    ]
    metrics = accumulate_metrics(PixelMetrics(), IDENTITY_SUBTRACTOR, frames)
    assert (metrics.false_alarms, metrics.recall) == (pytest.approx(10 / 3), 75)


def test_box_is_false_if_it_touches_no_label_and_is_not_tiny():
    metrics, truth = AlarmMetrics(), create_mask((0, 0, 10, 10), value=50)
    on_shadow, apart, tiny = (9, 9, 5, 5), (10, 10, 5, 1), (50, 50, 2, 2)
    for box in (apart, apart, on_shadow, apart, tiny):
        metrics.add(create_stub(a=box), None, truth)
    assert (metrics.percent_false, metrics.max_false_run, metrics.objects) == (60, 2, 0)
    combined = AlarmMetrics.combine(
        [metrics, AlarmMetrics(frames=1, false_frames=1, max_false_run=1)]
    )
    assert (combined.false_frames, combined.frames, combined.max_false_run) == (4, 6, 2)


@pytest.mark.parametrize(("second", "found"), [((8, 12, 20, 1), 100), ((8, 11, 20, 1), 0)])
def test_object_is_found_when_boxes_together_cover_three_tenths(second, found):
    metrics, truth = AlarmMetrics(), create_mask((10, 10, 10, 10), (90, 90, 19, 1))
    metrics.add(create_stub(a=(0, 0, 50, 12), b=second), None, truth)
    assert (metrics.objects, metrics.percent_found) == (1, found)


def test_boxes_and_ids_match_one_to_one():
    pytest.importorskip("scipy")
    left, right, small = (0, 0, 20, 20), (50, 0, 20, 20), (90, 0, 10, 20)
    metrics, truth = BoxMetrics(), Boxes.from_pairs([(1, left), (2, right)])
    for found in (
        create_stub(a=left, b=right, c=small),
        create_stub(a=(0, 0, 40, 20), b=(50, 0, 41, 20)),  # overlaps of a half, and just under
        create_stub(a=right, b=left, c=left),
        create_stub(),
    ):
        metrics.add(found, None, truth)
    assert (metrics.f1, metrics.idf1) == (2 * 5 / 15, 2 * 3 / 15)


def test_missing_scipy_is_named_in_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.optimize", None)
    with pytest.raises(OSError, match="pip install scipy"):
        BoxMetrics().add(create_stub(), None, Boxes.from_pairs([]))


def test_components_keep_their_ids_while_they_overlap():
    blobs, ids = MaskTracker(IDENTITY_SUBTRACTOR), []
    for x, y in ((0, 30), (4, 27), (80, 24)):
        blobs.apply(
            create_mask((x, 28, 10, 10), (150, y, 10, 10)) | create_mask((0, 60, 9, 9), value=127)
        )
        ids.append([blob.id for blob in sorted(blobs.getObjects(), key=lambda blob: blob.box)])
    assert ids[0] == ids[1]
    assert ids[2][1] == ids[0][1]
    assert ids[2][0] not in ids[0]


def test_thermal_frames_need_four_pixels():
    animal, speck = create_mask((0, 0, 2, 2)), create_mask((1, 1, 3, 1))
    frames = [
        (speck, animal),
        (create_mask((9, 9, 2, 2)), animal),
        (speck, speck),
        (speck, create_mask()),
    ]
    metrics = accumulate_metrics(ThermalMetrics(), IDENTITY_SUBTRACTOR, frames)
    assert (metrics.percent_found, metrics.percent_flagged) == (50, 25)


def test_sampled_frames_follow_forward_and_backward_warm_up():
    frames = sequence_sets.sample_frames(Camera().render_clip(30, 45), rows=250)
    assert len(frames) == 7 * 30 + 15
    assert [truth is not None for _, truth in frames] == [False] * 216 + [True] * 9
    assert frames[14][0] is frames[15][0] is frames[-1][0]
    assert (frames[-1][0].shape, frames[-1][1].labels.shape) == ((360, 320), (240, 320))


@pytest.mark.parametrize("pixel_format", ["NV12", "I420"])
def test_format_conversions_match_opencv(pixel_format):
    frame = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    frame = frame.repeat(2, axis=0).repeat(2, axis=1)  # so that halving the chroma loses nothing
    back = cv2.cvtColor(to_yuv(frame, pixel_format), getattr(cv2, f"COLOR_YUV2BGR_{pixel_format}"))
    assert cv2.absdiff(back, frame).max() <= 3
    assert cv2.absdiff(to_grey(frame), cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)).max() <= 1
    assert to_yuv(create_background(size=(33, 21)), pixel_format).shape == (30, 32)
