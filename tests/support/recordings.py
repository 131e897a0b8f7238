"""Encodes and decodes video through PyAV, with the codecs of cameras and recorders."""

from fractions import Fraction

import numpy as np
import pytest

av = pytest.importorskip("av")

TONE_HZ, SAMPLE_RATE = 440, 8000
ENCODER_OPTIONS = {
    "libx264": {"crf": "14", "preset": "veryfast", "sc_threshold": "0", "b_strategy": "0"},
    "libx265": {"crf": "4", "preset": "ultrafast", "x265-params": "log-level=none:scenecut=0"},
    "mpeg4": {"qmax": "2", "bf": "2"},
    "mjpeg": {"qmax": "2"},
}


def encode_video(
    path,
    frames,
    codec="libx264",
    *,
    times=None,
    keyframe_interval=25,
    audio_codec=None,
    **extra_options,
):
    """Encodes grey or BGR `frames` at 25 fps or at `times`, with a tone if `audio_codec`."""
    times = np.arange(len(frames)) / 25 if times is None else times
    pixels = extra_options.pop("pixels", "yuvj420p" if codec == "mjpeg" else "yuv420p")
    rotation, tags = extra_options.pop("rotation", None), extra_options.pop("tags", {})
    time_base = Fraction(1, 25 if str(path).endswith(".avi") else 1000)
    with av.open(f"file:{path}", "w", extra_options.pop("format", None)) as container:
        options = ENCODER_OPTIONS.get(codec, {}) | {"g": str(keyframe_interval)} | extra_options
        video = container.add_stream(
            codec, 25, options, pix_fmt=pixels, time_base=time_base, **tags
        )
        video.codec_context.height, video.codec_context.width = frames[0].shape[:2]
        if rotation:
            video.set_display_rotation(*rotation)
        audio = audio_codec and container.add_stream(audio_codec, SAMPLE_RATE, layout="mono")
        for image, seconds in zip(frames, times, strict=True):
            input_formats = {2: {1: "gray", 2: pixels}, 3: {1: "bgr24", 2: "bgr48le"}}
            frame = av.VideoFrame.from_ndarray(image, input_formats[image.ndim][image.itemsize])
            if tags:
                frame.colorspace = tags["colorspace"]
                frame = frame.reformat(format=pixels, dst_color_range=tags["color_range"])
            frame.pts, frame.time_base = round(seconds / time_base), time_base
            container.mux(video.encode(frame))
            if audio:
                container.mux(audio.encode(create_tone(seconds)))
        for stream in container.streams:
            container.mux(stream.encode(None))
    return path


def create_tone(seconds):
    """One video frame's duration of audio, starting at `seconds`."""
    first = round(seconds * SAMPLE_RATE)
    wave = np.sin(2 * np.pi * TONE_HZ / SAMPLE_RATE * np.arange(first, first + SAMPLE_RATE // 25))
    frame = av.AudioFrame.from_ndarray((wave * 9000).astype(np.int16)[None], "s16", "mono")
    frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, first, Fraction(1, SAMPLE_RATE)
    return frame


def decode_video(path):
    """The timestamp and the BGR image of each presented frame."""
    with av.open(f"file:{path}") as container:
        frames = list(container.decode(video=0))
    assert not any(frame.is_corrupt for frame in frames)
    return [frame.time for frame in frames], [frame.to_ndarray(format="bgr24") for frame in frames]


def count_stored_frames(path):
    """Includes those that an edit list hides."""
    with av.open(f"file:{path}") as container:
        return sum(bool(packet.size) for packet in container.demux(video=0))


def measure_audio(path):
    """The audio's duration in seconds, and its dominant frequency in Hz."""
    with av.open(f"file:{path}") as container:
        assert container.streams.audio[0].codec_context.channels == 1
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    seconds = len(samples) / SAMPLE_RATE
    return seconds, np.abs(np.fft.rfft(samples)).argmax() / seconds


def read_packets(path):
    """The file offset and the bytes of each video packet."""
    with av.open(f"file:{path}") as container:
        return [(packet.pos, bytes(packet)) for packet in container.demux(video=0) if packet.size]


def zero_bytes(path, start, size):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(size))
