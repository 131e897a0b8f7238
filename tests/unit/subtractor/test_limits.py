"""Threads, forks, allocation failure and oversized frames."""

import os
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.subtractors import (
    Camera,
    assert_runs,
    compute_f_percent,
    compute_masks,
    create_subtractor,
    get_state,
)


def test_apply_is_atomic_across_threads():
    camera = Camera((320, 240))
    start, frame = camera.render_empty(), camera.render_square(60)
    subtractor, reference = create_subtractor(), create_subtractor()
    subtractor.apply(start)
    compute_masks(reference, [start] + [frame] * 200)

    def run_task(_):
        subtractor.apply(frame)
        subtractor.setHistory(500)
        assert subtractor.getBackgroundImage().shape == frame.shape
        assert not pickle.loads(pickle.dumps(subtractor)).empty()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_task, range(200)))
    assert get_state(subtractor) == get_state(reference)


@pytest.mark.filterwarnings("ignore::otd.RestartWarning")
def test_concurrent_restart_and_clear_are_safe():
    subtractor = create_subtractor()

    def run_task(index):
        frame = np.full((20 + 50 * (index % 3), 90), 50 + index % 3, np.uint8)
        assert subtractor.apply(frame).shape == frame.shape
        subtractor.setROI(frame if index % 2 else None)
        if index % 7 == 0:
            subtractor.clear()
        background = subtractor.getBackgroundImage()
        assert background is None or (background == 50 + len(background) // 50).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_task, range(600)))


def test_subtractors_in_separate_threads_are_independent():
    clips = [Camera((400, 340), seed=seed).render_frames(4, 8) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        concurrent_masks = list(
            pool.map(lambda clip: compute_masks(create_subtractor(threads=2), clip), clips)
        )
    assert np.array_equal(
        concurrent_masks, [compute_masks(create_subtractor(threads=1), clip) for clip in clips]
    )


def test_apply_releases_the_gil():
    # With this switch interval, another thread gets the GIL only if apply releases it.
    assert_runs("""
        import threading
        sys.setswitchinterval(1000)
        subtractor, frame, ran = create_subtractor(), np.zeros((480, 640, 3), np.uint8), []
        mask, gate = subtractor.apply(frame), threading.Lock()
        gate.acquire()
        threading.Thread(target=lambda: ran.append(gate.acquire())).start()
        gate.release()
        assert any(subtractor.apply(frame, mask) is mask and ran for _ in range(5000))
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_child_forked_during_apply_gets_a_consistent_model():
    assert_runs("""
        import os, signal, threading
        camera = Camera((480, 360))
        frames = camera.render_frames(3, 9)
        reference = create_subtractor(threads=1)
        valid_states = [get_state(reference)]
        for frame in frames:
            reference.apply(frame)
            valid_states.append(get_state(reference))

        subtractor, stop = create_subtractor(threads=2), threading.Event()
        def run_worker():
            while not stop.is_set():
                compute_masks(subtractor, frames)
                subtractor.clear()
        worker = threading.Thread(target=run_worker, daemon=True)
        worker.start()
        for _ in range(12):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                compute_masks(subtractor, frames[valid_states.index(get_state(subtractor)) :])
                create_subtractor()
                os._exit(get_state(subtractor) != get_state(reference))
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
        worker.join()
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_allocation_failure_keeps_the_model():
    assert_runs("""
        import resource, warnings, pytest
        warnings.simplefilter("ignore")
        subtractor, reference = (Camera().create_trained_subtractor() for _ in range(2))
        huge = np.broadcast_to(np.uint8(7), (8000, 8000, 3))
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, -1))  # a mask fits, no model
        for call in (subtractor.apply, subtractor.setBackgroundImage):
            with pytest.raises(MemoryError):
                call(huge)
        assert have_same_masks(subtractor, reference, Camera().render_frames())
    """)


@pytest.mark.parametrize("shape", [(16385, 16384), (1, 32769), (32769, 1), (20000, 20000, 3)])
@pytest.mark.parametrize("method", ["apply", "setBackgroundImage", "setROI"])
def test_oversized_frame_is_rejected_before_allocation(shape, method):
    subtractor = Camera().create_trained_subtractor(2)
    before = get_state(subtractor)
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit is 32768"):
        getattr(subtractor, method)(np.broadcast_to(np.uint8(0) if shape[0] > 1 else 0.0, shape))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
    assert get_state(subtractor) == before


@pytest.mark.parametrize("shape", [(2, 32768), (32768, 2)])
def test_max_side_length_is_accepted(shape):
    subtractor, frame = create_subtractor(), np.full(shape, 90, np.uint8)
    assert not compute_masks(subtractor, [frame] * 3).any()
    assert np.array_equal(subtractor.getBackgroundImage(), frame)


@pytest.mark.parametrize("shape", [(720, 1280, 3), (1080, 1920, 3)])
def test_model_takes_at_most_16_bytes_a_pixel(shape):
    subtractor = create_subtractor()
    subtractor.apply(np.zeros(shape, np.uint8))
    assert 3 < subtractor.getMemoryUsage() / (shape[0] * shape[1]) <= 16


DISTURBANCES = {
    "night": lambda camera: camera.sensor.record(camera.background * np.float32(0.12), sigma=5),
    "blackout": lambda camera: np.zeros(camera.background.shape, np.uint8),
    "white-out": lambda camera: np.full(camera.background.shape, 255, np.uint8),
    "noise": lambda camera: camera.sensor.record(camera.background * 0 + 128, sigma=80),
}


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_model_stays_valid_and_recovers_after_a_long_disturbance(disturbance):
    """A short form of bench/soak.py."""
    camera = Camera((96, 72))
    subtractor = camera.create_trained_subtractor(100)
    compute_masks(subtractor, [DISTURBANCES[disturbance](camera) for _ in range(100)] * 40)
    subtractor = pickle.loads(pickle.dumps(subtractor))  # refuses any value out of range
    clip = camera.render_clip(1000, 40)
    assert compute_f_percent(subtractor, clip) > compute_f_percent(create_subtractor(), clip) - 1
