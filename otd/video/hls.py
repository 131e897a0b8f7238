"""HTTP Live Streaming: TLS options for segments, and removal of segments that are sent twice."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from otd.video.libraries import import_av

MAX_HISTORY_PACKETS = 20_000
RESOURCE_OPTIONS = {
    "protocol_whitelist": "crypto,data,http,httpproxy,https,tcp,tls",  # no local files
    "raw_packet_size": "65536",
}


class ReplayFilter:
    """FFmpeg joins a live playlist three segments from its end, which may have been read before."""

    def __init__(self) -> None:
        self._history: deque[tuple[int, int, int]] = deque(maxlen=MAX_HISTORY_PACKETS)
        self._replayable: set[tuple[int, int, int]] = set()

    def start_connection(self) -> None:
        self._replayable = set(self._history)

    def accept_packet(self, coded: Any) -> bool:
        key = coded.stream_index, coded.pts, coded.size
        if key in self._replayable:
            return False
        if coded.stream.type == "video":
            self._replayable.clear()
        self._history.append(key)
        return True


class ResourceReader:
    """A file object for one playlist, key or segment.

    FFmpeg's HLS demuxer does not pass TLS options to its own requests. So each is made separately,
    with the "data" demuxer, which returns the bytes unchanged.
    """

    def __init__(
        self, url: str, options: dict[str, str], timeout: float, on_error: Callable[[Any], None]
    ) -> None:
        self._chunks = self._read_chunks(url, options | RESOURCE_OPTIONS, timeout, on_error)
        self._buffer = b""

    def read(self, size: int) -> bytes:
        data = self._buffer or next(self._chunks, b"")
        self._buffer = data[size:]
        return data[:size]

    def close(self) -> None:
        self._chunks = iter(())

    @staticmethod
    def _read_chunks(
        url: str, options: dict[str, str], timeout: float, on_error: Callable[[Any], None]
    ) -> Iterator[bytes]:
        av = import_av()
        try:
            with av.open(url, format="data", container_options=options, timeout=timeout) as file:
                yield from (bytes(packet) for packet in file.demux() if packet.size)
        except av.FFmpegError as error:  # PyAV would print it, with the URL
            on_error(error)


def resolve_redirects(url: str, context: Any, timeout: float) -> str:
    """Return the URL that a playlist's entries are relative to. ResourceReader cannot report it."""
    from http.client import HTTPException
    from urllib.request import urlopen

    if "@" not in url:  # urllib would take a login for part of the host
        with (
            suppress(OSError, ValueError, HTTPException),
            urlopen(url, timeout=timeout, context=context) as response,
        ):
            return str(response.url)
    return url
