"""Each check must fail a subtractor that violates its property, and no other."""

from functools import partial

import numpy as np
import pytest

from bench.common import properties
from otd.evaluation.peers import create_peer

pytest.importorskip("cv2")
MAX_WIDTH = 120


class FrameDifference:
    """Flags what differs from the first frame, or with `lag` from one so many frames before."""

    def __init__(self, lag=None, pixelFormat=None, **_):
        self.frames, self.lag, self.luma = [], lag, bool(pixelFormat)

    def apply(self, frame):
        frame = frame[: len(frame) * 2 // 3] if self.luma else frame
        self.frames.append(np.atleast_3d(frame).astype(np.float32))
        before = self.frames[max(len(self.frames) - 1 - self.lag, 0) if self.lag else 0]
        changed = np.abs(self.frames[-1] - before).max(axis=2) > np.ptp(before) / 8
        return changed * np.uint8(255)


class EmptyMask(FrameDifference):
    def apply(self, frame):
        return super().apply(frame) * np.uint8(0)


def format_violations(check, create, seeds=range(6)):
    return "\n".join(check(create, seeds, MAX_WIDTH))


def test_recovery_check_passes_short_memory_and_fails_endless_one():
    assert not format_violations(
        properties.check_recovery, partial(FrameDifference, lag=properties.RECOVERY_FRAMES)
    )
    assert "false alarms" in format_violations(properties.check_recovery, FrameDifference)


def test_hold_can_be_too_short_or_too_long():
    short, endless = (
        format_violations(properties.check_hold_duration, partial(FrameDifference, lag))
        for lag in (20, None)
    )
    assert (short.count("before the hold ends"), short.count("after the hold")) == (6, 0)
    assert endless.count("after the hold") == 6


@pytest.mark.slow
def test_sensitivity_check_passes_mog2_and_fails_empty_masks():
    names = ((seed, properties.create_sensitivity_case(seed, MAX_WIDTH)[0]) for seed in range(12))
    uint8_seeds = [seed for seed, name in names if "uint16" not in name and "float" not in name]
    assert len(uint8_seeds) > 3
    assert "MOG2" not in format_violations(
        properties.check_sensitivity, partial(create_peer, "MOG2"), uint8_seeds
    )
    violations = format_violations(properties.check_sensitivity, EmptyMask, uint8_seeds)
    assert "where MOG2 is reliable" in violations
    assert "mean F at 16" in violations


@pytest.mark.slow
def test_lower_threshold_that_loses_an_object_is_caught():
    def create_inverted(varThreshold, **options):
        return (EmptyMask if varThreshold == 4 else FrameDifference)(**options)

    assert "recall 0% at 4, " in format_violations(
        properties.check_sensitivity, create_inverted
    ).replace("4, where", "")


def test_seed_determines_case():
    (name, clip), (again, duplicate) = (
        properties.create_recovery_case(5, MAX_WIDTH) for _ in range(2)
    )
    assert name == again != properties.create_recovery_case(6, MAX_WIDTH)[0]
    assert all(
        np.array_equal(a[0], b[0]) for a, b in zip(clip.frames, duplicate.frames, strict=True)
    )
