import itertools
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from otd.video import Frame, ReadOptions, VideoError, cameras, find_source, sources
from otd.video.prefetch import MAX_PREFETCHED_ITEMS, prefetch
from tests.support.media_files import cv2


class FakeClock:
    """A replacement for the time module."""

    def __init__(self):
        self.now, self.delays = 1000.0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.delays.append(seconds)


@pytest.fixture
def clock(monkeypatch):
    """Camera 1 yields ten frames per second, but is unplugged from 0.25 s until 40 s."""
    clock = FakeClock()

    class FakeCapture:
        def __init__(self, device):
            self.isOpened = lambda: device == 1 and not 1000.25 < clock.now < 1040
            self.get, self.release = lambda _: -1, lambda: None

        def read(self):
            clock.now += 0.1
            return (True, np.zeros((8, 8, 3), np.uint8)) if self.isOpened() else (False, None)

    monkeypatch.setattr(cv2, "VideoCapture", FakeCapture)
    monkeypatch.setattr(sources, "time", clock)
    monkeypatch.setattr(cameras, "time", clock)
    return clock


def test_reconnect_uses_exponential_backoff(clock):
    items = list(find_source("1", ReadOptions(end=46)))
    assert clock.delays == [0.5, 1, 2, 4, 8, 15, 15]
    frames = [(item.number, item.seconds) for item in items if isinstance(item, Frame)]
    assert np.array(frames[:4]) == pytest.approx(np.array([(1, 0), (2, 0.1), (3, 45.8), (4, 45.9)]))
    assert [(item.text.partition(" at ")[0], item.lost) for item in items[2:4]] == [
        ("connection lost", False),
        ("reconnected", False),
    ]


def test_reconnect_stops_after_timeout(clock):
    *_, warning = find_source("1", ReadOptions(reconnect_timeout=10))
    assert (warning.text, warning.lost) == ("connection lost after frame 2", True)
    assert 7 < sum(clock.delays) <= 10


def test_absent_camera_fails_without_retry(clock):
    with pytest.raises(VideoError, match="camera 2: cannot be opened"):
        list(find_source("2"))
    assert not clock.delays


def test_camera_on_macos_is_opened_once_on_the_calling_thread(clock, monkeypatch):
    threads, create_capture = [], cv2.VideoCapture

    def record_thread(device):
        threads.append(threading.current_thread())
        return create_capture(device)

    monkeypatch.setattr(cv2, "VideoCapture", record_thread)
    monkeypatch.setattr(cameras, "sys", SimpleNamespace(platform="darwin"))
    frames = list(prefetch(find_source("1", ReadOptions(end=0.05)), lambda: False))
    assert (len(frames), threads) == (1, [threading.current_thread()])


def test_prefetch_queue_is_bounded():
    numbers = itertools.count()
    items = prefetch(numbers, lambda: False)
    assert list(itertools.islice(items, 50)) == list(range(50))
    items.close()
    assert next(numbers) <= 51 + MAX_PREFETCHED_ITEMS


def test_stalled_source_does_not_block_shutdown():
    stalled, resumed = threading.Event(), threading.Event()

    def block_reader():
        stalled.set()
        yield resumed.wait()

    assert list(prefetch(block_reader(), stalled.is_set)) == []
    resumed.set()
