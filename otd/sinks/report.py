"""Collects the content of the HTML report, in bounded memory."""

from __future__ import annotations

import io
import math
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from otd.events import Event, FrameResult, Message, Sink, SinkContext
from otd.events.config import FilePath
from otd.events.drawing import encode_jpeg, render_thumbnail, shrink_picture
from otd.sinks import report_page
from otd.sinks.background_tasks import BackgroundTask, SaveTimer
from otd.sinks.files import OutputFile, check_suffix
from otd.sinks.report_page import Card, Section
from otd.subtractor import Object
from otd.video import Image, Picture, import_av, import_cv2
from otd.video.writers import VideoWriter

MAX_CARDS, MAX_PREVIEWS, MAX_PREVIEW_BYTES = 2000, 500, 50_000_000  # per page
PREVIEW_SIDE, PREVIEW_FPS, PREVIEW_QUALITY = 480, 15, 30
PREVIEW_PADDING, MAX_PREVIEW_SECONDS, MAX_PRE_ROLL_SECONDS = 1.0, 30.0, 3.0
MAX_BUFFERED_PIXELS = 1920 * 1080  # a larger frame is shrunk before it is buffered
THUMBNAIL_SIDE, MAP_SIDE, HEAT_SIDE = 400, 960, 240
MAX_BARS = 1000


class Report:
    """One page. Several sources may share it."""

    def __init__(self, path: FilePath) -> None:
        self._path = check_suffix(Path(path), "report", (".html", ".htm"))
        self.is_live = False
        self._lock, self._task = threading.Lock(), BackgroundTask()
        self._output: OutputFile | None = None
        self._sections: dict[int, Section] = {}
        self._card_count = self._preview_count = self._preview_bytes = 0
        import_av()
        import_cv2()

    def open(self, is_live: bool) -> None:
        with self._lock:
            self._output = self._output or OutputFile(self._path, self.is_live or is_live)

    def can_add_preview(self) -> bool:
        is_full = self._preview_count >= MAX_PREVIEWS or self._preview_bytes >= MAX_PREVIEW_BYTES
        return not is_full and self._card_count < MAX_CARDS

    def reserve_card(self) -> bool:
        with self._lock:
            self._card_count += 1
            return self._card_count <= MAX_CARDS

    def count_preview(self, preview: bytes) -> None:
        with self._lock:
            self._preview_count += 1
            self._preview_bytes += len(preview)

    def set_section(self, index: int, section: Section) -> None:
        with self._lock:
            self._sections[index] = section

    def save_in_background(self) -> None:
        self._task.submit(self._save)

    def close(self, is_complete: bool) -> None:
        try:
            self._task.close(self._save)
        except OSError:
            is_complete = False
            raise
        finally:
            if self._output:
                self._output.close(is_complete and bool(self._sections))

    def _save(self) -> None:
        with self._lock:
            sections = [self._sections[index] for index in sorted(self._sections)]
        if self._output and sections:
            parts = report_page.render_page(sections, self._path.parent)
            self._output.write_bytes(b"".join(part.encode(errors="replace") for part in parts))


class _PreviewFrame(NamedTuple):
    seconds: float
    image: Picture
    objects: Sequence[Object]


class _Preview:
    """A small video of an event, with its objects boxed."""

    def __init__(self, event: Event) -> None:
        self.start, self.end, self._written = event.start, event.end, -math.inf
        self.card_index: int | None = None  # set when the event ends
        self._file = io.BytesIO()
        self._writer = VideoWriter(self._file, Path("preview.mp4"), PREVIEW_FPS, PREVIEW_QUALITY)

    def write_frames(self, frames: Iterable[_PreviewFrame], section: Section) -> None:
        end = min(self.end + PREVIEW_PADDING, self.start + MAX_PREVIEW_SECONDS)
        for seconds, picture, objects in frames:
            if self._written < seconds <= end and seconds >= self.start - PREVIEW_PADDING:
                image = render_thumbnail(
                    picture, PREVIEW_SIDE, objects, section.outlines, section.size[0]
                )
                self._writer.write(Picture(image), seconds)
                self._written = seconds

    def close(self) -> bytes:
        self._writer.close()
        return self._file.getvalue()


class ReportSink(Sink):
    """Writes a page, or the section `index` of a shared Report, periodically and at the end."""

    def __init__(self, target: FilePath | Report, index: int = 0) -> None:
        self._report = target if isinstance(target, Report) else Report(target)
        self._owns_report, self._index = self._report is not target, index
        self._frames: deque[_PreviewFrame] = deque()
        self._previews: dict[str, _Preview] = {}  # by event id
        self._result: FrameResult | None = None

    def open(self, context: SinkContext) -> None:
        self._report.open(context.is_live)
        self._context, self._timer = context, SaveTimer()
        self._section = Section(context.source, context.frame_format[:2])
        self._heat_scale = min(HEAT_SIDE / max(self._section.size), 1)
        width, height = (math.ceil(side * self._heat_scale) for side in self._section.size)
        self._heat = np.zeros((height, width))

    def write_frame(self, result: FrameResult) -> None:
        section, seconds, self._result = self._section, result.frame.seconds, result
        if not section.frame_count:
            section.start, section.bar_seconds = seconds, result.interval
        section.frame_count, section.end = section.frame_count + 1, seconds + result.interval
        section.outlines = result.outlines
        moving = [each for each in result.objects if not each.stopped]
        self._add_activity(seconds, sum(each.area for each in moving))
        for each in moving:
            x, y, width, height = (value * self._heat_scale for value in each.box)
            self._heat[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)] += 1
        self._update_previews(result)
        if self._timer.is_due():
            self._publish_section()
            self._report.save_in_background()

    def write_message(self, message: Message) -> None:
        if not (event := message.event):
            return
        if message.type == "start":
            if self._report.can_add_preview():
                self._previews[event.id] = _Preview(event)
            return
        section, preview, name = (
            self._section,
            self._previews.get(event.id),
            event.zone or event.line,
        )
        section.counts[name, event.direction] += 1
        if self._report.reserve_card():
            assert message.render_snapshot, "an event has a snapshot"
            thumbnail = message.render_snapshot(max_side=THUMBNAIL_SIDE)
            card = Card(event.start, event.end, name, bool(event.line), event.direction, thumbnail)
            section.cards.append(card._replace(clip=event.clip, start_time=event.start_time))
            if preview:
                preview.card_index = len(section.cards) - 1
        elif preview:
            self._previews.pop(event.id).close()

    def close(self, is_complete: bool) -> None:
        for event_id in list(self._previews):
            self._finish_preview(event_id)
        self._publish_section()
        if self._owns_report:
            self._report.close(is_complete)

    def _update_previews(self, result: FrameResult) -> None:
        frames, seconds, picture = self._frames, result.frame.seconds, result.frame.image
        if not frames or seconds - frames[-1].seconds > 0.99 / PREVIEW_FPS:
            if math.prod(self._section.size) > MAX_BUFFERED_PIXELS:
                picture = shrink_picture(picture, PREVIEW_SIDE)
            frames.append(_PreviewFrame(seconds, picture, result.objects))
        for event in result.open_events:
            if preview := self._previews.get(event.id):
                preview.end = event.end
        for event_id, preview in list(self._previews.items()):
            preview.write_frames(frames, self._section)
            if preview.card_index is not None and seconds > preview.end + PREVIEW_PADDING:
                self._finish_preview(event_id)
        keep_from = max(result.earliest_start - PREVIEW_PADDING, seconds - MAX_PRE_ROLL_SECONDS)
        while frames[0].seconds < keep_from:
            frames.popleft()

    def _finish_preview(self, event_id: str) -> None:
        preview, cards = self._previews.pop(event_id), self._section.cards
        preview.write_frames(self._frames, self._section)
        self._report.count_preview(video := preview.close())
        if (index := preview.card_index) is not None:
            cards[index] = cards[index]._replace(preview=video)

    def _add_activity(self, seconds: float, area: int) -> None:
        """Bars are merged in pairs whenever there are more than MAX_BARS."""
        section, bars = self._section, self._section.bars
        while (index := round((seconds - section.start) / section.bar_seconds - 0.49)) >= MAX_BARS:
            bars[:] = [max(bars[pair : pair + 2]) for pair in range(0, len(bars), 2)]
            section.bar_seconds *= 2
        index = max(index, 0)
        bars += [0] * (index + 1 - len(bars))
        bars[index] = max(bars[index], area / math.prod(section.size))

    def _publish_section(self) -> None:
        """The report gets a copy, since it renders on another thread."""
        if not self._result:
            return
        section = Section(**{name: copy(value) for name, value in vars(self._section).items()})
        section.warnings = list(self._context.warnings)
        if background := self._result.model.get_background():
            picture = replace(self._result.frame.image, pixels=background.pixels)
            image = render_thumbnail(picture, MAP_SIDE, (), (), section.size[0])
            section.heat_map = encode_jpeg(_blend_heat_map(image, self._heat))
        self._report.set_section(self._index, section)


def _blend_heat_map(image: Image, heat: Image) -> Image:
    """The scene in grey, coloured by how often each pixel was covered."""
    cv2, size = import_cv2(), image.shape[1::-1]
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None] * np.float32(0.75)
    # The square root keeps a single passage visible beside a busy area.
    level = np.sqrt(heat / max(heat.max(), 1), dtype=np.float32)
    level = cv2.resize(cv2.GaussianBlur(level, (0, 0), 1.5), size)
    colours = cv2.applyColorMap((64 + 191 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = np.minimum(4 * level, 0.7)[..., None]
    return np.asarray(grey + opacity * (colours - grey), np.uint8)
