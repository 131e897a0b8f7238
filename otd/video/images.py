"""Image files. Python opens them, since OpenCV cannot open every file name on Windows."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from otd._atomic import write_atomically
from otd.video.bitstream import JPEG_START, is_complete_jpeg
from otd.video.errors import VideoError, wrap_errors
from otd.video.libraries import import_cv2
from otd.video.ordering import get_natural_sort_key
from otd.video.pictures import Image

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = frozenset(
    (".bmp", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".webp", *TIFF_SUFFIXES)
)
SUFFIXES_BY_DEPTH = {
    "uint8": (".png", ".jpg", ".jpeg", ".bmp", *TIFF_SUFFIXES),
    "uint16": (".png", *TIFF_SUFFIXES),
}
UNDECODABLE = "cannot be decoded; it is truncated, damaged or not an image"


def list_files(directory: Path, suffixes: Collection[str]) -> list[Path]:
    """List the visible files that have one of the lower-case `suffixes`, in natural order."""
    paths = (path for path in directory.iterdir() if path.suffix.lower() in suffixes)
    visible = (path for path in paths if not path.name.startswith(".") and not path.is_dir())
    return sorted(visible, key=get_natural_sort_key)


def list_images(directory: Path) -> list[Path]:
    return list_files(directory, IMAGE_SUFFIXES)


def read_image(path: Path, grey: bool = False) -> Image:
    """Read a grey or BGR image at the file's bit depth."""
    cv2 = import_cv2()
    colour_flag = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_ANYCOLOR
    return _decode_image(path, cv2.IMREAD_ANYDEPTH | colour_flag)


def read_binary_mask(path: Path) -> Image:
    """Read a mask that is True where brightness and alpha exceed half of their maxima."""
    grey, unchanged = (
        read_image(path, grey=True),
        _decode_image(path, import_cv2().IMREAD_UNCHANGED),
    )
    if unchanged.shape == (*grey.shape, 4):
        alpha = unchanged[..., 3]
        grey = np.where(alpha > alpha.max() / 2, grey, 0)
    white: Image = grey > grey.max() / 2  # JPEG artefacts make black nonzero
    return white


def _decode_image(path: Path, flags: int) -> Image:
    cv2 = import_cv2()
    with wrap_errors(path):
        data = path.read_bytes()
    if not data:
        raise VideoError(f"{path}: the file is empty")
    image: Image | None = None
    # OpenCV 4 would fill in the rest of a truncated JPEG.
    if not data.startswith(JPEG_START) or is_complete_jpeg(data):
        with suppress(cv2.error):
            image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise VideoError(f"{path}: {UNDECODABLE}")
    return image


def check_image_format(path: Path, depth: str = "uint8") -> None:
    """Raise VideoError if the format of `path` cannot store samples of type `depth`."""
    suffixes = SUFFIXES_BY_DEPTH.get(depth, TIFF_SUFFIXES)
    if path.suffix.lower() not in suffixes:
        raise VideoError(f"{path}: a {depth} picture needs one of {', '.join(suffixes)}")


def encode_image(image: Image, suffix: str, *parameters: int) -> bytes:
    return bytes(import_cv2().imencode(suffix, image, list(parameters))[1])


def write_image(path: Path, image: Image) -> None:
    check_image_format(path, image.dtype.name)
    with wrap_errors(path):
        write_atomically(path, encode_image(image, path.suffix))
