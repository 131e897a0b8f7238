"""The contract of MOG2's interface. Each test runs on otd and on the installed MOG2."""

import numpy as np
import pytest

import otd
from tests.support.file_storage import open_storage, write_settings
from tests.support.subtractors import Camera, compute_masks, get_fraction, have_same_masks

cv2 = pytest.importorskip("cv2")

# name: setter's keyword, default, another value
SETTINGS = {
    "History": ("history", 500, 3),
    "VarThreshold": ("varThreshold", 16.0, 70),
    "DetectShadows": ("detectShadows", True, False),
    "ShadowValue": ("value", 127, 0),
    "ShadowThreshold": ("threshold", 0.5, 0.7),
    "BackgroundRatio": ("ratio", 0.9, 0.1),
    "NMixtures": ("nmixtures", 5, 7),
    "VarThresholdGen": ("varThresholdGen", 9.0, 4.1),
    "VarInit": ("varInit", 15.0, 20.2),
    "VarMin": ("varMin", 4.0, 10),
    "VarMax": ("varMax", 75.0, 90.3),
    "ComplexityReductionThreshold": ("ct", 0.05, 0.2),
}
FACTORIES = {"otd": otd.createBackgroundSubtractorOTD, "mog2": cv2.createBackgroundSubtractorMOG2}
CAMERA = Camera()
FRAMES = CAMERA.render_frames(30, 10)
FRAME, SHAPE, SQUARE = CAMERA.render_square(60), (120, 160), CAMERA.get_slices(60)


@pytest.fixture(params=FACTORIES)
def factory(request):
    return FACTORIES[request.param]


@pytest.fixture
def create_trained(factory):
    def build():
        subtractor = factory(detectShadows=False)
        compute_masks(subtractor, FRAMES[:30])
        return subtractor

    return build


@pytest.fixture
def known_foreground_overload(factory):
    if "knownForegroundMask" not in factory().apply.__doc__:
        pytest.skip("this OpenCV predates knownForegroundMask")


def get_factory_settings(subtractor):
    return subtractor.getHistory(), subtractor.getVarThreshold(), subtractor.getDetectShadows()


def get_all_settings(subtractor):
    return {name: getattr(subtractor, f"get{name}")() for name in SETTINGS}


# ---- The factory and the settings ----


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((), (500, 16, True)),
        ((1, 25, False), (1, 25, False)),
        ((np.int64(20), np.float32(2.5), np.bool_(False)), (20, 2.5, False)),
        ((None, None, None), (500, 16, True)),
        ((0, 0, 0), (500, 16, False)),
        ((-3, -1.0, 2), (500, 16, True)),
        ((9, np.nan), (9, 16, True)),
    ],
)
def test_factory_arguments(factory, arguments, expected):
    keywords = dict(zip(("history", "varThreshold", "detectShadows"), arguments, strict=False))
    assert (
        get_factory_settings(factory(*arguments))
        == get_factory_settings(factory(**keywords))
        == expected
    )


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        *(("history", value, TypeError) for value in (10.0, True, "5")),
        ("history", 2**31, ValueError),
        ("varThreshold", True, TypeError),
        *(("detectShadows", value, TypeError) for value in (1.0, "yes")),
        ("other", 1, TypeError),
    ],
)
def test_factory_rejects_invalid_arguments(factory, name, value, error):
    with pytest.raises(error):
        factory(**{name: value})


def test_factory_does_not_bind_as_a_class_attribute(factory):
    class Client:
        build = factory

    assert Client().build().getHistory() == 500


@pytest.mark.parametrize("name", SETTINGS)
def test_getter_and_setter(factory, name):
    keyword, default, other = SETTINGS[name]
    subtractor = factory()
    before = get_all_settings(subtractor)
    assert type(before[name]) is type(default)
    assert before[name] == float(np.float32(default))
    assert subtractor.__getattribute__(f"set{name}")(**{keyword: other}) is None
    assert get_all_settings(subtractor) == before | {name: float(np.float32(other))}


# ---- apply ----


def test_mask_is_new_plain_and_writable(factory):
    subtractor = factory()
    assert set(np.unique(compute_masks(subtractor, FRAMES))) <= {0, 127, 255}
    mask, later = subtractor.apply(FRAME), subtractor.apply(FRAME)
    assert (type(mask), mask.dtype, mask.shape) == (np.ndarray, np.uint8, SHAPE)
    assert mask.flags.c_contiguous and mask.flags.writeable
    assert not np.shares_memory(mask, later)


@pytest.mark.parametrize(
    ("rate", "call"),
    [
        (0.5, lambda apply: apply(FRAME, None, 0.5)),
        (0.5, lambda apply: apply(image=FRAME, fgmask=None, learningRate=np.float32(0.5))),
        (1.0, lambda apply: apply(FRAME, None, learningRate=1)),
        (-1, lambda apply: apply(FRAME)),
        (-1, lambda apply: apply(FRAME, 1.0)),
        (-1, lambda apply: apply(FRAME, np.float64(1))),
        (-1, lambda apply: apply(FRAME, 0)),
        (-1, lambda apply: apply(FRAME, learningRate=None)),
        (-1, lambda apply: apply(FRAME, learningRate=np.nan)),
    ],
)
def test_call_forms(create_trained, rate, call):
    subtractor, reference = create_trained(), create_trained()
    assert np.array_equal(call(subtractor.apply), reference.apply(FRAME, learningRate=rate))
    assert np.array_equal(subtractor.getBackgroundImage(), reference.getBackgroundImage())
    assert have_same_masks(subtractor, reference, FRAMES[30:])


@pytest.mark.parametrize(
    "call",
    [
        lambda apply: apply(),
        lambda apply: apply(frame=FRAME),
        lambda apply: apply(FRAME, image=FRAME),
        lambda apply: apply(FRAME, rate=0.1),
        lambda apply: apply(FRAME, None, None, -1, None),
        lambda apply: apply(FRAME, learningRate=True),
        lambda apply: apply(FRAME, learningRate="0.1"),
        lambda apply: apply(FRAME, np.zeros(SHAPE, np.int64)),
        lambda apply: apply(FRAME, [0]),
        lambda apply: apply(FRAME.astype(complex)),
        lambda apply: apply(FRAME.astype(object)),
        lambda apply: apply(FRAME.tolist()),
        lambda apply: apply("frame.png"),
        lambda apply: apply(memoryview(FRAME)),
        lambda apply: apply(FRAME[None]),
        lambda apply: apply(cv2.Mat(FRAME, wrap_channels=False)),
    ],
)
def test_invalid_calls_raise_cv2_error(create_trained, call):
    with pytest.raises(cv2.error) as caught:
        call(create_trained().apply)
    assert str(caught.value)


@pytest.mark.parametrize(
    "create_output",
    [
        lambda: np.full(SHAPE, 9, np.uint8),
        lambda: np.full((*SHAPE, 1), 9, np.uint8),
        lambda: np.full((200, 200), 9, np.uint8)[7:127, 3:163],
    ],
)
@pytest.mark.parametrize("extra_arguments", [(), (None,), (-1,)])
def test_fgmask_is_filled_and_returned(create_trained, create_output, extra_arguments):
    output = create_output()
    assert create_trained().apply(FRAME, output, *extra_arguments) is output
    assert np.array_equal(output.reshape(SHAPE), create_trained().apply(FRAME))
    if output.base is not None:
        assert np.sum(output.base == 9) == output.base.size - output.size


def test_fgmask_may_be_the_grey_frame(factory):
    subtractor, reference = factory(), factory()
    for frame in Camera(grey=True).render_frames():
        expected = reference.apply(frame)
        assert subtractor.apply(frame, frame) is frame
        assert np.array_equal(frame, expected)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 5), np.uint8), ((*SHAPE, 3), np.uint8), (SHAPE, np.float32)]
)
def test_mismatched_fgmask_is_not_modified(create_trained, shape, dtype):
    output = np.full(shape, 9, dtype)
    assert np.array_equal(create_trained().apply(FRAME, output), create_trained().apply(FRAME))
    assert (output == 9).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda apply, known: apply(FRAMES[0], knownForegroundMask=known),
        lambda apply, known: apply(FRAMES[0], known, None, -1),
        lambda apply, known: apply(FRAMES[0], known, None, learningRate=-1),
        lambda apply, known: apply(FRAMES[0], known, np.zeros(SHAPE, np.uint8)),
        lambda apply, known: apply(FRAMES[0], known, fgmask=None),
        lambda apply, known: apply(FRAMES[0], known[..., None], None, -1),
        lambda apply, known: apply(FRAMES[0], np.asfortranarray(known), None, -1),
    ],
)
def test_known_foreground_is_255(create_trained, known_foreground_overload, call):
    known = np.zeros(SHAPE, np.uint8)
    known[SQUARE] = known[5, 5] = 1
    mask = call(create_trained().apply, known)
    assert (mask[known > 0] == 255).all()
    assert get_fraction(mask[known == 0]) < 0.01
    assert known.max() == 1


def test_known_foreground_is_not_learnt(create_trained, known_foreground_overload):
    subtractor, known = create_trained(), np.zeros(SHAPE, np.uint8)
    known[SQUARE] = 255
    for _ in range(60):
        subtractor.apply(CAMERA.render_square(60), known, None, 0.1)
    assert np.abs(subtractor.getBackgroundImage() - CAMERA.background)[SQUARE].mean() < 3
    assert get_fraction(subtractor.apply(FRAME, knownForegroundMask=None)[SQUARE]) > 0.9


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 5), np.uint8), ((*SHAPE, 3), np.uint8), (SHAPE, bool), (SHAPE, "f4")]
)
def test_mismatched_known_foreground_is_rejected(
    create_trained, known_foreground_overload, shape, dtype
):
    with pytest.raises(cv2.error):
        create_trained().apply(FRAME, knownForegroundMask=np.ones(shape, dtype))


def test_channel_axis_is_optional_for_grey(factory):
    frames = Camera(grey=True).render_frames()
    mixed = [frame[..., None] if index % 2 else frame for index, frame in enumerate(frames)]
    subtractor = factory()
    assert np.array_equal(compute_masks(subtractor, mixed), compute_masks(factory(), frames))
    assert subtractor.getBackgroundImage().shape == SHAPE


@pytest.mark.parametrize("wrap", [np.ma.array, lambda frame: cv2.Mat(frame, wrap_channels=True)])
def test_subclasses_of_ndarray(create_trained, wrap):
    assert np.array_equal(create_trained().apply(wrap(FRAME)), create_trained().apply(FRAME))


def test_no_reference_to_the_frame_is_kept(factory):
    subtractor, buffer = factory(), np.empty_like(FRAME)
    for frame, expected in zip(FRAMES, compute_masks(factory(), FRAMES), strict=True):
        buffer[...] = frame
        assert np.array_equal(subtractor.apply(buffer), expected)
        assert np.array_equal(buffer, frame)
        buffer[...] = 0


def test_umat(create_trained):
    expected = create_trained().apply(FRAME)
    output = cv2.UMat(np.full(SHAPE, 9, np.uint8))
    for arguments in ((cv2.UMat(FRAME),), (FRAME, output), (FRAME, cv2.UMat())):
        mask = create_trained().apply(*arguments)
        assert isinstance(mask, cv2.UMat)
        assert get_fraction(mask.get() == expected, True) > 0.999  # MOG2 may switch to OpenCL
    assert get_fraction(output.get() == expected, True) > 0.999


@pytest.mark.parametrize("empty_frame", [None, np.empty((0, 0), np.uint8)])
def test_empty_frame_is_not_an_error(factory, empty_frame):
    mask = factory().apply(empty_frame)
    assert mask is None or mask.size == 0


# ---- The background image ----


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("frame", [FRAME, FRAME[..., 1]], ids=["bgr", "grey"])
@pytest.mark.parametrize("rate", [-1, 0])
def test_background_after_one_frame_is_that_frame(factory, frame, dtype, rate):
    subtractor = factory()
    subtractor.apply(frame.astype(dtype), learningRate=rate)
    background = subtractor.getBackgroundImage()
    assert (background.dtype, background.shape) == (dtype, frame.shape)
    assert np.abs(background.astype(float) - frame).max() < 0.1


def test_background_before_any_frame(factory):
    background = factory().getBackgroundImage()
    assert background is None or background.size == 0


def test_background_outputs(create_trained):
    subtractor = create_trained()
    expected = subtractor.getBackgroundImage()
    for output in (np.zeros_like(FRAME), np.zeros((200, 200, 3), np.uint8)[:120, :160]):
        assert subtractor.getBackgroundImage(backgroundImage=output) is output
        assert np.array_equal(output, expected)
    small = np.zeros((5, 5, 3), np.uint8)
    assert np.array_equal(subtractor.getBackgroundImage(small), expected)
    assert not small.any()
    assert np.array_equal(subtractor.getBackgroundImage(cv2.UMat()).get(), expected)
    subtractor.apply(cv2.UMat(FRAME))
    assert type(subtractor.getBackgroundImage()) is np.ndarray


def test_get_background_image_does_not_modify_the_model(factory):
    subtractor = factory()
    for frame, expected in zip(FRAMES, compute_masks(factory(), FRAMES), strict=True):
        assert np.array_equal(subtractor.apply(frame), expected)
        subtractor.getBackgroundImage()[...] = 0


# ---- The object ----


def test_identity(factory):
    subtractor = factory()
    assert subtractor.getDefaultName() == "BackgroundSubtractor_MOG2"
    for base in (cv2.BackgroundSubtractorMOG2, cv2.BackgroundSubtractor, cv2.Algorithm):
        assert isinstance(subtractor, base)
    assert not isinstance(subtractor, cv2.BackgroundSubtractorKNN)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize("name", [(), ("camera",)])
@pytest.mark.parametrize("reader", FACTORIES)
def test_settings_round_trip_through_file_storage(factory, reader, name, suffix):
    source, target = factory(), FACTORIES[reader]()
    for setting, (_, _, other) in SETTINGS.items():
        getattr(source, f"set{setting}")(other)
    storage = open_storage(write_settings(source, *name, suffix=suffix))
    node = storage.getNode(*name) if name else storage.root()
    assert node.keys() == open_storage(write_settings(target)).root().keys()
    target.read(fn=node)
    assert get_all_settings(target) == get_all_settings(source)


def test_settings_of_another_algorithm_are_rejected(factory):
    storage = open_storage(write_settings(cv2.createBackgroundSubtractorKNN()))
    with pytest.raises(cv2.error):
        factory().read(storage.root())
