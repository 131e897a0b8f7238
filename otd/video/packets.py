"""The compressed frames and audio that the demuxer passes to the decoder and to clips."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

MAX_BUFFERED_AUDIO_PACKETS = 10_000  # while no video arrives; about three minutes


@dataclass(slots=True, eq=False)
class Packet:
    coded: Any  # the av.Packet
    seconds: float  # presentation time
    decode_time: float  # in seconds, or -inf if unknown
    template: Any = None  # a stream with the codec parameters, or None if it cannot be copied
    audio_template: Any = None  # of a video packet: the template of the audio stream
    is_audio: bool = False
    is_damaged: bool = False
    is_recovery_point: bool = False  # a keyframe after which the image is refreshed gradually
    follows_loss: bool = False  # the previous packet is truncated, or whole packets are missing
    resets_clock: bool = False  # its stored timestamp jumps backward, or far forward
    number: int = 0  # frame number in presentation order; 0 if decoded only as a reference
