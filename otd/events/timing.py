"""The interval between frames, and the frame in which each track started."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from otd.subtractor import Object

INTERVAL_HISTORY = 9  # frames
PAUSE_FACTOR = 3  # an interval this many times the median is a pause in the recording
# A track that is confirmed within either limit starts its event at its first frame.
LOOKBACK_SECONDS, LOOKBACK_FRAMES = 1.0, 5


class Position(NamedTuple):
    """A frame's number and timestamp."""

    number: int
    seconds: float


class FrameIntervalEstimator:
    """The median interval between frames. Many sources declare a wrong rate."""

    def __init__(self, fps: float) -> None:
        self.interval = 1 / fps
        self._intervals: deque[float] = deque(maxlen=INTERVAL_HISTORY)
        self._previous: Position | None = None

    def add_frame(self, position: Position) -> float:
        """Return the duration of the pause before this frame, or 0."""
        previous, self._previous = self._previous, position
        if not previous or position.seconds <= previous.seconds:
            return 0
        elapsed = position.seconds - previous.seconds
        interval = elapsed / max(position.number - previous.number, 1)
        is_pause = interval > PAUSE_FACTOR * self.interval
        self._intervals.append(interval)
        self.interval = sorted(self._intervals)[(len(self._intervals) - 1) // 2]
        return elapsed if is_pause else 0


class TentativeTrack(NamedTuple):
    """What a track did before it was confirmed."""

    positions: Sequence[Position] = ()  # of its frames
    objects: Sequence[Object] = ()  # in those frames in which it was listed


class TrackHistory:
    """Keeps recent frames, to give the past of each track that is newly confirmed."""

    def __init__(self) -> None:
        self._frames: deque[tuple[Position, set[int], Mapping[int, Object]]] = deque()

    def add_frame(
        self, position: Position, confirmed: Sequence[Object], tentative: Mapping[int, Object]
    ) -> dict[int, TentativeTrack]:
        frames = self._frames
        while (
            len(frames) >= LOOKBACK_FRAMES
            and frames[0][0].seconds < position.seconds - LOOKBACK_SECONDS
        ):
            frames.popleft()
        tracks = {
            each.id: TentativeTrack(
                [earlier for earlier, _, _ in frames][-each.age :],
                [objects[each.id] for _, _, objects in frames if each.id in objects],
            )
            for each in confirmed
            if 0 < each.age <= len(frames) and not any(each.id in ids for _, ids, _ in frames)
        }
        frames.append((position, {each.id for each in confirmed}, tentative))
        return tracks

    def get_oldest_timestamp(self) -> float:
        return self._frames[0][0].seconds
