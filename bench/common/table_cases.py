"""Generated tables with ground truth, and the scoring of a decomposition on them."""

from typing import NamedTuple

import numpy as np

from otd import OnlineTensorDecomposition


class Table(NamedTuple):
    """The data is `offset + unit * (truth + noise + outliers)`. The truth has unit deviation."""

    data: np.ndarray
    truth: np.ndarray
    outliers: np.ndarray
    offset: np.ndarray | float = 0.0
    unit: np.ndarray | float = 1.0

    def rescale(self, offset=0.0, unit=1.0):
        return self._replace(data=offset + unit * self.data, offset=offset, unit=unit)

    def score(self, low_rank, sparse, last=500):
        """Over the `last` samples: the relative error, the recall and the false positive rate."""
        fit, truth = ((low_rank - self.offset) / self.unit)[-last:], self.truth[-last:]
        known, flagged = ~np.isnan(self.data[-last:]), sparse[-last:] != 0
        outliers = self.outliers[-last:]
        error = np.linalg.norm(fit - truth) / np.linalg.norm(truth)
        return error, flagged[outliers & known].mean(), flagged[~outliers & known].mean()


def create_table(
    samples=2000, columns=50, rank=3, fraction=0.05, outlier_values=(-8, 8), tail_dof=None, seed=0
):
    rng, shape = np.random.default_rng(seed), (samples, columns)
    truth = rng.standard_normal((samples, rank)) @ rng.standard_normal((rank, columns))
    truth /= truth.std()
    noise = 0.05 * (rng.standard_t(tail_dof, shape) if tail_dof else rng.standard_normal(shape))
    outliers = rng.random(shape) < fraction
    return Table(truth + noise + outliers * rng.choice(outlier_values, shape), truth, outliers)


def overwrite_entries(where, value, base=None):
    """The truth changes too, unless the value is NaN."""
    result = base or create_table()
    result.data[where] = value
    if not np.isnan(value):
        result.truth[where], result.outliers[where] = value, False
    return result


def create_quiet_start_table():
    result = create_table()
    result.data[0] /= 100
    return result


def create_rounded_table():
    """Quantised to twice the noise; in ten columns, to about twice their deviation."""
    result = create_table()
    for array in result[:2]:
        array[:, :10] /= 20
    return result._replace(data=np.round(result.data * 10), unit=10.0)


def draw_per_column(low, high):
    return np.random.default_rng(1).uniform(low, high, 50)


def draw_mask(fraction):
    return np.random.default_rng(1).random((2000, 50)) < fraction


CASES = {
    "The base case": create_table,
    "Plus 290": lambda: create_table().rescale(290),
    "An offset for each column": lambda: create_table().rescale(draw_per_column(-300, 300)),
    "One column times 1000": lambda: create_table().rescale(unit=np.r_[1000, np.ones(49)]),
    "Units from 1e-6 to 1e6": lambda: create_table().rescale(unit=10 ** draw_per_column(-6, 6)),
    "30 constant columns": lambda: overwrite_entries(np.s_[:, :30], 1),
    "The first sample 100 times quieter": create_quiet_start_table,
    "The first 300 samples all zero": lambda: overwrite_entries(np.s_[:300], 0),
    "Half of the entries missing": lambda: overwrite_entries(draw_mask(0.5), np.nan),
    "Rounded to integers": create_rounded_table,
    "Noise with heavy tails": lambda: create_table(tail_dof=4),
    "20% outliers, all to one side": lambda: create_table(fraction=0.2, outlier_values=[8]),
    "6 columns of rank 2": lambda: create_table(columns=6, rank=2),
    "12 columns": lambda: create_table(columns=12),
    "64 columns of rank 4": lambda: create_table(columns=64, rank=4),
    "200 columns of rank 20": lambda: create_table(columns=200, rank=20),
    "800 samples of 5000 columns": lambda: create_table(800, 5000),
    "20000 samples": lambda: create_table(20000),
}


def decompose_as_stream(data, stream=None):
    stream = stream or OnlineTensorDecomposition()
    return np.array([stream.update(sample) for sample in data]).swapaxes(0, 1)
