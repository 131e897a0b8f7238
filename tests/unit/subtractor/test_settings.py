"""Range checks, and what each setting does to the masks."""

import numpy as np
import pytest

import otd
from otd.evaluation.scenes import Sensor
from tests.support.subtractors import (
    Camera,
    compute_masks,
    create_subtractor,
    get_fraction,
    get_state,
    have_same_masks,
)

# The smallest step that a converged MOG2 detects: varThreshold -> noise sigma -> (grey, BGR).
MOG2_STEPS = {
    16: {0: (8, 5), 5: (20, 20), 15: (36, 22)},
    25: {0: (10, 6), 5: (25, 25), 15: (44, 27)},
    50: {0: (15, 9), 5: (35, 36), 15: (62, 37)},
    100: {0: (20, 12), 5: (50, 50), 15: (87, 52)},
}
PATCH = np.s_[20:44, 30:54]


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "History": (0, -3, 2**31, 2**70),
        "VarThreshold": (0, -1, 1e-60, 1e300, np.inf, np.nan),
        "ShadowValue": (-1, 256, 300),
        "ShadowThreshold": (-0.1, 1.1, np.nan),
        "BackgroundRatio": (-0.1, 2),
        "NMixtures": (0,),
        "VarThresholdGen": (-1,),
        "VarInit": (-1, np.inf),
        "VarMin": (-1, np.nan),
        "VarMax": (-1,),
        "ComplexityReductionThreshold": (-1, 2),
        "HoldFrames": (-2,),
        "Threads": (-1, 65),
    }.items(),
)
def test_setters_check_range_and_type(name, values):
    subtractor = create_subtractor()
    before, setter = get_state(subtractor), getattr(subtractor, f"set{name}")
    for value in values:
        with pytest.raises(ValueError, match=f"(?i){name} must be .*, not"):
            setter(value)
    for value in ("1", True, [1]):
        with pytest.raises(TypeError, match=f"(?i){name}"):
            setter(value)
    assert get_state(subtractor) == before


@pytest.mark.parametrize(
    ("name", "extremes"),
    {
        "History": (1, 2**31 - 1),
        "VarThreshold": (1e-30, 1e38),
        "ShadowThreshold": (0, 1),
        "BackgroundRatio": (0, 1),
        "VarInit": (0, 1e38),
        "VarMin": (0, 1e38),
        "VarMax": (0, 1e38),
        "HoldFrames": (0, 2**31 - 1),
    }.items(),
)
def test_model_recovers_from_extreme_settings(name, extremes):
    camera = Camera()
    for value in extremes:
        subtractor = camera.create_trained_subtractor(5)
        default = getattr(subtractor, f"get{name}")()
        getattr(subtractor, f"set{name}")(value)
        assert set(np.unique(compute_masks(subtractor, camera.render_frames(5, 5)))) <= {
            0,
            127,
            255,
        }
        getattr(subtractor, f"set{name}")(default)
        compute_masks(subtractor, camera.render_frames(100, 0))
        mask = subtractor.apply(camera.render_square(20))
        assert get_fraction(mask[camera.get_slices(20)]) > 0.8, value
        assert get_fraction(mask) < 0.07, value


def test_keywords_beyond_mog2():
    subtractor = create_subtractor(rank=3, threads=2, pixelFormat="nv12")
    assert (subtractor.getRank(), subtractor.getThreads()) == (3, 2)
    assert subtractor.getPixelFormat() == "NV12"
    assert (create_subtractor().getThreads(), create_subtractor().getPixelFormat()) == (0, None)
    for name, value in (("rank", 0), ("rank", 33), ("threads", -1), ("pixelFormat", "YUYV")):
        with pytest.raises(ValueError, match=name):
            create_subtractor(**{name: value})


def test_instruction_set_can_be_read_and_forced():
    subtractor, names = create_subtractor(), otd.instruction_sets()
    assert subtractor.getInstructionSet() == names[0]
    assert names[-1] == "scalar"
    subtractor.setInstructionSet("scalar")
    for absent in {"sse4.1", "avx2", "neon", "mmx"} - set(names):
        with pytest.raises(ValueError, match="scalar"):
            subtractor.setInstructionSet(absent)
    assert subtractor.getInstructionSet() == "scalar"


def test_blas_name():
    assert otd.blas_name().startswith("OpenBLAS 0.")


def test_mixture_settings_have_no_effect_even_midway():
    first, second = Camera().create_trained_subtractor(), Camera().create_trained_subtractor()
    second.setNMixtures(2)
    second.setVarThresholdGen(30)
    second.setComplexityReductionThreshold(0.5)
    assert have_same_masks(first, second, Camera().render_frames())


def measure_min_step(sigma, channels, frames=300, **settings):
    """Trains on uniform grey with noise `sigma`. Returns the smallest step that is foreground."""
    background = np.full((64, 80, channels), 100, np.float32)
    sensor, subtractor = Sensor(background.shape, np.random.default_rng(0)), create_subtractor()
    for name, value in settings.items():
        getattr(subtractor, f"set{name}")(value)
    for _ in range(frames):
        mask = subtractor.apply(sensor.record(background, sigma))
    assert get_fraction(mask) < 0.02, "noise alone is foreground"
    for step in range(1, 156):
        background[PATCH] += 1
        if (
            get_fraction(subtractor.apply(sensor.record(background, sigma), learningRate=0)[PATCH])
            > 0.5
        ):
            return step
    return np.inf


@pytest.mark.parametrize("sigma", [0, 5, 15])
@pytest.mark.parametrize("channels", [1, 3])
def test_var_threshold_is_as_sensitive_as_in_mog2(sigma, channels):
    steps = [measure_min_step(sigma, channels, VarThreshold=threshold) for threshold in MOG2_STEPS]
    limits = [1.25 * row[sigma][channels == 3] for row in MOG2_STEPS.values()]
    assert all(np.less_equal(steps, limits)), (steps, limits)
    assert steps == sorted(steps) and steps[0] < steps[-1]


def test_higher_variance_settings_lower_sensitivity():
    assert measure_min_step(0, 1, VarMin=50) > measure_min_step(0, 1)
    assert measure_min_step(0, 1, frames=1, VarInit=70) > measure_min_step(0, 1, frames=1)


def test_noise_above_var_max_is_foreground():
    camera = Camera(grey=True)
    frames = [camera.sensor.record(camera.background, sigma=15) for _ in range(100)]
    subtractor = create_subtractor()
    assert get_fraction(compute_masks(subtractor, frames)[-1]) < 0.02
    subtractor.setVarMax(2)
    assert get_fraction(compute_masks(subtractor, frames)[-1]) > 0.2


def measure_shadow_fractions(grey=False, darkening=0.7, value=127, **settings):
    """Returns the fraction of a moving square that is 255, and of its shadow that is `value`."""
    camera = Camera(kind="gravel", grey=grey)
    subtractor = camera.create_trained_subtractor(60)
    for name, setting in settings.items():
        getattr(subtractor, f"set{name}")(setting)
    for x in range(10, 60, 4):
        frame, shadow = camera.render_square(x), camera.get_slices(x + camera.side)
        frame[shadow] = frame[shadow] * darkening
        mask = subtractor.apply(frame)
    return get_fraction(mask[camera.get_slices(x)]), get_fraction(mask[shadow], value)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    ("value", "settings"),
    [
        (127, {}),
        (40, {"ShadowValue": 40}),
        (0, {"ShadowValue": 0}),
        (255, {"DetectShadows": False}),
        (255, {"ShadowThreshold": 0.85}),
    ],
)
def test_cast_shadow_is_labelled(grey, value, settings):
    assert min(measure_shadow_fractions(grey, value=value, **settings)) > 0.75


def test_deep_shadow_needs_a_lower_threshold():
    assert measure_shadow_fractions(darkening=0.35, value=255)[1] > 0.75
    assert measure_shadow_fractions(darkening=0.35, ShadowThreshold=0.2)[1] > 0.75


@pytest.mark.parametrize("shadows", [False, True])
@pytest.mark.parametrize("area", [np.s_[:], np.s_[:, :70], np.s_[30:90, 40:110]], ids=str)
def test_change_of_light_without_an_object_is_background(shadows, area):
    camera = Camera(kind="gravel")
    subtractor = camera.create_trained_subtractor(60, detectShadows=shadows)
    for _ in range(5):
        frame = camera.render_empty()
        frame[area] = frame[area] * 0.7
        assert get_fraction(subtractor.apply(frame), 0) > 0.98


def test_dark_object_in_grey_video_is_not_shadow():
    camera = Camera(kind="gravel", grey=True)
    camera.square[...] = 85
    mask = camera.create_trained_subtractor().apply(camera.render_square(60))
    assert get_fraction(mask[camera.get_slices(60)]) > 0.8
