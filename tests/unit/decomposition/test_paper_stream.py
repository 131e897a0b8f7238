"""The paper's algorithm against its transcription."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bench.common.paper import Transcription, compute_rrse
from otd import OnlineTensorDecomposition
from tests.support.pinned_models import MODEL_DIRECTORY
from tests.support.sample_streams import SHAPE, create_trained_stream, generate_samples, run_stream


def assert_agrees_with_paper(shape, rank, missing=0.0, dtype=np.float64, error=1e-8, **settings):
    basis = np.random.default_rng(1).standard_normal((np.prod(shape), rank))
    transcription = Transcription(basis, **settings)
    stream = OnlineTensorDecomposition(rank, scale=1, first_basis=basis, **settings)
    for _, sample in generate_samples(25, shape, missing=missing):
        parts = stream.update(sample.astype(dtype))
        assert_allclose(parts, transcription.update(sample), rtol=0, atol=error)
        assert_allclose(
            stream.basis, transcription.L, rtol=0, atol=error * np.abs(transcription.L).max()
        )
        assert_allclose(
            stream.coefficients, transcription.r, atol=error * np.abs(transcription.r).max()
        )


@pytest.mark.parametrize("rank", [1, 3, 10])
@pytest.mark.parametrize("shape", [(60,), (12, 10), (6, 5, 4), (5, 4, 3, 4), (90, 50, 2)])
def test_agrees_with_the_transcription(shape, rank):
    assert_agrees_with_paper(shape, rank)


@pytest.mark.parametrize(
    "settings",
    [
        {"lambda1": 0.2},
        {"lambda2": 0.05},
        {"lambda1": 1.0, "lambda2": 0.1},
        {"forgetting": 0.1},
        {"missing": 0.3},
        {"dtype": np.float32, "error": 1e-3},
    ],
    ids=str,
)
def test_agrees_with_the_transcription_beyond_the_defaults(settings):
    assert_agrees_with_paper(SHAPE, 4, **settings)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    size=st.integers(1, 40),
    rank=st.integers(1, 12),
    lambda2=st.floats(1e-3, 10),
    missing=st.sampled_from([0, 0.5]),
)
def test_each_split_minimises_equation_11(size, rank, lambda2, missing):
    stream = OnlineTensorDecomposition(min(rank, size), lambda2=lambda2)
    stream.update(np.linspace(1, 2, size))
    for _, sample in generate_samples(6, (size,), missing=missing):
        basis = stream.basis
        _, sparse = stream.update(sample)
        residual = np.nan_to_num(sample - basis @ stream.coefficients)
        noise = residual.clip(-lambda2, lambda2)
        assert_allclose(sparse, residual - noise, atol=1e-9)
        assert_allclose(basis.T @ noise, stream.lambda1 * stream.coefficients, atol=1e-8)


def test_defaults_match_paper():
    stream = OnlineTensorDecomposition(scale=1)
    assert (stream.rank, stream.basis, stream.coefficients, stream.shape) == (10, None, None, None)
    low_rank, _ = stream.update(np.full((16, 9), 0.5))
    assert (stream.scale, stream.lambda2, stream.lambda1) == (1, 1 / 4, 1 / 16)
    assert (stream.shape, stream.samples_seen) == ((16, 9), 1)
    assert_allclose(stream.basis @ stream.coefficients, low_rank.ravel())


@pytest.mark.parametrize("missing", [0, 0.3])
def test_recovers_subspace_and_imputes_missing_entries(missing):
    stream = OnlineTensorDecomposition(3, scale=1)
    for truth, sample in generate_samples(300, missing=missing):  # noqa: B007
        low_rank, sparse = stream.update(sample)
    assert compute_rrse(low_rank, truth) < 0.05
    assert_array_equal(sparse != 0, sample - truth > 0.5)


def test_fit_is_independent_of_outlier_magnitude():
    def run_with_outlier(outlier):
        stream = OnlineTensorDecomposition(3, scale=1e-3)
        for _, sample in generate_samples():
            sample = sample.astype(np.float32) / 1000
            sample[0, 0, 0] = outlier
            low_rank, sparse = stream.update(sample)
        assert sparse[0, 0, 0] == pytest.approx(outlier, rel=0.01)
        return low_rank

    assert_allclose(run_with_outlier(np.finfo(np.float32).min), run_with_outlier(-10), atol=1e-6)


def test_forgetting_follows_a_change():
    def compute_error(forgetting):
        scale = 2 * np.median(next(generate_samples())[1])
        stream = OnlineTensorDecomposition(2, scale=scale, forgetting=forgetting)
        for truth, sample in (*generate_samples(300), *generate_samples(150, seed=1)):  # noqa: B007
            low_rank, _ = stream.update(sample)
        return compute_rrse(low_rank, truth)

    assert compute_error(0.05) < 0.03 < 0.1 < compute_error(0)


@pytest.mark.parametrize("blank", [0, np.nan])
def test_blank_samples_at_the_start_change_nothing(blank):
    stream = OnlineTensorDecomposition(3, scale=1)
    assert not np.any(stream.update(np.full(SHAPE, blank)))
    assert_array_equal(run_stream(stream), run_stream(OnlineTensorDecomposition(3, scale=1)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_learns_again_after_forgetting_everything(dtype):
    stream = OnlineTensorDecomposition(3, scale=1, forgetting=0.5)
    zeros = [(None, np.zeros(SHAPE))] * 3000
    pairs = [*generate_samples(5), *zeros, *generate_samples(60)]
    low_rank, _ = run_stream(stream, pairs, lambda sample: sample.astype(dtype))[-1]
    assert compute_rrse(low_rank, pairs[-1][0]) < 0.2


def test_seed_determines_result():
    first, again, other = (create_trained_stream(scale=1, seed=seed).basis for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", ["lambda1", "lambda2"])
def test_lambda_overflowing_dtype_is_rejected(name):
    with pytest.raises(ValueError, match="float32 stream"):
        OnlineTensorDecomposition(**{name: 1e60}).update(np.ones(SHAPE, np.float32))


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_stream_pickled_by_earlier_release_resumes(version, index):
    """The file holds streams, their next samples, and that release's results for those."""
    pinned = pickle.loads((MODEL_DIRECTORY / f"streams-{version}.pickle").read_bytes())
    stream, following, parts = pinned[index]
    assert_allclose([stream.update(sample) for sample in following], parts, atol=1e-9)
