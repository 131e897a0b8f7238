"""Runs the subtractor on frames of any format."""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from otd.events.config import SETTERS, DetectorConfig
from otd.events.geometry import create_roi_mask
from otd.subtractor import BackgroundSubtractorOTD, Object
from otd.subtractor._core import MAX_FRAME_RATE, MIN_FRAME_RATE
from otd.video import Frame, Image, Picture
from otd.video.images import read_image
from otd.video.pictures import FrameFormat, split_planes

ID_BLOCK_SIZE = 1_000_000  # each model's object ids start at a new multiple of this
MAX_IDLE_FRAMES = 50  # after this many frames of another format, a model is discarded
MAX_HOLD_FRAMES = 10**9
FRAME_RATE_TOLERANCE = 0.1  # relative; so that jitter in the timestamps changes no setting

logger = logging.getLogger(__name__)


class BackgroundModel:
    """A subtractor, with conversions between pictures and its pixel format."""

    def __init__(self, subtractor: BackgroundSubtractorOTD, first_frame: Frame) -> None:
        self.subtractor, self.frame_format = subtractor, first_frame.format
        self._scaled_format = first_frame.image.format
        self._template = replace(first_frame.image, pixels=())  # the colour metadata
        self._pixel_format = subtractor.getPixelFormat()
        self.last_used_index = self.id_offset = 0

    def convert_picture(self, picture: Picture) -> Any:
        """Copies pixels only if the model was saved from a source of another pixel format."""
        if self._pixel_format is None:
            return picture.to_array()
        y, u, v = planes = picture.to_planar(self._template).pixels
        return planes if self._pixel_format == "I420" else (y, np.dstack((u, v)))

    def load_plate(self, path: Path) -> None:
        image, expected = (
            read_image(path, grey=self.frame_format.channels == 1),
            self._scaled_format,
        )
        if image.ndim == 2 and expected.channels == 3:
            image = np.dstack([image] * 3)
        if (plate := Picture(image)).format != expected:
            raise ValueError(f"{path}: is {plate.format}, but the frames are {expected}")
        self.subtractor.setBackgroundImage(self.convert_picture(plate))

    def get_background(self) -> Picture | None:
        if (pixels := self.subtractor.getBackgroundImage()) is None:
            return None
        if self._pixel_format:
            pixels = split_planes(pixels, self._pixel_format)
        return replace(self._template, pixels=pixels)

    def get_learnt_format(self) -> FrameFormat | None:
        shape, dtype = self.subtractor.getFrameShape(), self.subtractor.getFrameType()
        if shape is None or dtype is None:
            return None
        if self._pixel_format:
            return FrameFormat(shape[1], shape[0] * 2 // 3, 3, dtype)
        return FrameFormat(shape[1], shape[0], shape[2] if len(shape) > 2 else 1, dtype)


class ObjectDetector:
    """Frames of another size, channel count or depth get a model of their own.

    is_stills: the frames may show an object only once, so no track counts as tentative.
    """

    def __init__(
        self, config: DetectorConfig, first_frame: Frame, source_name: str, is_stills: bool
    ) -> None:
        self._source_name, self._is_stills = source_name, is_stills
        self.tentative_ids: set[int] = set()  # among the last frame's objects
        self._config, self._size = config, first_frame.format[:2]
        self._roi_mask = create_roi_mask(config.roi, self._size)
        self.model = self._create_model(first_frame)
        if (learnt := self.model.get_learnt_format()) not in (None, first_frame.format):
            mismatch = f"is for {learnt}, but {source_name} is {first_frame.format}"
            raise ValueError(f"{config.load_model}: {mismatch}")
        if config.plate:
            self.model.load_plate(Path(config.plate))
        self._previous_model: BackgroundModel | None = None
        self._frame_count = self._max_id = 0
        self._hold_frames: int | None = None

    def configure(self, config: DetectorConfig) -> None:
        """Keeps what has been learnt. A setting that becomes None gets its default."""
        subtractor, defaults = self.model.subtractor, BackgroundSubtractorOTD()
        if config.roi != self._config.roi:
            self._roi_mask = create_roi_mask(config.roi, self._size)
            subtractor.setROI(self._roi_mask)
        for name, setter in SETTERS.items():
            if getattr(self._config, name) is not None:
                getattr(subtractor, setter)(getattr(defaults, setter.replace("set", "get", 1))())
        if (self._config.hold, self._config.hold_frames) != (None, None):
            subtractor.setHoldFrames(None)
        config.apply_settings(subtractor)
        self._config, self._previous_model, self._hold_frames = config, None, None

    def train(self, frames: Iterable[Frame]) -> None:
        model = self.model
        matching = (frame for frame in frames if frame.format == model.frame_format)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"train\(\) found no fixed background")
            model.subtractor.train(model.convert_picture(frame.image) for frame in matching)
        if model.subtractor.empty():
            logger.warning("%s: the first pass found no fixed background", self._source_name)

    def detect_objects(
        self, frame: Frame, interval: float, needs_mask: bool
    ) -> tuple[list[Object], Image | None]:
        """`interval` is the time between processed frames, in seconds."""
        if frame.format != self.model.frame_format:
            self._switch_model(frame)
        elif frame.resets_model and self._config.learning_rate != 0:
            self._clear_model()
        self._frame_count = self.model.last_used_index = self._frame_count + 1
        subtractor, pixels = self.model.subtractor, self.model.convert_picture(frame.image)
        frame_rate = min(max(1 / interval, MIN_FRAME_RATE), MAX_FRAME_RATE)
        if not math.isclose(frame_rate, subtractor.getFrameRate(), rel_tol=FRAME_RATE_TOLERANCE):
            subtractor.setFrameRate(frame_rate)
        if self._config.hold is not None:
            hold_frames = min(round(self._config.hold / interval), MAX_HOLD_FRAMES)
            if hold_frames != self._hold_frames:
                subtractor.setHoldFrames(hold_frames)
            self._hold_frames = hold_frames
        learning_rate, mask = self._config.learning_rate, None
        if needs_mask:
            mask = subtractor.apply(pixels, learningRate=learning_rate)
            objects = subtractor.getObjects()
        else:
            objects = subtractor.detect(pixels, learningRate=learning_rate)
        confirmed = objects if self._is_stills else subtractor.getObjects(confirmedOnly=True)
        if offset := self.model.id_offset:
            objects = [each._replace(id=each.id + offset) for each in objects]
        self.tentative_ids = {each.id for each in objects} - {c.id + offset for c in confirmed}
        self._max_id = max([self._max_id, *(each.id for each in objects)])
        return objects, mask

    def _create_model(self, frame: Frame) -> BackgroundModel:
        pixel_format = "I420" if frame.image.is_planar else None
        subtractor = self._config.create_subtractor(self._config.load_model, pixel_format)
        if self._roi_mask is not None:
            subtractor.setROI(self._roi_mask)
        return BackgroundModel(subtractor, frame)

    def _switch_model(self, frame: Frame) -> None:
        previous, self._previous_model, self._hold_frames = self._previous_model, self.model, None
        if (
            previous
            and previous.frame_format == frame.format
            and self._frame_count - previous.last_used_index <= MAX_IDLE_FRAMES
        ):
            self.model = previous
        else:
            self.model = self._create_model(frame)
            self._clear_model()

    def _clear_model(self) -> None:
        self.model.subtractor.clear()  # keeps its settings and region
        self.model.id_offset = (self._max_id // ID_BLOCK_SIZE + 1) * ID_BLOCK_SIZE
