"""The generated scene of `otd demo`, as a source."""

from __future__ import annotations

from collections.abc import Iterator

from otd.evaluation.scenes.street import FRAMES, render_street_frames
from otd.video import Frame, Picture, Source


class DemoSource(Source):
    def read_frames(self, last_number: int, start_time: float) -> Iterator[Frame]:
        self.frame_count = FRAMES
        for index, (pixels, _) in enumerate(render_street_frames()):
            if self.options.selects_frame(index + 1, index / self.fps):
                yield Frame(Picture(pixels), index + 1, index / self.fps)
