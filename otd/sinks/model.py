"""Outputs of the model's state, which are saved periodically and at the end."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from pathlib import Path

from otd.events import FrameResult, Sink, SinkContext
from otd.events.config import FilePath
from otd.events.objects import BackgroundModel
from otd.sinks.background_tasks import BackgroundTask, SaveTimer
from otd.sinks.files import OutputFile
from otd.video import VideoError, import_cv2
from otd.video.images import check_image_format, encode_image


class _StateSink(Sink):
    def __init__(self, path: FilePath, in_place: bool = False) -> None:
        self._path, self._in_place = Path(path), in_place
        self._model: BackgroundModel | None = None

    @abstractmethod
    def _serialize(self, model: BackgroundModel) -> bytes | None: ...

    def open(self, context: SinkContext) -> None:
        is_live = context.is_live or self._in_place
        self._output = OutputFile(self._path, is_live, lambda _: self._in_place)
        self._task, self._timer = BackgroundTask(), SaveTimer()

    def write_frame(self, result: FrameResult) -> None:
        self._model = result.model
        if self._timer.is_due() and (data := self._serialize(result.model)):
            self._task.submit(partial(self._output.write_bytes, data))

    def close(self, is_complete: bool) -> None:
        data = self._serialize(self._model) if self._model else None
        try:
            self._task.close(partial(self._output.write_bytes, data) if data else None)
        except OSError:
            is_complete = False
            raise
        finally:
            self._output.close(is_complete and bool(data))


class ModelSink(_StateSink):
    """Saves the model. With `in_place`, each save replaces the earlier file."""

    def _serialize(self, model: BackgroundModel) -> bytes:
        return model.subtractor._serialize()


class BackgroundSink(_StateSink):
    """Saves the background image, at the source's depth."""

    def __init__(self, path: FilePath) -> None:
        super().__init__(path)
        import_cv2()

    def open(self, context: SinkContext) -> None:
        try:
            check_image_format(self._path, context.frame_format.dtype.name)
        except VideoError as error:
            raise ValueError(str(error)) from None
        super().open(context)

    def _serialize(self, model: BackgroundModel) -> bytes | None:
        background = model.get_background()
        return encode_image(background.to_array(), self._path.suffix) if background else None
