"""Video input and output through PyAV, and image input and output through OpenCV.

addresses.py maps an address to a Source, which yields frames. For video, demuxing.py assigns
timestamps and frame numbers to packets, and decoding.py decodes them. writers.py and clips.py
write video.
"""

from otd.video.addresses import expand_address, find_source, read_bgr_frames
from otd.video.errors import VideoError
from otd.video.frames import Frame, ReadOptions, SourceWarning
from otd.video.libraries import import_av, import_cv2
from otd.video.pictures import Image, Picture
from otd.video.sources import Source

__all__ = [
    "Frame",
    "Image",
    "Picture",
    "ReadOptions",
    "Source",
    "SourceWarning",
    "VideoError",
    "expand_address",
    "find_source",
    "import_av",
    "import_cv2",
    "read_bgr_frames",
]
