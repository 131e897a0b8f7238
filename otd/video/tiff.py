"""The frames of a TIFF file.

tifffile finds the pages. OpenCV decodes most of them, since it includes the codecs and applies
palettes and orientation. tifffile decodes the two layouts that OpenCV reads wrongly.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from otd.video.errors import VideoError
from otd.video.images import UNDECODABLE, read_image
from otd.video.libraries import import_cv2, import_tifffile
from otd.video.pictures import Image

PAGES_PER_BATCH = 16  # OpenCV walks from the first page on each call


def iterate_tiff_pages(path: Path) -> Iterator[Callable[[], Image]]:
    """Yield one function per frame, which reads it until the iteration ends."""
    tifffile, read_with_opencv = import_tifffile(), _create_opencv_reader(path)
    frame_count = 0
    try:
        with tifffile.TiffFile(path) as file:
            first = file.pages[0]
            image_count = (file.imagej_metadata or {}).get("images", 1)
            if image_count > 1 and len(file.pages) == 1 and first.is_contiguous:
                for index in range(image_count):
                    yield partial(_read_contiguous_image, path, first, index)
                return
            for index, page in enumerate(file.pages):
                # A raw photo's only top-level page may be marked as reduced.
                if page.is_mask or (page.is_reduced and (index or len(file.pages) > 1)):
                    continue
                frame_count += 1
                if page.axes == "SYX" and page.bitspersample > 8:
                    yield partial(_read_planar_page, path, page)
                else:
                    yield partial(read_with_opencv, index)
            is_complete = _ends_page_chain(file)
    except Exception:  # tifffile raises many types for a malformed file
        is_complete = False
    if not frame_count:
        yield partial(read_image, path)  # another format with this suffix, or else raises the cause
    elif not is_complete:
        yield partial(_raise_undecodable, path, f"from page {frame_count + 1} on, it")


def _ends_page_chain(file: Any) -> bool:
    """The last page links to offset 0. tifffile only logs a link past the end of the file."""
    file.filehandle.seek(file.pages.next_page_offset)
    return not any(file.filehandle.read(file.tiff.offsetsize))


def _raise_undecodable(path: Path, subject: str) -> Image:
    raise VideoError(f"{path}: {subject} {UNDECODABLE}")


def _read_contiguous_image(path: Path, page: Any, index: int) -> Image:
    """Above 4 GB, ImageJ writes one directory, followed by the samples of all images."""
    file, dtype = page.parent.filehandle, page.dtype.newbyteorder(page.parent.byteorder)
    file.seek(page.dataoffsets[0] + index * page.nbytes)
    if len(data := file.read(page.nbytes)) < page.nbytes:
        return _raise_undecodable(path, f"page {index + 1}")
    return _convert_samples(np.frombuffer(data, dtype).astype(page.dtype), page)


def _read_planar_page(path: Path, page: Any) -> Image:
    try:
        return _convert_samples(page.asarray(), page)
    except Exception as error:  # the text names a codec that is not installed
        raise VideoError(f"{path}: page {page.index + 1} cannot be decoded: {error}") from None


def _convert_samples(samples: Image, page: Any) -> Image:
    """Return grey or BGR, without alpha."""
    image = samples.reshape(page.shape)
    if image.ndim == 2:
        return image
    image = np.moveaxis(image, page.axes.index("S"), -1)
    return np.ascontiguousarray(image[..., 2::-1] if image.shape[2] > 2 else image[..., 0])


def _create_opencv_reader(path: Path) -> Callable[[int], Image]:
    cv2, name = import_cv2(), str(path)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    can_open = name.isascii() or (os.name != "nt" and name == name.encode(errors="ignore").decode())

    @lru_cache(1)
    def read_batch(start: int) -> Sequence[Image]:
        pages: Sequence[Image] = ()
        with suppress(cv2.error, OSError):
            if can_open:
                pages = cv2.imreadmulti(name, start, PAGES_PER_BATCH, flags=flags)[1]
            else:
                pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), flags)[1]
        return pages

    def read_page(index: int) -> Image:
        start = index - index % PAGES_PER_BATCH if can_open else 0
        if index - start >= len(pages := read_batch(start)):
            return _raise_undecodable(path, f"page {index + 1}")
        return pages[index - start]

    return read_page
