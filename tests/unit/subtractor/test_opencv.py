"""Interoperation with cv2: patch_opencv, cv2.error, FileStorage and setNumThreads."""

import copy
import gc
import pickle

import numpy as np
import pytest

import otd
from tests.support.file_storage import open_storage, write_settings
from tests.support.subtractors import Camera, assert_runs, create_subtractor

cv2 = pytest.importorskip("cv2")


def test_patch_switches_the_factory(monkeypatch):
    monkeypatch.setattr(cv2, "createBackgroundSubtractorMOG2", cv2.createBackgroundSubtractorMOG2)
    otd.patch_opencv()
    subtractor = cv2.createBackgroundSubtractorMOG2(20, 25, False)
    assert type(subtractor) is otd.BackgroundSubtractorOTD
    assert subtractor.getHistory() == 20


def test_every_method_of_mog2_exists():
    public = {name for name in dir(cv2.createBackgroundSubtractorMOG2()) if name[0] != "_"}
    assert public | {"setROI"} <= set(dir(create_subtractor()))


def test_errors_are_cv2_errors_even_if_cv2_is_imported_later():
    assert_runs("""
        subtractor = create_subtractor()
        subtractor.apply(np.zeros((480, 640), np.uint8))
        assert "cv2" not in sys.modules
        import cv2
        try:
            subtractor.apply("frame")
        except cv2.error as error:
            assert isinstance(error, TypeError) and error.msg == str(error)
        else:
            sys.exit(1)
    """)


def test_errors_can_be_pickled():
    with pytest.raises(ValueError, match="shape") as caught:
        create_subtractor().apply(np.zeros(5, np.uint8))
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ValueError) and isinstance(error, cv2.error)
    assert str(error) == str(caught.value)


def test_subtractor_does_not_subclass_mog2():
    subtractor = Camera().create_trained_subtractor(2)
    assert cv2.Algorithm not in type(subtractor).__mro__
    assert isinstance(subtractor, otd.BackgroundSubtractorOTD)
    assert type(copy.deepcopy(subtractor)) is otd.BackgroundSubtractorOTD
    with pytest.raises(TypeError):
        cv2.BackgroundSubtractorMOG2.getHistory(subtractor)
    subtractor.itself = subtractor
    del subtractor
    assert gc.collect() > 0


def test_file_storage_carries_the_hold_time_and_keeps_the_model():
    source, target = create_subtractor(), Camera().create_trained_subtractor(2)
    for frames in (40, -1):
        source.setHoldFrames(frames)
        storage = open_storage(write_settings(source))
        target.read(storage.root())
        assert target.getHoldFrames() == frames
    assert not target.empty()


def test_read_is_atomic():
    storage = open_storage(
        write_settings(create_subtractor(history=7)).replace("shadowValue: 127", "shadowValue: 300")
    )
    subtractor = create_subtractor()
    with pytest.raises(ValueError, match="shadowValue"):
        subtractor.read(storage.root())
    assert subtractor.getHistory() == 500


def test_read_and_write_report_the_expected_type():
    with pytest.raises(TypeError, match="FileStorage"):
        create_subtractor().write("settings.yml")
    with pytest.raises(TypeError, match="FileNode"):
        create_subtractor().read("settings.yml")


def test_set_num_threads_limits_the_automatic_choice():
    assert_runs("""
        import os, cv2
        def count_threads():
            return len(os.listdir("/proc/self/task")) if sys.platform == "linux" else 0
        cv2.setNumThreads(1)
        before, subtractor = count_threads(), create_subtractor()
        compute_masks(subtractor, [np.zeros((1080, 1920, 3), np.uint8)] * 3)
        assert count_threads() == before
        if sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
            cv2.setNumThreads(2)
            compute_masks(subtractor, [np.zeros((1080, 1920, 3), np.uint8)] * 3)
            assert count_threads() == before + 1
    """)
