"""Input frames: types, scales, channels, sizes, strides and YUV."""

import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import otd
from bench.common.frame_formats import TYPES, to_yuv
from tests.support.subtractors import (
    Camera,
    compute_f_percent,
    compute_masks,
    create_subtractor,
    get_fraction,
    get_state,
)

pytestmark = pytest.mark.filterwarnings("error")

CLIPS = {"bgr": Camera().render_clip(), "grey": Camera(grey=True).render_clip()}


@pytest.mark.parametrize("colour", CLIPS)
@pytest.mark.parametrize("form", TYPES)
def test_any_type_and_scale_scores_like_uint8(form, colour):
    clip, convert, subtractor, reference = (
        CLIPS[colour],
        TYPES[form],
        create_subtractor(),
        create_subtractor(),
    )
    expected = compute_f_percent(reference, clip)
    assert expected > 85
    assert compute_f_percent(subtractor, clip, convert) == pytest.approx(expected, abs=2)

    background, expected_background = (
        subtractor.getBackgroundImage(),
        convert(reference.getBackgroundImage()),
    )
    assert (background.dtype, background.shape) == (
        expected_background.dtype,
        expected_background.shape,
    )
    assert (subtractor.getFrameType(), subtractor.getFrameShape()) == (
        expected_background.dtype,
        expected_background.shape,
    )
    black, white = convert(np.uint8([0, 255])).astype(float)
    assert np.abs(background.astype(float) - expected_background).mean() < (white - black) / 255


@pytest.mark.parametrize("form", [name for name in TYPES if name.startswith(("uint", "float32"))])
@pytest.mark.parametrize("start", ["zeros", "sensor noise"])
def test_model_recovers_from_a_black_first_frame(form, start):
    camera, convert, subtractor = Camera(), TYPES[form], create_subtractor()
    clip, black = camera.render_clip(100), convert(camera.render_empty(0))
    subtractor.apply(np.zeros_like(black) if start == "zeros" else black)
    assert compute_f_percent(subtractor, clip, convert) == pytest.approx(
        compute_f_percent(create_subtractor(), clip), abs=2
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("frame_index", [0, 10])
@pytest.mark.parametrize("area", [np.s_[70:90, 30:70], np.s_[::7, ::5], np.s_[:]], ids=str)
def test_nan_and_infinity_do_not_corrupt_the_model(dtype, value, frame_index, area):
    clip = [((frame / 255).astype(dtype), truth) for frame, truth in CLIPS["bgr"]]
    expected, subtractor = compute_f_percent(create_subtractor(), clip), create_subtractor()
    compute_masks(subtractor, [frame for frame, _ in clip[:frame_index]])
    corrupted = clip[frame_index][0].copy()
    corrupted[area] = value
    assert (subtractor.apply(corrupted)[area] == 255).all()
    assert np.isfinite(subtractor.getBackgroundImage()).all()
    assert compute_f_percent(subtractor, clip[frame_index:]) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("value", [65535, 0])
def test_dead_pixels_do_not_set_the_scale(value):
    def convert_to_thermal(frame):
        frame = TYPES["uint16, thermal"](frame)
        frame[3::40, 3::40] = value
        return frame

    expected = compute_f_percent(create_subtractor(), CLIPS["grey"])
    assert compute_f_percent(
        create_subtractor(), CLIPS["grey"], convert_to_thermal
    ) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("flat", [False, True])
def test_static_scene_in_noisy_uint16_is_background(flat):
    rng = np.random.default_rng(0)
    background = np.full((120, 160), 30000) if flat else Camera(grey=True).background * 200 + 2000
    frames = (background + rng.normal(0, 300, (40, 120, 160))).astype(np.uint16)
    assert get_fraction(compute_masks(create_subtractor(), frames), 0) > 0.999


def test_bool_frames():
    subtractor, background = create_subtractor(), np.zeros((60, 80), bool)
    background[:10] = True
    subtractor.apply(background)
    assert subtractor.getBackgroundImage().dtype == bool
    assert np.array_equal(subtractor.getBackgroundImage(), background)
    background[30:50, 30:50] = True
    assert get_fraction(subtractor.apply(background)[30:50, 30:50]) > 0.8


@pytest.mark.parametrize("dtype", ["i1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_background_of_extreme_integers_does_not_wrap(dtype):
    limits, subtractor = np.iinfo(dtype), create_subtractor()
    frame = np.full((16, 16), limits.max, dtype)
    frame[:8] = limits.min
    subtractor.apply(frame)
    error = np.abs(subtractor.getBackgroundImage() - frame.astype(float))
    assert error.max() <= (limits.max - limits.min) / 255


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame + np.full(1, 2**40),
        lambda frame: frame * 1e60,
        lambda frame: frame * 1e-60,
    ],
)
def test_values_not_representable_in_float32_warn(convert):
    with pytest.warns(RuntimeWarning, match="float32"):
        create_subtractor().apply(convert(CLIPS["grey"][0][0]))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_change_in_any_channel_is_detected(channels, dtype):
    background = np.random.default_rng(0).integers(40, 140, (48, 64, channels)).astype(dtype)
    subtractor = create_subtractor()
    compute_masks(subtractor, [background] * 10)
    assert (
        np.abs(subtractor.getBackgroundImage().reshape(background.shape) - 1.0 * background).max()
        < 1
    )
    for channel in range(channels):
        frame = background.copy()
        frame[10:30, 20:40, channel] = 240
        assert get_fraction(subtractor.apply(frame, learningRate=0)[10:30, 20:40]) > 0.8


def copy_unaligned(frame):
    shifted = np.zeros(frame.nbytes + 1, np.uint8)[1:].view(frame.dtype).reshape(frame.shape)
    shifted[...] = frame
    return shifted


def copy_read_only(frame):
    return np.frombuffer(frame.tobytes(), frame.dtype).reshape(frame.shape)


# Each gives the same values in another layout.
LAYOUTS = {
    "crop": lambda frame: np.pad(frame, ((3, 2), (5, 1), (0, 0)))[3:-2, 5:-1],
    "steps": lambda frame: frame.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "upside down": lambda frame: frame[::-1].copy()[::-1],
    "mirrored": lambda frame: frame[:, ::-1].copy()[:, ::-1],
    "reversed channels": lambda frame: frame[..., ::-1].copy()[..., ::-1],
    "spare channel": lambda frame: np.pad(frame, ((0, 0), (0, 0), (0, 1)))[..., :-1],
    "planar": lambda frame: frame.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "fortran": np.asfortranarray,
    "read-only": copy_read_only,
    "unaligned": copy_unaligned,
    "byte-swapped": lambda frame: frame.astype(frame.dtype.newbyteorder()),
}


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 80), st.integers(1, 4)),
    dtype=st.sampled_from(["uint8", "uint16", "float32", "int16"]),
    layouts=st.permutations(list(LAYOUTS)),
    instruction_set=st.sampled_from(otd.instruction_sets()),
    threads=st.integers(1, 4),
)
def test_any_size_and_layout_gives_the_same_model(shape, dtype, layouts, instruction_set, threads):
    rng, subtractor, reference = (
        np.random.default_rng(0),
        create_subtractor(threads=threads),
        create_subtractor(),
    )
    subtractor.setInstructionSet(instruction_set)
    background = rng.integers(0, 250, shape)
    for layout in layouts:
        frame = (background + rng.integers(0, 6, shape)).astype(dtype)
        frame[rng.integers(shape[0]) :, rng.integers(shape[1]) :][:9, :9] = rng.integers(256)
        assert np.array_equal(subtractor.apply(LAYOUTS[layout](frame)), reference.apply(frame))
    assert np.array_equal(subtractor.getBackgroundImage(), reference.getBackgroundImage())
    assert get_state(subtractor) == get_state(reference)


def test_broadcast_frames():
    views = [np.broadcast_to(frame[..., None], (120, 160, 3)) for frame, _ in CLIPS["grey"]]
    views.append(np.broadcast_to(views[0][0], views[0].shape))
    assert np.array_equal(
        compute_masks(create_subtractor(), views),
        compute_masks(create_subtractor(), [*map(np.copy, views)]),
    )


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (7, 1), (1, 7)])
def test_change_in_a_tiny_frame_is_detected(size):
    subtractor, frame = create_subtractor(), np.full((*size, 3), (200, 60, 30), np.uint8)
    assert not compute_masks(subtractor, [frame] * 20).any()
    frame[:2, :2] = (20, 60, 240)
    assert subtractor.apply(frame)[0, 0] == 255


@pytest.mark.parametrize("grey", [False, True])
def test_masks_do_not_depend_on_threads_or_instruction_set(grey):
    camera = Camera((643, 363), grey=grey)
    frames = [
        *camera.render_frames(6, 8),
        camera.render_empty(0.7),
        np.roll(camera.render_square(90), 2, axis=1),
    ]
    reference = create_subtractor(threads=1)
    expected = compute_masks(reference, frames)
    for threads, name in [*enumerate(otd.instruction_sets(), 2), (0, "scalar"), (64, "scalar")]:
        subtractor = create_subtractor(threads=threads)
        subtractor.setInstructionSet(name)
        assert np.array_equal(compute_masks(subtractor, frames), expected), (threads, name)
        assert get_state(subtractor) == get_state(reference)


@pytest.mark.parametrize("layout", ["steps", "upside down", "mirrored", "fortran"])
def test_non_contiguous_fgmask_is_filled(layout):
    frame = Camera().render_square(60)
    output = LAYOUTS[layout](np.full((120, 160, 1), 9, np.uint8))[..., 0]
    assert Camera().create_trained_subtractor().apply(frame, output) is output
    assert np.array_equal(output, Camera().create_trained_subtractor().apply(frame))


def test_fgmask_may_overlap_the_inputs():
    subtractor, reference = create_subtractor(), create_subtractor()
    for frame in Camera(grey=True).render_frames():
        shared = np.vstack([frame, frame])
        assert np.array_equal(
            subtractor.apply(shared[:120], shared[60:180]), reference.apply(frame)
        )
        known = np.zeros_like(frame)
        known[:9, :9] = 1
        expected = reference.apply(frame, knownForegroundMask=known)
        assert np.array_equal(subtractor.apply(frame, known, known), expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[1, 2]],), TypeError, "not list"),
        ((5,), TypeError, "not int"),
        (((1, 2),), TypeError, "not tuple"),
        ((np.zeros((4, 4), complex),), TypeError, "complex128.*uint8, uint16, float32"),
        ((np.zeros((4, 4), "datetime64[s]"),), TypeError, "datetime64"),
        ((np.zeros(()),), ValueError, r"shape \(\)"),
        ((np.zeros(4, np.uint8),), ValueError, r"\(4,\).*height, width"),
        ((np.zeros((4, 4, 5), np.uint8),), ValueError, "1 to 4 channels"),
        ((CLIPS["bgr"][0][0], copy_read_only(CLIPS["grey"][0][0])), ValueError, "read-only"),
        ((CLIPS["bgr"][0][0], np.ones((4, 4), np.uint8), None, -1), ValueError, r"\(120, 160\)"),
    ],
)
def test_invalid_input_raises_and_keeps_the_model(arguments, error, message):
    subtractor = Camera().create_trained_subtractor(3)
    before = get_state(subtractor)
    with pytest.raises(error, match=message):
        subtractor.apply(*arguments)
    assert get_state(subtractor) == before


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("layout", ["read-only", "crop", "reversed channels", "fortran"])
def test_ordinary_frames_run_no_python_and_allocate_only_the_mask(dtype, layout):
    frame = LAYOUTS[layout](CLIPS["bgr"][0][0].astype(dtype))
    subtractor, calls = create_subtractor(), []
    mask = subtractor.apply(frame)
    # First, since setprofile allocates for each function on the stack, which xdist deepens.
    sys.setprofile(lambda code, event, _: calls.append(code) if event == "call" else None)
    tracemalloc.start()
    subtractor.apply(frame)
    subtractor.apply(image=frame, fgmask=mask, learningRate=0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sys.setprofile(None)
    assert calls == []
    assert peak < 1.2 * mask.nbytes


# ---- NV12 and I420 ----


each_format = pytest.mark.parametrize("pixel_format", ["NV12", "I420"])


@each_format
@pytest.mark.parametrize("size", [(160, 120), (150, 122)])
def test_yuv_scores_like_bgr(pixel_format, size):
    camera, subtractor = Camera(size), create_subtractor(pixelFormat=pixel_format)
    clip = camera.render_clip()
    found = compute_f_percent(subtractor, clip, lambda frame: to_yuv(frame, pixel_format))
    # Halving the chroma smears the square's colour, so BGR gets the same frames, converted back.
    cv2 = pytest.importorskip("cv2")
    code = getattr(cv2, f"COLOR_YUV2BGR_{pixel_format}")
    converted = compute_f_percent(
        create_subtractor(), clip, lambda bgr: cv2.cvtColor(to_yuv(bgr, pixel_format), code)
    )
    assert found > max(converted - 1, 94)
    background, expected_background = (
        subtractor.getBackgroundImage(),
        to_yuv(np.uint8(camera.background), pixel_format),
    )
    assert background.shape == subtractor.getFrameShape() == expected_background.shape
    assert np.abs(background.astype(int) - expected_background).mean() < 1.5


@each_format
def test_yuv_chroma_change_is_detected(pixel_format):
    subtractor, frame = (
        create_subtractor(pixelFormat=pixel_format),
        np.full((60, 80, 3), 120, np.uint8),
    )
    grey = to_yuv(frame, pixel_format)
    compute_masks(subtractor, [grey] * 10)
    frame[20:40, 30:50] = (30, 120, 200)
    chroma_changed = to_yuv(frame, pixel_format)
    chroma_changed[:60] = grey[:60]
    mask = subtractor.apply(chroma_changed)
    assert get_fraction(mask[20:40, 30:50]) > 0.8
    assert get_fraction(mask) < 0.12


@pytest.mark.parametrize("size", [(160, 120), (150, 122)])
@pytest.mark.parametrize("layout", ["crop", "steps", "upside down", "fortran"])
def test_both_yuv_formats_agree_in_any_layout(size, layout):
    frames = Camera(size).render_frames()
    expected = compute_masks(
        create_subtractor(pixelFormat="NV12"), [to_yuv(frame, "NV12") for frame in frames]
    )
    for pixel_format in ("NV12", "I420"):
        views = [LAYOUTS[layout](to_yuv(frame, pixel_format)[..., None]) for frame in frames]
        assert np.array_equal(
            compute_masks(create_subtractor(pixelFormat=pixel_format), views), expected
        )


@each_format
@pytest.mark.parametrize(
    ("shape", "dtype"), [((6, 4, 3), "u1"), ((7, 4), "u1"), ((6, 5), "u1"), ((6, 4), "u2")]
)
def test_yuv_rejects_invalid_shapes_and_types(pixel_format, shape, dtype):
    with pytest.raises(ValueError, match="NV12 or I420"):
        create_subtractor(pixelFormat=pixel_format).apply(np.zeros(shape, dtype))


def test_yuv_is_not_inferred_from_the_shape():
    assert create_subtractor().apply(to_yuv(CLIPS["bgr"][0][0], "NV12")).shape == (180, 160)


def test_frame_of_the_largest_cells():
    """From 5 megapixels on, cells are 16x16."""
    camera, subtractor = Camera((2600, 1960), "hills", grey=True), create_subtractor()
    assert compute_f_percent(subtractor, camera.render_clip(4, 4)) > 98
    assert np.abs(subtractor.getBackgroundImage() - camera.background).mean() < 1.5
