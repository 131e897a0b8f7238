"""Network streams, and files on a server."""

from __future__ import annotations

import errno
from typing import Any, ClassVar

from otd.video import hls, tls
from otd.video.containers import ContainerSource
from otd.video.demuxing import Demuxer
from otd.video.errors import VideoError
from otd.video.frames import ReadOptions
from otd.video.libraries import import_av
from otd.video.urls import redact_address

READ_TIMEOUT_SECONDS = 10.0
HLS_READ_TIMEOUT_SECONDS = 30.0  # a playlist is idle for the duration of each segment


def create_stream(url: str, options: ReadOptions) -> NetworkStream:
    return HlsStream(url, options) if "m3u8" in url.lower() else NetworkStream(url, options)


class NetworkStream(ContainerSource):
    # Frames that are buffered while FFmpeg probes the frame rate would lose their arrival times.
    FFMPEG_OPTIONS: ClassVar = {"fpsprobesize": "0", "rtsp_flags": "prefer_tcp"}

    def __init__(self, url: str, options: ReadOptions) -> None:
        scheme, _, remainder = url.partition(":")
        super().__init__(redact_address(url), f"{scheme.lower()}:{remainder}", options)
        self._uses_tls = scheme.lower() in tls.DEFAULT_PORTS
        self._timeout = READ_TIMEOUT_SECONDS
        self._replay_filter = hls.ReplayFilter()
        if options.ca_file:
            tls.create_context(options)  # FFmpeg would ignore a file that it cannot load

    def _get_open_arguments(self) -> dict[str, Any]:
        # Also without TLS in the URL, which may redirect.
        options = self.FFMPEG_OPTIONS | tls.get_ffmpeg_options(self.options)
        return {"file": self._url, "container_options": options, "timeout": self._timeout}

    def _create_demuxer(self, container: Any, video: Any) -> Demuxer:
        accept_packet = None
        if container.format.name == "hls":
            # Only a finished playlist has a duration. Its size is that of the text.
            if self.is_live and container.duration:
                raise VideoError(f"{self.name}: the live playlist has ended")
            self.is_live = not container.duration
            self._replay_filter.start_connection()
            accept_packet = self._replay_filter.accept_packet
        elif not (container.duration or (container.size or 0) > 0):
            self.is_live = True
        timeout = self._timeout if self.is_live else None
        return Demuxer(container, video, self.options, timeout=timeout, accept_packet=accept_packet)

    def _describe_error(self, error: Any) -> str:
        may_be_certificate = self._uses_tls and error.errno == errno.EIO
        if may_be_certificate and (
            cause := tls.find_certificate_error(self._url, self.options, self._timeout)
        ):
            advice = "trust it with --ca-file, or skip verification with --insecure"
            return f"certificate verification failed ({cause}); {advice}"
        cause = "timed out" if isinstance(error, import_av().ExitError) else error.strerror
        return f"the stream cannot be opened ({cause}); check its address and login"


class HlsStream(NetworkStream):
    def __init__(self, url: str, options: ReadOptions) -> None:
        super().__init__(url, options)
        self._timeout = HLS_READ_TIMEOUT_SECONDS
        self._request_error: Any = None  # of the last request that ResourceReader failed

    def _get_open_arguments(self) -> dict[str, Any]:
        arguments, self._request_error = super()._get_open_arguments(), None
        if self._uses_tls:
            context = tls.create_context(self.options)
            arguments["file"] = hls.resolve_redirects(self._url, context, self._timeout)
            arguments["container_options"] |= {"http_persistent": "0", "http_multiple": "0"}
            arguments |= {"format": "hls", "io_open": self._open_resource}
        return arguments

    def _open_resource(self, url: str, flags: int, options: dict[str, str]) -> hls.ResourceReader:
        options = options | tls.get_ffmpeg_options(self.options)
        return hls.ResourceReader(url, options, self._timeout, self._record_error)

    def _record_error(self, error: Any) -> None:
        self._request_error = error

    def _describe_error(self, error: Any) -> str:
        return super()._describe_error(self._request_error or error)
