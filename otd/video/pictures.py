"""A frame's pixels as their decoder left them, and the conversions that some outputs need."""

from __future__ import annotations

import threading
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from otd._yuv import unstack_planes
from otd.video.libraries import import_av, import_cv2

Image = NDArray[Any]  # grey or BGR
Planes = tuple[Image, ...]  # Y, U and V of 8 bits, with chroma at half the width and height

UNKNOWN_COLOUR_SPACE, BT601, LIMITED_RANGE, FULL_RANGE = 2, 6, 1, 2  # FFmpeg's numbers
# FFmpeg's formats that are used as they are.
PLANAR_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")
GREY_FORMATS = {"gray": "u1", "grayf32le": "<f4"} | {f"gray{n}le": "<u2" for n in (10, 12, 14, 16)}
# Deeper grey video is often thermal, and uses only a small part of its range.
NOMINAL_RANGES = {"gray10le": (0, 1023), "bgr48le": (0, 65535)}

_scalers = threading.local()


class FrameFormat(NamedTuple):
    """What one model's frames must have in common."""

    width: int
    height: int
    channels: int
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        colour = {1: "grey", 3: "colour"}.get(self.channels, f"{self.channels}-channel")
        return f"{self.width}x{self.height} {colour} {self.dtype}"


class Orientation(NamedTuple):
    """What turns a stored picture upright: transposing, then stepping through rows and columns."""

    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def from_av_frame(cls, decoded: Any) -> Orientation:
        """From a PyAV frame's display matrix, which sends (x, y) to (a x + c y, b x + d y)."""
        if (matrix := decoded.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return cls(transposed, -1 if down < 0 else 1, -1 if across < 0 else 1)

    def apply(self, plane: Image) -> Image:
        if self == (False, 1, 1):
            return plane
        turned = plane.swapaxes(0, 1) if self.transposed else plane
        return np.ascontiguousarray(turned[:: self.down, :: self.across])


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    pixels: Image | Planes
    colour_space: int = UNKNOWN_COLOUR_SPACE  # these two say what planes mean
    colour_range: int = LIMITED_RANGE
    value_range: tuple[float, float] | None = None  # black and white, if deeper than 8 bits
    sample_aspect_ratio: Fraction = Fraction(1)  # a pixel's width / height

    @classmethod
    def from_av_frame(cls, decoded: Any, orientation: Orientation) -> Picture:
        """From a PyAV frame, without a copy if it is upright and of a usual format."""
        name = _get_supported_format(decoded.format)
        if name != decoded.format.name:
            decoded = _convert_frame(decoded, name, dst_color_range=decoded.color_range)
        if name in GREY_FORMATS:
            grey = orientation.apply(_view_plane(decoded.planes[0], GREY_FORMATS[name]))
            return cls(grey, value_range=NOMINAL_RANGES.get(name))
        if name not in PLANAR_FORMATS:
            return cls(
                orientation.apply(decoded.to_ndarray()), value_range=NOMINAL_RANGES.get(name)
            )
        y, u, v = map(_view_plane, decoded.planes)
        planes = (y, u[::2], v[::2]) if "422" in name else (y, u, v)
        colour_range = FULL_RANGE if "j" in name else decoded.color_range
        return cls(tuple(map(orientation.apply, planes)), decoded.colorspace, colour_range)

    @property
    def is_planar(self) -> bool:
        return isinstance(self.pixels, tuple)

    @property
    def format(self) -> FrameFormat:
        first = self.pixels[0] if isinstance(self.pixels, tuple) else self.pixels
        channels = 3 if self.is_planar or first.ndim == 3 else 1
        return FrameFormat(first.shape[1], first.shape[0], channels, first.dtype)

    def to_array(self) -> Image:
        """Grey or BGR, at the picture's own depth."""
        if not isinstance(self.pixels, tuple):
            return self.pixels
        image: Image = _convert_frame(self._wrap_planes(), "bgr24").to_ndarray()
        return image

    def to_bgr8(self) -> Image:
        """A new image of 8-bit BGR. A deeper picture is scaled from `value_range`."""
        cv2, image = import_cv2(), self.to_array()
        if image.dtype != np.uint8:
            black, white = self.value_range or measure_range(image)
            levels = np.subtract(image, black, dtype=np.float32)
            levels *= 255 / ((white - black) or 1)
            image = np.nan_to_num(levels, copy=False).clip(0, 255).round().astype(np.uint8)
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        return image.copy() if image is self.pixels else image

    def to_planar(self, template: Picture | None = None) -> Picture:
        """As planes, in the colour space and range of `template` if they have to be made."""
        if self.is_planar:
            return self
        template, image = template or self, np.ascontiguousarray(self.to_bgr8())
        frame = import_av().VideoFrame.from_numpy_buffer(image, "bgr24")
        # FFmpeg takes the planes' colour space from the frame that it converts.
        frame.colorspace = template.colour_space
        frame = _convert_frame(frame, "yuv420p", dst_color_range=template.colour_range)
        return replace(template, pixels=tuple(map(_view_plane, frame.planes)), value_range=None)

    def resize(self, width: int, height: int) -> Picture:
        cv2 = import_cv2()
        interpolation = cv2.INTER_AREA if width < self.format.width else cv2.INTER_LINEAR
        if not isinstance(self.pixels, tuple):
            return replace(
                self, pixels=cv2.resize(self.pixels, (width, height), interpolation=interpolation)
            )
        half = (width + 1) // 2, (height + 1) // 2
        sized = zip(self.pixels, ((width, height), half, half), strict=True)
        return replace(
            self, pixels=tuple(cv2.resize(*pair, interpolation=interpolation) for pair in sized)
        )

    def to_encoder_frame(self) -> Any:
        """A PyAV frame of planes. An odd size repeats its last row or column, as H.264 needs."""
        picture = self.to_planar(template=Picture((), BT601))
        y, u, v = picture.pixels
        if any(odd := [side % 2 for side in y.shape]):
            y = np.pad(y, [(0, extra) for extra in odd], "edge")
        return replace(picture, pixels=(y, u, v))._wrap_planes()

    def _wrap_planes(self) -> Any:
        frame = import_av().VideoFrame(*self.format[:2], "yuv420p")
        frame.colorspace, frame.color_range = self.colour_space, self.colour_range
        for plane, pixels in zip(frame.planes, self.pixels, strict=True):
            _view_plane(plane)[:] = pixels
        return frame


def measure_range(image: Image) -> tuple[float, float]:
    """The range of a sample of the finite values, without outliers such as dead pixels."""
    step = max(max(image.shape[:2]) // 64, 1)
    sample = image[::step, ::step]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.5, 99.5)).tolist() if sample.size else (0, 0)
    return low, high


def split_planes(frame: Image | Planes, pixel_format: str) -> Planes:
    """Views of the Y, U and V planes of an I420 or NV12 frame: one array, or a tuple of planes."""
    if not isinstance(frame, tuple) and (frame.ndim != 2 or len(frame) % 3 or frame.shape[1] % 2):
        expected = "(height * 3 // 2, width), with an even height and width"
        raise ValueError(f"an {pixel_format} frame has the shape {expected}, not {frame.shape}")
    planes = unstack_planes(frame, pixel_format)
    return planes if pixel_format == "I420" else (planes[0], planes[1][..., 0], planes[1][..., 1])


def copy_to_picture(frame: Image | Planes, pixel_format: str | None) -> Picture:
    """From a caller's grey, BGR, BGRA or YUV frame, whose buffer may be reused."""
    if pixel_format not in (None, "I420", "NV12"):
        raise ValueError(f"pixel_format must be None, 'I420' or 'NV12', not {pixel_format!r}")
    if not isinstance(frame, (np.ndarray, tuple) if pixel_format else np.ndarray):
        raise TypeError(f"frame must be a NumPy array, not {type(frame).__name__}")
    if pixel_format:
        return Picture(tuple(plane.copy() for plane in split_planes(frame, pixel_format)))
    image = np.asarray(frame)
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise ValueError(f"frame must be a grey, BGR or BGRA image, not of shape {image.shape}")
    if image.ndim == 3:
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return Picture(image.copy())


def _get_supported_format(av_format: Any) -> str:
    """The nearest format that the subtractor takes, at no less depth."""
    if (name := str(av_format.name)) in PLANAR_FORMATS or name in GREY_FORMATS:
        return name
    components = [part for part in av_format.components if not part.is_alpha]
    deep = any(part.bits > 8 for part in components)
    if len(components) == 1 and not av_format.has_palette:
        return "gray16le" if deep else "gray"
    if deep:
        return "bgr48le"
    return "bgr24" if av_format.is_rgb or av_format.has_palette else "yuv420p"


def _view_plane(plane: Any, dtype: str = "u1") -> Image:
    shape, strides = (plane.height, plane.width), (plane.line_size, np.dtype(dtype).itemsize)
    if plane.line_size < 0:  # stored bottom up, so that the rows lie before PyAV's buffer
        return np.lib.stride_tricks.as_strided(np.frombuffer(plane, dtype, 1), shape, strides)
    return np.ndarray(shape, dtype, plane, strides=strides)


def _convert_frame(frame: Any, name: str, **keywords: object) -> Any:
    """Setting up a scaler costs more than using it, so each thread keeps one for each format."""
    scalers = vars(_scalers)
    if name not in scalers:
        scalers[name] = import_av().video.reformatter.VideoReformatter()
    return scalers[name].reformat(
        frame, format=name, interpolation="BICUBIC", threads=1, **keywords
    )
