"""OnlineTensorDecomposition's interface, and edge cases."""

import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from bench.common.paper import compute_rrse
from bench.common.table_cases import create_table, decompose_as_stream
from otd import OnlineTensorDecomposition
from tests.support.sample_streams import SHAPE, create_trained_stream, generate_samples, run_stream

both_models = pytest.mark.parametrize("model", [{}, {"scale": 1}], ids=["default", "paper"])


@pytest.mark.parametrize(
    ("dtype", "unit"), [("f8", 255), ("f8", 1e-200), ("f8", 1e200), ("f4", 1e-30), ("f4", 1e30)]
)
def test_result_is_scale_invariant(dtype, unit):
    scaled = run_stream(OnlineTensorDecomposition(3), convert=lambda y: (y * unit).astype(dtype))
    error = 1e-9 if dtype == "f8" else 5e-3
    assert_allclose(scaled / unit, run_stream(OnlineTensorDecomposition(3)), atol=error)


@pytest.mark.parametrize(
    ("given", "returned"),
    [("f2", "f4"), ("f4", "f4"), (">f4", "f4"), ("f8", "f8"), ("i1", "f8"), ("u2", "f8")],
)
def test_result_dtype(given, returned):
    def convert(sample):
        return (sample * 50).round().astype(given)

    parts = run_stream(OnlineTensorDecomposition(3), convert=convert)
    assert parts.dtype == returned
    same = run_stream(OnlineTensorDecomposition(3), convert=lambda y: convert(y).astype(returned))
    assert_array_equal(parts, same)


def test_result_dtype_follows_each_sample():
    stream = create_trained_stream()
    assert stream.update(np.ones(SHAPE, np.float32))[0].dtype == np.float32
    assert stream.basis.dtype == np.float64


def make_read_only(sample):
    sample.flags.writeable = False
    return sample


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        make_read_only,
        lambda sample: sample.repeat(2, axis=0)[::2],
        lambda sample: np.ma.array(np.nan_to_num(sample, nan=9), mask=np.isnan(sample)),
    ],
)
def test_result_is_independent_of_sample_layout(convert):
    assert_array_equal(
        run_stream(OnlineTensorDecomposition(3), generate_samples(missing=0.1), convert),
        run_stream(OnlineTensorDecomposition(3), generate_samples(missing=0.1)),
    )


@pytest.mark.parametrize("value", [0, 7, -1e-9])
def test_constant_data(value):
    stream = OnlineTensorDecomposition()
    for _ in range(20):
        low_rank, sparse = stream.update(np.full(SHAPE, value))
    assert_allclose(low_rank, value, rtol=0.01)
    assert not sparse.any()


def clone_through_read_only_buffers(stream):
    buffers = []
    data = pickle.dumps(stream, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


@both_models
@pytest.mark.parametrize("make", [OnlineTensorDecomposition, create_trained_stream])
@pytest.mark.parametrize(
    "clone",
    [
        copy.copy,
        copy.deepcopy,
        lambda s: pickle.loads(pickle.dumps(s)),
        clone_through_read_only_buffers,
    ],
)
def test_copy_resumes_identically_and_independently(model, make, clone):
    stream = make(forgetting=0.1, **model)
    duplicate = clone(stream)
    assert_array_equal(run_stream(stream), run_stream(duplicate))


@both_models
def test_memory_does_not_grow(model):
    stream, sample, kept = create_trained_stream(**model), np.ones(SHAPE), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(1000):
            stream.update(sample)
        kept.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert kept[1] - kept[0] < 8000


@both_models
def test_concurrent_updates_are_serialized(model):
    [(_, sample)] = generate_samples(1, (100, 100))
    shared, alone = OnlineTensorDecomposition(**model), OnlineTensorDecomposition(**model)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.update, [sample] * 60))
    run_stream(alone, [(None, sample)] * 60)
    assert_array_equal(shared.basis, alone.basis)
    assert shared.samples_seen == 60


@both_models
def test_basis_and_coefficients_give_the_last_low_rank_part(model):
    stream = OnlineTensorDecomposition(**model)
    for _, sample in generate_samples(40, missing=0.1):
        low_rank, _ = stream.update(sample)
        assert_allclose(stream.basis @ stream.coefficients, low_rank.ravel(), atol=1e-12)


@both_models
def test_split_finds_outliers_and_learns_nothing(model):
    stream = OnlineTensorDecomposition(3, **model)
    with pytest.raises(ValueError, match=r"call update\(\) first"):
        stream.split(np.ones(SHAPE))
    *past, (truth, sample) = generate_samples(300)
    run_stream(stream, past)
    duplicate = copy.deepcopy(stream)
    low_rank, sparse = stream.split(sample)
    assert compute_rrse(low_rank, truth) < 0.05
    assert_array_equal(sparse > 0.1, sample - truth > 0.5)
    assert_array_equal(stream.coefficients, duplicate.coefficients)
    assert stream.samples_seen == duplicate.samples_seen
    assert_array_equal(run_stream(stream), run_stream(duplicate))


def test_each_columns_noise_is_measured():
    stream, unit = OnlineTensorDecomposition(), np.logspace(-3, 3, 50)
    decompose_as_stream(create_table(1000).rescale(unit=unit).data, stream)
    assert_allclose(stream.noise, 0.05 * unit, rtol=0.35)


@pytest.mark.parametrize(("forgetting", "learnt"), [(0, False), (0.02, True)])
def test_step_change_is_learnt_only_with_forgetting(forgetting, learnt):
    data = create_table(1000, fraction=0).data
    data[500:, :5] += 10
    _, sparse = decompose_as_stream(data, OnlineTensorDecomposition(forgetting=forgetting))
    assert_allclose(sparse[500:530, :5], 10, atol=0.5)
    assert np.mean(sparse[-100:, :5] != 0) == pytest.approx(0 if learnt else 1, abs=0.05)


def test_fit_is_independent_of_outlier_magnitude():
    case = create_table(200)
    fits = [
        decompose_as_stream(np.where(case.outliers, size, case.data).astype(np.float32))[0][100:]
        for size in (1e3, np.finfo(np.float32).max)
    ]
    assert_allclose(*fits, atol=0.05)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays.arrays(
        np.float32,
        st.tuples(st.integers(1, 40), st.integers(1, 6)),
        elements=st.floats(-(2.0**100), 2.0**100, width=32) | st.just(np.nan),
    )
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_small_stream_gives_finite_parts(data):
    assert np.isfinite(decompose_as_stream(data)).all()


def create_sample_with_last_entry(value):
    sample = np.ones(SHAPE)
    sample.flat[-1] = value
    return sample


@both_models
@pytest.mark.parametrize("make", [partial(OnlineTensorDecomposition, 10), create_trained_stream])
@pytest.mark.parametrize(
    ("sample", "error", "message"),
    [
        (create_sample_with_last_entry(np.inf), ValueError, "infinity"),
        (np.full(SHAPE, -np.inf), ValueError, "infinity"),
        (np.ones((0, 3)), ValueError, "empty"),
        (np.ones(2), ValueError, r"shape \(2,\)|rank 10 exceeds"),
        (1.0, ValueError, r"shape \(\)|scalar"),
        (np.ones(SHAPE, complex), TypeError, "real numbers"),
        (None, TypeError, "real numbers"),
    ],
)
def test_invalid_sample_is_rejected_without_state_change(model, make, sample, error, message):
    stream, reference = make(**model), make(**model)
    with pytest.raises(error, match=message):
        stream.update(sample)
    assert stream.samples_seen == reference.samples_seen
    assert_array_equal(run_stream(stream), run_stream(reference))


def test_other_shape_of_same_size_is_rejected():
    with pytest.raises(ValueError, match=r"\(10, 12, 3\).*\(12, 10, 3\)"):
        create_trained_stream().update(np.ones((10, 12, 3)))


def test_sample_overflowing_dtype_is_rejected():
    stream = OnlineTensorDecomposition()
    stream.update(np.ones(SHAPE, np.float32))
    with pytest.raises(ValueError, match="float32 stream"):
        stream.update(create_sample_with_last_entry(1e300))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("rank", 0, ValueError),
        ("rank", 2.5, TypeError),
        ("lambda1", 0, ValueError),
        ("lambda2", np.nan, ValueError),
        ("scale", np.inf, ValueError),
        ("scale", "1", TypeError),
        ("forgetting", 1, ValueError),
        ("forgetting", -0.1, ValueError),
        ("seed", -1, ValueError),
        ("first_basis", np.ones((360, 3)), ValueError),
        ("first_basis", np.ones((50, 10)), ValueError),
        ("first_basis", np.zeros((360, 10)), ValueError),
    ],
)
def test_invalid_setting_is_named_in_error(name, value, error):
    with pytest.raises(error, match=name):
        OnlineTensorDecomposition(**{name: value}).update(np.ones(SHAPE))
