"""decompose on the paper's synthetic test, on video, and on edge cases."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from bench.common.paper import OUTLIER_SIZES, compute_rrse, create_synthetic_tensor
from bench.common.table_cases import create_table
from otd import ConvergenceWarning, decompose

TRUTH, DATA = create_synthetic_tensor((24, 20, 16))


def create_low_rank_tensor(shape, rank):
    rng = np.random.default_rng(0)
    factors = [rng.standard_normal((length, rank)) for length in shape]
    operands = [item for axis, factor in enumerate(factors) for item in (factor, [axis, 9])]
    return np.einsum(*operands, range(len(shape)))


def create_video(dtype=np.float32, frames=60):
    """A textured scene in changing light, which a square crosses slowly. Time is the last axis."""
    rng = np.random.default_rng(0)
    background = rng.uniform(40, 160, (48, 64, 1)) * (1 + 0.1 * np.sin(np.arange(frames) / 9))
    square = np.zeros(background.shape, bool)
    for frame in range(frames):
        left = frame * 54 // frames
        square[20:30, left : left + 10, frame] = True
    data = np.where(square, 240, background) + rng.normal(0, 2, background.shape)
    return background, square, data.astype(dtype)


# The limits are 0.6 of what TensorLy's robust_pca reaches in bench/decomposition.py.
@pytest.mark.parametrize(("fraction", "limit"), [(0.05, 0.045), (0.15, 0.052), (0.3, 0.067)])
@pytest.mark.parametrize("size", OUTLIER_SIZES)
@pytest.mark.parametrize("rank", [3, 10])
def test_synthetic_tensor_error_is_below_limit(fraction, limit, size, rank):
    for seed in range(3):
        truth, data = create_synthetic_tensor(fraction=fraction, size=size, seed=seed)
        assert compute_rrse(decompose(data, rank)[0], truth) < limit


@pytest.mark.parametrize(
    "shape", [(90, 70), (70, 90), (30, 25, 20), (14, 12, 13, 11), (300, 300, 3)]
)
@pytest.mark.parametrize("outlier", [0, 30, 1e12])
@pytest.mark.parametrize("rank", [3, 5])
def test_recovery_is_exact_without_noise(shape, outlier, rank):
    truth = create_low_rank_tensor(shape, 3)
    outliers = outlier * np.random.default_rng(1).choice([-1, 0, 1], shape, p=[0.02, 0.96, 0.02])
    low_rank, sparse = decompose(truth + outliers, rank)
    assert compute_rrse(low_rank, truth) < 1e-4
    assert_allclose(sparse, outliers, rtol=1e-9, atol=1e-2)


def test_residual_is_within_noise():
    low_rank, sparse = result = decompose(DATA, 3)
    assert_allclose(result.noise, 0.1, rtol=0.25)
    assert np.all(np.abs(DATA - low_rank - sparse) <= 2.5 * result.noise + 1e-9)
    assert np.mean(sparse[np.abs(DATA - TRUTH) < 0.2] != 0) < 0.01


@pytest.mark.parametrize("time_axis", [0, 2])
def test_video_background_is_recovered(time_axis):
    background, square, data = (np.moveaxis(a, 2, time_axis).copy() for a in create_video())
    low_rank, sparse = decompose(data)
    assert np.abs(low_rank - background).max() < 2.5
    assert_array_equal(sparse > 20, square)


@pytest.mark.parametrize("mode", [0, 1, 2, -1])
def test_one_mode_limits_the_rank_of_that_unfolding_alone(mode):
    result = decompose(DATA, 3, modes=mode)
    low_rank = result.low_rank - result.offset
    unfoldings = [
        np.moveaxis(low_rank, axis, 0).reshape(n, -1) for axis, n in enumerate(DATA.shape)
    ]
    assert [np.linalg.matrix_rank(m) == 3 for m in unfoldings] == [a == mode % 3 for a in range(3)]


@pytest.mark.filterwarnings("ignore::otd.ConvergenceWarning")
def test_error_decreases_with_modes_and_passes():
    by_modes = [compute_rrse(decompose(DATA, 3, modes=range(n))[0], TRUTH) for n in (1, 2, 3)]
    assert by_modes[0] > by_modes[1] > by_modes[2]
    by_passes = [
        compute_rrse(decompose(DATA, 3, modes=range(3), passes=n)[0], TRUTH) for n in (1, 4, 100)
    ]
    assert 0.8 > by_passes[0] > by_passes[1] > by_passes[2]


def test_missing_entries_are_filled_in():
    missing = np.random.default_rng(1).random(DATA.shape) < 0.4
    missing[:, 5:10, 5:10] = True  # whole fibres, which only the other modes can fill
    low_rank, sparse = decompose(np.where(missing, np.nan, DATA), 3)
    assert compute_rrse(low_rank[missing], TRUTH[missing]) < 0.1
    assert not sparse[missing].any()
    assert_array_equal(decompose(np.ma.array(DATA, mask=missing), 3), (low_rank, sparse))


@pytest.mark.parametrize(
    ("dtype", "unit"), [("f8", 255), ("f8", 1e-300), ("f8", 1e300), ("f4", 1e-30), ("f4", 1e37)]
)
def test_result_is_scale_invariant(dtype, unit):
    scaled = np.array(decompose((DATA * unit).astype(dtype), 3))
    assert_allclose(scaled / unit, decompose(DATA, 3), atol=1e-9 if dtype == "f8" else 1e-4)


def test_model_of_the_largest_float32_values_is_finite():
    assert np.isfinite(decompose((create_table().data * 1e37).astype(np.float32)).components).all()


@pytest.mark.parametrize(("dtype", "offset"), [("f8", 1e7), ("f4", 1e4)])
def test_offset_uses_no_component(dtype, offset):
    low_rank, _ = decompose((DATA + offset).astype(dtype), 3)
    assert compute_rrse(low_rank - offset, TRUTH) < 0.08


@pytest.mark.parametrize(
    ("given", "returned"), [("f2", "f4"), ("f4", "f4"), (">f8", "f8"), ("u1", "f8"), ("i8", "f8")]
)
def test_result_dtype(given, returned):
    data = (DATA * 20 + 100).astype(given)
    low_rank, sparse = decompose(data, 4)
    assert low_rank.dtype == sparse.dtype == returned
    assert_allclose((low_rank, sparse), decompose(data.astype(returned), 4), atol=1e-3)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda data: data.swapaxes(0, 1).copy().swapaxes(0, 1),
        lambda data: data[::-1].copy()[::-1],
        lambda data: data.repeat(2, axis=2)[..., ::2],
        lambda data: data[:, None],
    ],
)
def test_result_is_independent_of_memory_layout(convert):
    assert_allclose(np.squeeze(decompose(convert(DATA), 3)), decompose(DATA, 3), atol=1e-9)


@pytest.mark.parametrize("value", [0, 7, -1e-9])
@pytest.mark.parametrize("outlier", [0, 5])
def test_constant_data(value, outlier):
    outliers = np.zeros((30, 20, 15))
    outliers[3, 4, ::5] = outlier
    low_rank, sparse = decompose(value + outliers)
    assert_allclose(low_rank, value, rtol=1e-5)
    assert_allclose(sparse, outliers, atol=1e-5)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    arrays.arrays(
        np.float32,
        arrays.array_shapes(min_dims=2, max_dims=4, max_side=5),
        elements=st.floats(-(2.0**100), 2.0**100, width=32) | st.just(np.nan),
    ).filter(lambda data: not np.isnan(data).all())
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore::otd.ConvergenceWarning")
def test_small_tensor_gives_finite_parts_and_is_unmodified(data):
    before = data.copy()
    parts = np.array(decompose(data, 1))
    assert parts.shape == (2, *data.shape)
    assert np.isfinite(parts).all()
    assert_array_equal(data, before)


def measure_peak_memory(function):
    tracemalloc.start()
    function()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.filterwarnings("ignore::otd.ConvergenceWarning")
def test_memory_mapped_tensor_is_never_copied(tmp_path, dtype):
    *_, data = create_video(dtype, frames=600)
    np.save(tmp_path / "video.npy", data)
    mapped = np.load(tmp_path / "video.npy", mmap_mode="r")
    out = tuple(np.memmap(tmp_path / name, np.float32, "w+", shape=data.shape) for name in "xe")
    peak = measure_peak_memory(lambda: decompose(mapped, modes=(0, 1, 2), passes=3, out=out))
    assert peak < 0.6 * out[0].nbytes
    in_memory = decompose(data.astype(np.float32), modes=(0, 1, 2), passes=3)
    assert_allclose(out, in_memory, atol=1e-3)


def test_working_memory_is_bounded():
    short, long = (create_video(frames=frames)[2] for frames in (800, 2000))
    work = [
        measure_peak_memory(lambda data=data: decompose(data)) - 2 * data.nbytes
        for data in (short, long)
    ]
    assert work[1] < 1.2 * work[0] < 70e6


def test_lamp_that_is_on_for_half_of_the_time_is_background():
    rng, (y, x) = np.random.default_rng(0), np.ogrid[:48, :64]
    lamp = 60 * np.exp(-((x - 20) ** 2 + (y - 24) ** 2) / 150)
    background = rng.uniform(40, 160, (48, 64)) + lamp * (np.arange(61) // 10 % 2)[:, None, None]
    low_rank, _ = decompose(background + rng.normal(0, 2, background.shape))
    assert np.abs(low_rank - background).max() < 4


def test_black_bars_do_not_bias_noise_estimate():
    background, square, data = (np.moveaxis(a, 2, 0).copy() for a in create_video())
    data[:, :14] = data[:, 34:] = 0
    low_rank, sparse = decompose(data)
    assert np.abs(low_rank - background)[:, 14:34].mean() < 0.5
    assert_array_equal(sparse > 20, square)
    assert np.mean(sparse[:, 14:34][~square[:, 14:34]] != 0) < 0.02


@pytest.mark.parametrize("rank", [1, None])
def test_crowded_colour_video_is_split_along_time(rank):
    rng = np.random.default_rng(0)
    background = rng.uniform(40, 200, (48, 64, 1)) + rng.uniform(-15, 15, (48, 64, 3))
    frames = background + rng.normal(0, 2, (40, 48, 64, 3))
    for frame in frames:
        for y, x in rng.integers((40, 58), size=(14, 2)):
            frame[y : y + 9, x : x + 7] = rng.uniform(0, 255)
    result = decompose(frames.clip(0, 255).astype(np.uint8), rank)
    assert result.modes == (0,)
    assert np.abs(result.low_rank - background).mean() < 1


@pytest.mark.parametrize("axis", range(3))
def test_slices_along_any_axis_may_differ_in_offset_and_unit(axis):
    truth, data = create_synthetic_tensor()
    unit = np.moveaxis(np.logspace(-3, 3, 30)[:, None, None], 0, axis)
    assert compute_rrse(decompose((data + 290) * unit).low_rank / unit - 290, truth) < 0.1


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_result_is_invariant_to_last_axis_offsets_and_units(seed):
    rng = np.random.default_rng(seed)
    unit, offset = 10 ** rng.uniform(-30, 30, 16), rng.uniform(-1000, 1000, 16)
    low_rank, sparse = decompose((DATA + offset) * unit)
    assert_allclose((low_rank / unit - offset, sparse / unit), decompose(DATA), atol=1e-6)


@pytest.mark.parametrize(("shape", "rank"), [((40, 40, 40), 14), ((500, 300), 45)])
def test_default_rank_grows_with_the_data(shape, rank):
    truth = create_low_rank_tensor(shape, rank)
    result = decompose(truth + np.random.default_rng(1).normal(0, 0.1, shape))
    assert set(result.ranks) == {rank}
    assert compute_rrse(result.low_rank, truth) < 0.02


@pytest.mark.parametrize("shape", [(300, 20), (30, 200)])
def test_table_model_reconstructs_low_rank_part(shape):
    result = decompose(create_table(*shape).rescale(7, 3).data)
    assert (result.modes, result.ranks, result.converged) == ((0,), (3,), True)
    [basis] = result.bases
    assert_allclose(basis.T @ basis, np.eye(3), atol=1e-12)
    assert_allclose(result.offset + basis @ result.components, result.low_rank, atol=1e-9)
    assert np.median(result.noise) == pytest.approx(0.15, rel=0.25)


def test_each_modes_basis_spans_the_low_rank_part():
    result = decompose(DATA * np.arange(1, 17))
    assert (result.modes, result.ranks, result.converged) == ((0, 1, 2), (3, 3, 3), True)
    for mode, basis in zip(result.modes, result.bases, strict=True):
        unfolding = np.moveaxis(result.low_rank - result.offset, mode, 0).reshape(len(basis), -1)
        assert_allclose(basis @ (basis.T @ unfolding), unfolding, atol=1e-9)


def test_result_can_be_pickled():
    result = decompose(DATA)
    copy = pickle.loads(pickle.dumps(result))
    assert_array_equal(copy, result)
    assert repr(copy) == repr(result)


@pytest.mark.parametrize("modes", [None, 0])
def test_too_few_passes_give_a_warning(modes):
    with pytest.warns(ConvergenceWarning, match="after 2 passes"):
        result = decompose(DATA, modes=modes, passes=2)
    assert (result.converged, result.passes) == (False, 2)


@pytest.mark.parametrize("modes", [None, 0])
@pytest.mark.parametrize("progress", [False, True])
def test_progress_is_shown_on_request(modes, progress, capsys):
    decompose(DATA, modes=modes, progress=progress)
    assert bool(capsys.readouterr().err) == progress


def test_seed_determines_result():
    first, again, other = (decompose(DATA, 3, seed=seed)[0] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert 0 < compute_rrse(first, other) < 0.02


EMPTY = np.empty_like(DATA)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tensor": np.where(np.max(DATA) > DATA, DATA, np.inf)}, ValueError, "infinity"),
        ({"tensor": DATA * np.nan}, ValueError, "missing"),
        ({"tensor": DATA[:0]}, ValueError, "empty"),
        ({"tensor": DATA.ravel()}, ValueError, "two or more axes"),
        ({"tensor": DATA + 0j}, TypeError, "real numbers"),
        ({"tensor": np.broadcast_to(np.uint8(0), (20, 2**31))}, ValueError, "at most"),
        ({"rank": 0}, ValueError, "rank"),
        ({"rank": 3.0}, TypeError, "rank"),
        ({"rank": 25}, ValueError, "rank 25 is too high.*allows 24"),
        ({"rank": 17, "modes": [0, 2]}, ValueError, "mode 2.*allows 16"),
        ({"modes": []}, ValueError, "modes"),
        ({"modes": [2, -1]}, ValueError, "each once"),
        ({"modes": 3}, ValueError, "mode"),
        ({"passes": 0}, ValueError, "passes"),
        ({"out": EMPTY}, TypeError, "pair"),
        ({"out": (EMPTY, EMPTY)}, ValueError, "overlap"),
        ({"out": (EMPTY, DATA)}, ValueError, "overlap"),
        ({"out": (EMPTY, np.empty(3))}, ValueError, "shape"),
        ({"out": (EMPTY, np.empty(DATA.shape, "f4"))}, TypeError, "both"),
        ({"out": (EMPTY, np.empty(DATA.shape, order="F"))}, ValueError, "same memory order"),
    ],
)
def test_invalid_argument_is_named_in_error(arguments, error, message):
    with pytest.raises(error, match=message):
        decompose(**{"tensor": DATA} | arguments)
