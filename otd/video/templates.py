"""Stream templates, from which clips create the streams that packets are copied into."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from otd.video.libraries import import_av
from otd.video.packets import Packet
from otd.video.writers import get_container_suffix


def create_templates(container: Any, video: Any) -> dict[int, Any]:
    """Return copies of the video and audio streams, by stream index, that outlive `container`.

    Audio in a codec that no clip format supports gets a PCM encoder instead.
    """
    owner, templates = import_av().open("", "w", format="null"), {}
    if video.codec_context.width:
        templates[video.index] = owner.add_stream_from_template(video, opaque=True)
    audio = container.streams.best("audio")
    if audio and (codec := audio.codec_context) and codec.sample_rate and codec.channels:
        if get_container_suffix("h264", codec.codec.canonical_name):
            templates[audio.index] = owner.add_stream_from_template(audio, opaque=True)
        else:
            layout = "mono" if codec.channels == 1 else "stereo"
            templates[audio.index] = owner.add_stream("pcm_s16le", codec.sample_rate, layout=layout)
            owner.start_encoding()  # copies the encoder's channel layout to the stream
    return templates


def create_audio_packets(coded: Any, seconds: float, template: Any) -> Iterator[Packet]:
    """Wrap an audio av.Packet, transcoding it if `template` is an encoder."""
    outputs = [coded]
    if template.codec_context.is_encoder:
        outputs = []
        with suppress(import_av().FFmpegError, ValueError):  # damaged audio is dropped
            outputs = [output for frame in coded.decode() for output in template.encode(frame)]
    for output in outputs:
        yield Packet(output, seconds, seconds, template, is_audio=True)
        seconds += float((output.duration or 0) * output.time_base)
