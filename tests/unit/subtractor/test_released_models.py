"""Every released model file must load without loss. pinned_models.py generates them."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

import otd
from tests.support.pinned_models import (
    CASES,
    FLICKER,
    HOLD_FRAMES,
    LANE,
    LEARNT_FRAMES,
    MODEL_DIRECTORY,
    SQUARE,
    STOPPED_FRAMES,
    render_view,
)
from tests.support.subtractors import Camera, get_fraction, get_state

VERSIONS = sorted({path.name.split("-")[1] for path in MODEL_DIRECTORY.glob("version-*-*.otd.xz")})
each_model = pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in VERSIONS for name in CASES]
)


def read_model_file(name):
    return lzma.decompress((MODEL_DIRECTORY / f"{name}.xz").read_bytes())


@pytest.fixture
def released_model(version, name, tmp_path):
    path = tmp_path / "model.otd"
    path.write_bytes(read_model_file(f"version-{version}-{name}.otd"))
    return otd.BackgroundSubtractorOTD.load(path)


@each_model
def test_settings_and_background_are_kept(released_model, name):
    case = CASES[name]
    assert (released_model.getHistory(), released_model.getVarThreshold()) == (300, 20)
    assert (released_model.getRank(), released_model.getHoldFrames()) == (3, HOLD_FRAMES)
    background, empty = released_model.getBackgroundImage(), case.render_frame(0)
    assert (background.shape, background.dtype) == (empty.shape, empty.dtype)
    black, white = (case.convert(np.full((*case.size, 3), v, "u1")).flat[0] for v in (0, 255))
    views = empty, np.roll(empty, case.shift, axis=1)  # before the camera moved, or after
    error = min(np.abs(background - view.astype(float))[24:, :-16].mean() for view in views)
    assert error < (white - black) / 255


@each_model
def test_noise_roi_and_stopped_object_are_kept(released_model, name):
    case = CASES[name]
    mask = np.roll(
        released_model.apply(case.render_frame(LEARNT_FRAMES, LANE, np.s_[30:60, -12:])),
        -case.shift,
        1,
    )
    assert min(get_fraction(mask[SQUARE]), get_fraction(mask[LANE])) > 0.9
    assert not mask[FLICKER].any()
    assert mask[30:60, -12:].any() != case.has_roi

    for time in range(1, 2 * HOLD_FRAMES):
        if (
            get_fraction(released_model.apply(case.render_frame(LEARNT_FRAMES + time))[SQUARE])
            < 0.5
        ):
            break
    assert time == pytest.approx(HOLD_FRAMES - STOPPED_FRAMES, abs=5)


@pytest.mark.parametrize("version", VERSIONS)
def test_released_pickle_loads(version):
    subtractor = pickle.loads(read_model_file(f"version-{version}.pickle"))
    assert (
        get_fraction(subtractor.apply(CASES["cells-4"].render_frame(LEARNT_FRAMES))[SQUARE]) > 0.9
    )


@pytest.mark.parametrize(("version", "name"), [(VERSIONS[-1], name) for name in CASES])
def test_newest_format_is_written_back_unchanged(released_model, version, name):
    assert get_state(released_model) == read_model_file(f"version-{version}-{name}.otd")


@pytest.mark.parametrize(
    "path", sorted(MODEL_DIRECTORY.glob("*-views.otd.xz")), ids=lambda path: path.name
)
def test_tracks_and_earlier_views_are_kept(path, tmp_path):
    (tmp_path / "model.otd").write_bytes(lzma.decompress(path.read_bytes()))
    subtractor = otd.BackgroundSubtractorOTD.load(tmp_path / "model.otd")
    [saved_object] = subtractor.getObjects()
    assert (subtractor.getDownscale(), saved_object.box) == (2, (56, 80, 40, 40))
    frame = render_view(2)
    frame[80:120, 60:100] = (230, 200, 20)
    assert [found.id for found in subtractor.detect(frame)] == [saved_object.id]

    frame = render_view(1)
    frame[80:120, 60:100] = (230, 200, 20)
    for _ in range(12):
        mask = subtractor.apply(frame)
    assert get_fraction(mask[80:120, 60:100]) > 0.9  # a new model would have learnt the square


def test_version_1_model_of_noisy_video_loads():
    """The model was trained on 40 empty frames, with the left 36 columns as its ROI."""
    path, camera = Path(MODEL_DIRECTORY, "version-1.otd"), Camera((48, 32))
    subtractor = otd.BackgroundSubtractorOTD.load(path)
    assert np.abs(subtractor.getBackgroundImage() - camera.background)[:, :36].mean() < 1.5
    assert not subtractor.apply(camera.render_empty()).any()
    assert get_fraction(subtractor.apply(camera.render_square(10))[camera.get_slices(10)]) > 0.9
    assert not subtractor.apply(camera.render_square(38))[:, 36:].any()
