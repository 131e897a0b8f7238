"""Timestamps for MPEG program and transport streams, which need one only every 0.7 seconds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

TICKS_PER_SECOND = 90_000
MAX_GROUP_PACKETS = 1000
RATE_TOLERANCE = 0.1

DemuxedPacket = tuple[Any, bool]  # an av.Packet, and whether bytes were skipped before it


def has_sparse_timestamps(packets: Sequence[Any], format_name: str) -> bool:
    """Return whether frames among these video av.Packets lack a timestamp."""
    is_missing = [coded.pts is None for coded in packets]
    if not any(is_missing):
        return False
    fraction = sum(is_missing) / len(is_missing)
    if format_name == "mpegts":  # where isolated ones are the result of damage
        return fraction > 0.6
    # In field-coded video, only the first packet of each pair needs a timestamp.
    return fraction < 0.45 or any(map(all, pairwise(is_missing)))


def measure_frame_rate(packets: Sequence[Any], declared_rates: Iterable[float]) -> float | None:
    """Return the declared rate that agrees with the sparse timestamps, or else the measured one."""
    indices = {coded.dts: index for index, coded in enumerate(packets) if coded.dts is not None}
    rates = sorted(
        (indices[end] - indices[start]) / (end - start) * TICKS_PER_SECOND
        for start, end in pairwise(indices)
        if end > start
    )
    if not rates:
        return next(iter(declared_rates), None)
    median: float = rates[len(rates) // 2]
    return next((r for r in declared_rates if abs(r / median - 1) < RATE_TOLERANCE), median)


class TimestampInterpolator:
    """Rewrites the video timestamps from the first group of pictures that lacks one.

    The presentation order is then known only to the decoder. The n-th packet therefore gets the
    time of the n-th presented frame, which is its dts plus the reordering delay.
    """

    def __init__(self, video_index: int, format_name: str, fps: float) -> None:
        self.is_active = False
        self._video_index, self._format_name = video_index, format_name
        self._period = TICKS_PER_SECOND / fps
        self._delay = 0
        self._dts: float | None = None  # of the previous packet
        self._stored_dts: int | None = None  # the last one that the container stored
        self._was_interpolated = False

    def fill_timestamps(self, items: Iterable[DemuxedPacket]) -> Iterator[DemuxedPacket]:
        for group in self._split_at_keyframes(items):
            video = [coded for coded, _ in group if coded.stream_index == self._video_index]
            self.is_active = self.is_active or has_sparse_timestamps(video, self._format_name)
            for coded in video:
                self._update_timestamps(coded)
            yield from group

    def _split_at_keyframes(self, items: Iterable[DemuxedPacket]) -> Iterator[list[DemuxedPacket]]:
        group: list[DemuxedPacket] = []
        for item in items:
            is_keyframe = item[0].stream_index == self._video_index and item[0].is_keyframe
            if is_keyframe or self.is_active or len(group) == MAX_GROUP_PACKETS:
                yield group
                group = []
            group.append(item)
        yield group

    def _update_timestamps(self, coded: Any) -> None:
        # FFmpeg's parser may also attach a timestamp to the packet before the one it belongs to.
        stored = None if coded.dts == self._stored_dts else coded.dts
        if stored is not None:
            if coded.is_keyframe and coded.pts is not None and not (self.is_active and self._dts):
                self._delay = coded.pts - stored
            self._stored_dts = stored
        dts = stored
        if self._dts is not None:
            expected = self._dts + self._period
            tolerance = 1.5 * self._period if self._was_interpolated else 0
            if stored is None or abs(stored - expected) < tolerance:
                dts = expected
        self._dts, self._was_interpolated = dts, stored is None
        if self.is_active and dts is not None:
            coded.pts = coded.dts = round(dts + self._delay)
