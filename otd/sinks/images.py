"""Outputs with an image for each frame: masks, and the overlay."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from pathlib import Path

from otd.events import FrameResult, Sink, SinkContext
from otd.events.config import FilePath
from otd.events.drawing import draw_annotations, tint_foreground
from otd.events.sink import RETRY_SECONDS
from otd.sinks.files import OutputDirectory, OutputFile, check_directory_name, check_suffix
from otd.video import Frame, Image, Picture, import_av, import_cv2
from otd.video.errors import wrap_errors
from otd.video.images import encode_image
from otd.video.writers import CONTAINERS, DEFAULT_QUALITY, LOSSLESS_SUFFIXES, VideoWriter

MASK_PATTERN = re.compile(r"mask\d{6,}\.png", re.IGNORECASE)


def is_mask_video(path: Path) -> bool:
    return path.suffix.lower() in LOSSLESS_SUFFIXES


class _VideoOutput:
    """After a write error the file is closed. A live source starts another one later."""

    def __init__(self, path: Path, context: SinkContext, quality: int | None) -> None:
        self._path, self._context, self._quality = path, context, quality
        self._writer: VideoWriter | None = None
        self._open_file()

    def write(self, image: Image, frame: Frame) -> None:
        if not self._writer and self._context.is_live and time.monotonic() > self._retry_time:
            self._open_file()
        if not self._writer:
            return
        try:
            ratio = frame.image.sample_aspect_ratio
            self._writer.write(Picture(image, sample_aspect_ratio=ratio), frame.seconds)
        except OSError:
            with suppress(OSError):
                self.close(False)
            raise
        self._output.request_sync()

    def close(self, is_complete: bool) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()
            self._output.close(is_complete)

    def _open_file(self) -> None:
        is_live, fps = self._context.is_live, self._context.fps
        self._retry_time = time.monotonic() + RETRY_SECONDS
        self._output = OutputFile(self._path, is_live)
        self._writer = VideoWriter(self._output.path, self._path, fps, self._quality, is_live)


class MaskSink(Sink):
    """Writes a lossless .mkv or .avi video, or PNG files into a directory."""

    needs_mask = True

    def __init__(self, path: FilePath) -> None:
        self._path = Path(path)
        if is_mask_video(self._path):
            import_av()
        else:
            check_directory_name(self._path, "masks need a directory, or a lossless .mkv or .avi")
            import_cv2()

    def open(self, context: SinkContext) -> None:
        self._output: _VideoOutput | OutputDirectory = (
            _VideoOutput(self._path, context, None)
            if is_mask_video(self._path)
            else OutputDirectory(self._path, MASK_PATTERN, "masks", context.is_live)
        )

    def write_frame(self, result: FrameResult) -> None:
        assert result.mask is not None, "needs_mask is set"
        if isinstance(self._output, _VideoOutput):
            self._output.write(result.mask, result.frame)
            return
        with wrap_errors(path := self._output.path / f"mask{result.frame.number:06}.png"):
            try:
                path.write_bytes(encode_image(result.mask, ".png"))
            except OSError:
                path.unlink(missing_ok=True)
                raise

    def close(self, is_complete: bool) -> None:
        self._output.close(is_complete)


class OverlaySink(Sink):
    """Writes a video with the foreground tinted and boxed."""

    needs_mask = True

    def __init__(self, path: FilePath) -> None:
        self._path = check_suffix(Path(path), "overlay", CONTAINERS)
        import_av()
        import_cv2()

    def open(self, context: SinkContext) -> None:
        self._output = _VideoOutput(self._path, context, DEFAULT_QUALITY)

    def write_frame(self, result: FrameResult) -> None:
        assert result.mask is not None, "needs_mask is set"
        tint_foreground(image := result.frame.image.to_bgr8(), result.mask)
        draw_annotations(image, result.objects, result.outlines)
        self._output.write(image, result.frame)

    def close(self, is_complete: bool) -> None:
        self._output.close(is_complete)
