"""The options of a source, and the frames and warnings that it yields."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from otd.video.packets import Packet
from otd.video.pictures import FrameFormat, Picture

DEFAULT_FPS = 25.0
TIME_TOLERANCE = 1e-6  # seconds; the tolerance for comparing timestamps


@dataclass(frozen=True)
class ReadOptions:
    start: float = 0  # seconds
    end: float = math.inf
    every: int = 1  # yield one frame per group of this many
    fps: float | None = None  # overrides the source's timestamps
    reconnect_timeout: float = math.inf  # of a live source, in seconds
    packets: bool = False  # whether to fill Frame.packets
    ca_file: str | Path | None = None  # PEM certificates to trust, in place of the system's
    insecure: bool = False  # whether to skip the verification of TLS certificates

    def selects_frame(self, number: int, seconds: float) -> bool:
        return seconds > self.start - TIME_TOLERANCE and (number - 1) % self.every == 0


class Segment(NamedTuple):
    """One file of a directory."""

    path: Path
    start_time: float  # the timestamp of its first frame in the whole source


@dataclass(slots=True, eq=False)
class Frame:
    image: Picture
    number: int  # in the whole source, from 1
    seconds: float  # from the source's first frame
    packets: Sequence[Packet] = ()  # demuxed since the previous frame; ahead of this one
    segment: Segment | None = None  # the file that it is from, if the source may have several
    resets_model: bool = False  # it starts a recording to which the background does not apply
    format: FrameFormat = field(init=False)  # as decoded, before scaling to the first frame's size

    def __post_init__(self) -> None:
        self.format = self.image.format


class SourceWarning(NamedTuple):
    """A warning about a source."""

    text: str
    lost: bool = False  # frames could not be read
    interrupted: bool = False  # a disconnection or a new recording, which ends events and clips


def format_timestamp(seconds: float) -> str:
    """Format a timestamp as 0:01:02.500."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
