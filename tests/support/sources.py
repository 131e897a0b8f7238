"""Helpers that write small videos and read whole sources."""

import numpy as np
import pytest

from otd.video import Frame, ReadOptions, SourceWarning, find_source

av = pytest.importorskip("av")


def read_source(address, **options):
    """Return the frames and the warnings."""
    items = list(find_source(str(address), ReadOptions(**options)))
    warnings = [item for item in items if isinstance(item, SourceWarning)]
    return [item for item in items if isinstance(item, Frame)], warnings


def assert_frames_match(frames, all_frames):
    """Each frame has the luma of the same number in `all_frames`, and its time at 25 fps."""
    for frame in frames:
        expected = all_frames[frame.number - 1]
        assert frame.seconds == pytest.approx((frame.number - 1) / 25, abs=1e-3)
        assert np.array_equal(frame.image.pixels[0], expected.image.pixels[0])


def write_streams(path, *streams, codec="libx264", options=None, metadata=None, **attributes):
    """Write one video stream of 25 fps for each list of BGR frames."""
    with av.open(f"file:{path}", "w") as container:
        container.metadata.update(metadata or {})
        height, width = streams[0][0].shape[:2]
        outputs = [
            container.add_stream(codec, 25, options, width=width, height=height) for _ in streams
        ]
        for name, value in attributes.items():
            setattr(outputs[0].codec_context, name, value)
        for images in zip(*streams, strict=True):
            for output, image in zip(outputs, images, strict=True):
                container.mux(output.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        for output in outputs:
            container.mux(output.encode(None))
    return path


def create_ramp(frame_count, first_level=20):
    """Return uniform BGR frames, each one level brighter than the previous."""
    return [np.full((48, 64, 3), first_level + index, np.uint8) for index in range(frame_count)]


def get_levels(frames):
    """Return each frame's mean grey level, from limited-range luma if it is planar."""
    pictures = (frame.image for frame in frames)
    return [
        (p.pixels[0].mean() - 16) * 255 / 219 if p.is_planar else p.pixels.mean() for p in pictures
    ]
