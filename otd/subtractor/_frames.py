"""Conversions for what C does not accept: other dtypes, cv2.UMat and non-contiguous outputs."""

from __future__ import annotations

import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otd._errors import create_type_error, create_value_error, get_opencv_attribute

Array = NDArray[Any]

_NATIVE = ("uint8", "uint16", "float32")
# These numbers are the type tags in saved models: never change one.
_TAGS = dict.fromkeys(_NATIVE, 0) | {
    "bool": 1,
    "int8": 2,
    "int16": 3,
    "int32": 4,
    "uint32": 5,
    "int64": 6,
    "uint64": 7,
    "float16": 8,
    "float64": 9,
}
_TAGGED_TYPES = {tag: np.dtype(name) for name, tag in _TAGS.items() if tag}

_FLOAT32_EXACT = 2.0**24  # it holds every integer up to here
_FLOAT32_RANGE = (2.0**-118, 2.0**128)  # above the first, 256 levels still have full precision
_SAMPLES_A_SIDE = 32


def is_umat(value: object) -> bool:
    return type(value) is get_opencv_attribute("UMat")


def to_array(image: Any, name: str) -> Array:
    """The plain array behind a UMat or a subclass of ndarray."""
    if is_umat(image):
        pixels = image.get()
        return np.empty((0, 0), np.uint8) if pixels is None else pixels
    if not isinstance(image, np.ndarray):
        raise create_type_error(
            f"{name} must be a NumPy array or a cv2.UMat, not {type(image).__name__}"
        )
    if image.ndim == 3 and not getattr(image, "wrap_channels", True):
        raise create_value_error(
            f"{name} is a cv2.Mat of three dimensions; pass wrap_channels=True"
        )
    return np.asarray(image)


def copy_planes(planes: tuple[Any, ...], count: int) -> tuple[Array, ...]:
    """Contiguous copies of a YUV frame's planes."""
    if len(planes) != count:
        names = "(y, u, v) for I420" if count == 3 else "(y, uv) for NV12"
        raise create_value_error(f"got {len(planes)} planes; a frame is {names}")
    arrays = tuple(to_array(plane, "a plane") for plane in planes)
    for array in arrays:
        if array.dtype != np.uint8 or array.ndim not in (2, 3) or array.size == 0:
            raise create_value_error(
                f"a plane is a uint8 image, not {array.dtype} of shape {array.shape}"
            )
    if count == 3 and arrays[1].shape != arrays[2].shape:
        raise create_value_error(
            f"u and v must be of one shape, not {arrays[1].shape}, {arrays[2].shape}"
        )
    return tuple(array.copy(order="C") for array in arrays)


def allocate_planes(height: int, width: int, count: int) -> tuple[Array, ...]:
    chroma = (height + 1) // 2, (width + 1) // 2
    shapes = [chroma, chroma] if count == 3 else [(*chroma, 2)]
    return tuple(np.empty(shape, np.uint8) for shape in [(height, width), *shapes])


def get_type_tag(dtype: np.dtype[Any]) -> int:
    """The tag under which the model stores `dtype`."""
    if dtype.name not in _TAGS:
        raise create_type_error(f"got an array of {dtype}; an image is one of {', '.join(_TAGS)}")
    return _TAGS[dtype.name]


def get_tagged_type(tag: int, native: np.dtype[Any]) -> np.dtype[Any]:
    """The inverse of `get_type_tag`. A tag that a C program chose leaves the type as C has it."""
    return _TAGGED_TYPES.get(tag, native) if native == np.float32 else native


def to_native(frame: Array) -> Array:
    """An aligned, contiguous copy in a dtype that C takes."""
    if frame.dtype.name in _NATIVE:
        return frame.astype(frame.dtype.name, order="C")
    if frame.itemsize >= 4 and not _fits_float32(frame):
        warnings.warn(
            f"otd works in float32, which cannot tell the values of this {frame.dtype} frame "
            "apart; subtract their offset or rescale them",
            RuntimeWarning,
            stacklevel=2,
        )
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        return frame.astype(np.float32, order="C")


def _fits_float32(frame: Array) -> bool:
    """Whether float32 resolves a sample of `frame` into 256 levels, or into all its integers."""
    rows, columns = (slice(None, None, side // _SAMPLES_A_SIDE + 1) for side in frame.shape[:2])
    sample = np.sort(frame[rows, columns], axis=None)
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if sample.size == 0:
        return True
    size, span = abs(sample[sample.size // 2].item()), sample[-1].item() - sample[0].item()
    narrow = size > _FLOAT32_EXACT and 0 < span / 256 < size / _FLOAT32_EXACT
    return not narrow and _FLOAT32_RANGE[0] < size < _FLOAT32_RANGE[1]


def from_native(image: Array, dtype: np.dtype[Any]) -> Array:
    """The inverse of `to_native`, rounded and clipped to what `dtype` holds."""
    if image.dtype == dtype:
        return image
    if dtype.kind == "b":
        return image > 0.5
    if dtype.kind == "f":
        max_value = min(float(np.finfo(dtype).max), float(np.finfo(np.float32).max))
        return image.clip(-max_value, max_value).astype(dtype)
    limits = np.iinfo(dtype)
    # As a float64 the largest 64-bit integer rounds up, out of range.
    max_value = np.nextafter(float(limits.max + 1), 0)
    return np.rint(image, dtype=np.float64).clip(float(limits.min), max_value).astype(dtype)


def to_roi_mask(mask: Array) -> Array:
    """A one-channel uint8 mask that is set where any channel of `mask` is."""
    return np.asarray(np.atleast_3d(mask).any(axis=2), np.uint8)


def validate_output(output: Any, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """`output` if a result of that shape and dtype belongs in it, or None where MOG2 ignores it."""
    if is_umat(output):
        return output
    if output is None or isinstance(output, (numbers.Real, tuple)):
        return None
    if not isinstance(output, np.ndarray):
        raise create_type_error(
            f"{name} must be a NumPy array or a cv2.UMat, not {type(output).__name__}"
        )
    if output.dtype != dtype and (output.dtype == np.int64 or output.dtype.name not in _TAGS):
        raise create_type_error(f"{name} must be an array of {dtype}, not of {output.dtype}")
    if output.dtype != dtype or output.shape not in (shape, (*shape, 1)):
        return None
    if not output.flags.writeable:
        raise create_value_error(f"{name} is read-only; pass a writable array or None")
    return output


def write_output(result: Array, output: Any, as_umat: bool = False) -> Any:
    """Returns `result`: copied into `output` unless that is None, and as a UMat if `as_umat`."""
    if as_umat or is_umat(output):
        return get_opencv_attribute("copyTo")(
            result, None, output if is_umat(output) else get_opencv_attribute("UMat")()
        )
    if output is None or output is result:
        return result
    np.copyto(output, result.reshape(output.shape))
    return output
