"""YUV frames as tuples of planes, as decoders give them."""

import tracemalloc

import numpy as np
import pytest

from bench.common.frame_formats import YUV_FORMATS, to_yuv
from tests.support.steerable_camera import find_object
from tests.support.subtractors import Camera, create_subtractor, get_state

each_format = pytest.mark.parametrize("pixel_format", YUV_FORMATS)

LAYOUTS = {
    "packed": lambda plane: plane,
    "padded": lambda plane: np.hstack([plane, plane[:, :7]])[:, : plane.shape[1]],
    "upside down": lambda plane: plane[::-1].copy()[::-1],
    "gapped": lambda plane: plane.repeat(2, axis=1)[:, ::2],
}


def split_planes(stacked, pixel_format):
    height, width = len(stacked) * 2 // 3, stacked.shape[1]
    if pixel_format == "NV12":
        return stacked[:height], stacked[height:].reshape(height // 2, width // 2, 2)
    return stacked[:height], *stacked[height:].reshape(2, height // 2, width // 2)


@pytest.fixture(scope="module")
def frames():
    return Camera((162, 122)).render_frames(5, 5)


def assert_same_as_stacked(frames, pixel_format, arrange, **settings):
    stacked, planar = (create_subtractor(pixelFormat=pixel_format, **settings) for _ in range(2))
    for frame in frames:
        yuv = to_yuv(frame, pixel_format)
        mask = stacked.apply(yuv)
        assert np.array_equal(planar.apply(arrange(split_planes(yuv, pixel_format))), mask)
    assert mask.any()
    assert get_state(planar) == get_state(stacked)
    assert np.array_equal(planar.getBackgroundImage(), stacked.getBackgroundImage())


@each_format
@pytest.mark.parametrize("downscale", [1, 3])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_planes_give_the_model_of_the_stacked_frame(frames, layout, downscale, pixel_format):
    assert_same_as_stacked(
        frames, pixel_format, lambda planes: tuple(map(layout, planes)), downscale=downscale
    )


def test_u_and_v_may_differ_in_stride(frames):
    assert_same_as_stacked(frames, "I420", lambda p: (p[0], p[1], LAYOUTS["padded"](p[2])))


def test_uv_may_be_flat(frames):
    assert_same_as_stacked(frames, "NV12", lambda p: (p[0], p[1].reshape(len(p[1]), -1)))


@each_format
def test_padded_planes_are_not_copied(pixel_format):
    stacked = to_yuv(Camera((640, 480)).render_empty(), pixel_format)
    planes = tuple(map(LAYOUTS["padded"], split_planes(stacked, pixel_format)))
    subtractor = create_subtractor(pixelFormat=pixel_format)
    subtractor.detect(planes)
    tracemalloc.start()
    subtractor.detect(planes)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < planes[-1].size / 10


@each_format
@pytest.mark.parametrize("downscale", [1, 2])
@pytest.mark.parametrize("size", [(161, 122), (162, 121), (161, 121)], ids=str)
def test_odd_size_has_its_chroma_rounded_up(size, downscale, pixel_format):
    camera, (width, height) = Camera((162, 122)), size

    def get_cropped_planes(frame):
        luma, *chroma = split_planes(to_yuv(frame, pixel_format), pixel_format)
        return luma[:height, :width], *chroma

    subtractor, empty = (
        create_subtractor(pixelFormat=pixel_format, downscale=downscale),
        get_cropped_planes(camera.render_empty()),
    )
    subtractor.setBackgroundImage(empty)
    assert subtractor.apply(get_cropped_planes(camera.render_square(60))).shape == (height, width)
    find_object(subtractor.getObjects(), (60, camera.top, camera.side, camera.side))
    for learnt_plane, input_plane in zip(subtractor.getBackgroundImage(), empty, strict=True):
        assert learnt_plane.shape == input_plane.shape
        assert np.abs(learnt_plane - input_plane.astype(int)).mean() < (1 if downscale == 1 else 6)


@each_format
@pytest.mark.parametrize(("background_level", "object_level"), [(0, 16), (255, 235)])
def test_full_range_is_not_clipped(background_level, object_level, pixel_format):
    stacked = np.full((180, 160), 128, np.uint8)
    stacked[:120] = np.linspace(background_level, 128, 160).round()
    stacked[:120, :80] = background_level
    subtractor = create_subtractor(pixelFormat=pixel_format)
    for _ in range(30):
        subtractor.apply(split_planes(stacked, pixel_format))
    assert np.array_equal(subtractor.getBackgroundImage(), stacked)
    stacked[40:72, 20:52] = object_level
    assert subtractor.apply(split_planes(stacked, pixel_format))[40:72, 20:52].all()


Y, U, UV = (np.zeros(shape, np.uint8) for shape in [(120, 160), (60, 80), (60, 80, 2)])


@pytest.mark.parametrize(
    ("pixel_format", "planes", "message"),
    [
        ("I420", (Y, UV), r"\(y, u, v\)"),
        ("NV12", (Y, U, U), r"\(y, uv\)"),
        ("I420", (), "0 planes"),
        ("I420", (Y, U, U[1:]), "shape"),
        ("I420", (Y, Y, Y), "half"),
        ("NV12", (Y, U), "half"),
        ("I420", (Y.astype(np.uint16), U, U), "uint8"),
        ("I420", (Y, U, None), "NoneType"),
        (None, (Y, U, U), "tuple"),
    ],
)
def test_invalid_planes_raise_and_keep_the_model(frames, pixel_format, planes, message):
    subtractor = create_subtractor(pixelFormat=pixel_format)
    subtractor.apply(to_yuv(frames[0], pixel_format) if pixel_format else frames[0])
    before = get_state(subtractor)
    with pytest.raises((TypeError, ValueError), match=message):
        subtractor.detect(planes)
    assert get_state(subtractor) == before
