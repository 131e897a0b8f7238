import os

import numpy as np
import pytest

from tests.support.sources import read_source

tifffile = pytest.importorskip("tifffile")

STACK = np.random.default_rng(0).integers(0, 2**16, (5, 24, 32, 3), np.uint16)  # RGB
GREY_STACK = STACK[..., 0].copy()


def read_images(path):
    frames, warnings = read_source(path)
    return np.array([frame.image.to_array() for frame in frames]), warnings


def test_thumbnail_pages_are_not_frames(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for image in GREY_STACK:
            writer.write(image[::4, ::4], subfiletype=1, metadata=None)
            writer.write(image, metadata=None)
    images, warnings = read_images(tmp_path / "a.tif")
    assert (images.tolist(), warnings) == (GREY_STACK.tolist(), [])


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("stack", [GREY_STACK, GREY_STACK.astype("f4"), STACK.astype("u1")])
def test_imagej_stack_with_one_directory(tmp_path, byte_order, stack):
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, truncate=True, byteorder=byte_order)
    images, warnings = read_images(tmp_path / "a.tif")
    expected = stack[..., ::-1] if stack.ndim == 4 else stack
    assert (images.dtype, images.tolist(), warnings) == (stack.dtype, expected.tolist(), [])


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("page_count", [1, 5])
def test_planar_rgb(tmp_path, dtype, compression, page_count):
    stack = STACK[:page_count].astype(dtype)
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": compression}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(stack, 3, 1), **options)
    images, warnings = read_images(tmp_path / "a.tif")
    assert (images.tolist(), warnings) == (stack[..., ::-1].tolist(), [])


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"imagej": True, "truncate": True}])
def test_truncated_stack_is_reported(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "a.tif", GREY_STACK, **options)
    os.truncate(path, path.stat().st_size // 2)
    images, warnings = read_images(path)
    assert images.tolist() == GREY_STACK[: len(images)].tolist()
    assert warnings[0].lost
    assert warnings[0].text.startswith(f"lost frame {len(images) + 1}, a.tif: ")
