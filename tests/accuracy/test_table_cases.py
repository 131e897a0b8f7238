"""Both entry points, at their defaults, on generated tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bench.common.table_cases import CASES, create_table, decompose_as_stream, overwrite_entries
from otd import OnlineTensorDecomposition, decompose

both_entry_points = pytest.mark.parametrize("split", [decompose, decompose_as_stream])


def assert_recovered(case, parts, **where):
    error, recall, false_positive_rate = case.score(*parts, **where)
    assert error <= 0.1
    assert recall >= 0.95
    assert false_positive_rate <= 0.05


@pytest.mark.slow
@both_entry_points
@pytest.mark.parametrize("name", CASES)
def test_truth_is_recovered(split, name):
    case = CASES[name]()
    assert_recovered(case, split(case.data))


@both_entry_points
@settings(max_examples=12, deadline=None, derandomize=True)
@given(columns=st.integers(2, 60), samples=st.integers(20, 200), seed=st.integers(0, 1000))
def test_result_is_invariant_to_column_offsets_and_units(split, columns, samples, seed):
    rng = np.random.default_rng(seed)
    data = create_table(samples, columns, 1 + columns // 15, seed=seed).data
    data[1:][rng.random(data[1:].shape) < 0.05] = np.nan
    unit = rng.choice([-1, 1], columns) * 10 ** rng.uniform(-30, 30, columns)
    offset = unit * rng.uniform(-1000, 1000, columns)
    low_rank, sparse = split(offset + unit * data)
    assert_allclose(((low_rank - offset) / unit, sparse / unit), split(data), atol=1e-6)


@pytest.mark.parametrize(("columns", "rank"), [(3, 1), (8, 2), (12, 3), (64, 4), (200, 20)])
def test_excess_rank_is_unused(columns, rank):
    data, stream = create_table(1000, columns, rank).data, OnlineTensorDecomposition()
    decompose_as_stream(data, stream)
    assert decompose(data).ranks == (stream.rank_used,) == (rank,)


@both_entry_points
def test_sample_that_is_all_missing_gets_the_offsets(split):
    low_rank, sparse = split(overwrite_entries(400, np.nan, create_table(500)).rescale(100).data)
    assert_allclose(low_rank[400], 100, atol=0.5)
    assert not sparse[400].any()


@both_entry_points
def test_missing_column_does_not_affect_others(split):
    case = create_table(1000)
    low_rank, sparse = split(np.c_[case.data, np.full(1000, np.nan)])
    assert np.isfinite(low_rank).all()
    assert_recovered(case, (low_rank[:, :-1], sparse[:, :-1]))


@both_entry_points
def test_corrupt_samples_are_outliers(split):
    case = create_table(1000)
    corrupt_rows = np.random.default_rng(1).normal(0, 1e6, (20, 50))
    low_rank, sparse = split(np.insert(case.data, np.arange(20) * 40 + 20, corrupt_rows, axis=0))
    rows = np.arange(20) * 41 + 20
    assert np.mean(sparse[rows] != 0) > 0.95
    assert_recovered(case, (np.delete(low_rank, rows, 0), np.delete(sparse, rows, 0)))


@both_entry_points
def test_step_in_all_columns_is_learnt(split):
    case, step = create_table(), np.random.default_rng(1).normal(0, 3, 50)
    for array in case[:2]:
        array[1300:] += step
    assert_recovered(case, split(case.data), last=300)


@both_entry_points
def test_groups_of_columns_with_a_factor_each(split):
    groups = [create_table(1000, 15 + n, 2, seed=n) for n in range(8)]
    case = groups[0]._make([*(np.hstack([g[field] for g in groups]) for field in range(3)), 0, 1])
    assert_recovered(case, split(case.data))


@both_entry_points
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_narrowest_tables(split, columns):
    data = np.random.default_rng(0).normal(5, 1, (300, columns))
    data[250] = 30
    low_rank, sparse = split(data)
    assert_allclose(low_rank[200:], 5, atol=0.5)
    assert_allclose(sparse[250], 25, atol=0.5)


def test_mostly_missing_column_is_fitted():
    case = create_table(20000, 20)
    case.data[40:, 0] = np.nan
    assert_allclose(decompose(case.data).low_rank[:40, 0], case.truth[:40, 0], atol=0.5)


def create_nullable_table():
    data = np.round(create_table(60, 6, 1).data * 100)
    data[5, 1] = data[7, 4] = np.nan
    types = ["Int64", "Int16", "Float64", "Float32", "Float64", "int64"]
    return data, pd.DataFrame(data).astype(dict(enumerate(types)))


def test_pandas_nullable_types():
    data, frame = create_nullable_table()
    assert_array_equal(decompose(frame), decompose(data))
    assert_array_equal(decompose(frame.astype(object)), decompose(data))
    for rows in ([row for _, row in frame.iterrows()], frame.itertuples(index=False)):
        assert_array_equal(decompose_as_stream(rows), decompose_as_stream(data))


@pytest.mark.parametrize(
    ("column", "message"), [("1.5", "'1.5'"), (pd.Timestamp("2020-01-01"), "column 'extra'")]
)
def test_non_numeric_column_is_rejected(column, message):
    with pytest.raises(TypeError, match=message):
        decompose(create_nullable_table()[1].assign(extra=column))
