"""Small streams of samples in the unit range."""

import numpy as np

from otd import OnlineTensorDecomposition

SHAPE = (12, 10, 3)


def generate_samples(count=30, shape=SHAPE, seed=0, missing=0.0):
    """Pairs of a truth of rank 2 in the unit range, and the same with noise and outliers."""
    rng = np.random.default_rng(seed)
    patterns = rng.random((*shape, 2))
    for _ in range(count):
        truth = patterns @ rng.uniform(0.2, 0.7, 2)
        sample = truth + rng.normal(0, 0.005, shape) + (rng.random(shape) < 0.03)
        yield truth, np.where(rng.random(shape) < missing, np.nan, sample)


def run_stream(stream, pairs=None, convert=lambda sample: sample):
    return np.array([stream.update(convert(sample)) for _, sample in pairs or generate_samples()])


def create_trained_stream(**settings):
    stream = OnlineTensorDecomposition(3, **settings)
    run_stream(stream, generate_samples(20))
    return stream
