"""The paper in NumPy: Algorithms 1 and 2 line by line, and the synthetic tensor of section 4.1."""

from functools import reduce
from itertools import count

import numpy as np


class Transcription:
    """Names are the paper's. Eq. 11 is solved by alternating eq. 9 and 10 until e moves by no more
    than `tolerance` times the sample's norm.

    Two additions do nothing by default: A and B may be forgotten, and e takes up a missing entry.
    """

    def __init__(self, first_basis, lambda1=None, lambda2=None, forgetting=0.0, tolerance=1e-14):
        self.L = np.array(first_basis)
        self.A = np.zeros((self.L.shape[1],) * 2, self.L.dtype)
        self.B = np.zeros_like(self.L)
        self.I = np.eye(len(self.A), dtype=self.L.dtype)
        self.lambda1, self.lambda2 = lambda1, lambda2
        self.forgetting, self.tolerance = forgetting, tolerance

    def update(self, sample):
        """Algorithm 1."""
        self.lambda2 = self.lambda2 or max(sample.shape) ** -0.5
        self.lambda1 = self.lambda1 or 0.25 * self.lambda2
        y = sample.flatten()  # step 3
        missing = np.flatnonzero(np.isnan(y))
        y[missing] = 0
        self.r, e = self.project(y, missing)  # step 4
        if self.forgetting:
            self.A *= 1 - self.forgetting
            self.B *= 1 - self.forgetting
        self.A += np.outer(self.r, self.r)  # eq. 12
        self.B += np.outer(y - e, self.r)  # eq. 13
        self.update_basis()  # step 6
        e[missing] = 0
        return (self.L @ self.r).reshape(sample.shape), e.reshape(sample.shape)  # steps 7 and 8

    def project(self, y, missing):
        L, norm = self.L, np.linalg.norm
        normal = L.T @ L + self.lambda1 * self.I
        e, max_change = np.zeros_like(y), self.tolerance * norm(y)
        for alternations in count():
            assert alternations < 10**5, "eq. 9 and 10 did not converge"
            last = e
            r = np.linalg.solve(normal, L.T @ (y - e))  # eq. 9
            M = y - L @ r
            e = np.sign(M) * np.maximum(np.abs(M) - self.lambda2, 0)  # eq. 10
            e[missing] = M[missing]
            if norm(e - last) <= max_change:
                return r, e

    def update_basis(self):
        """Algorithm 2."""
        L, B = self.L, self.B
        A = self.A + self.lambda1 * self.I
        for j in range(len(A)):
            L[:, j] = (B[:, j] - L @ A[:, j]) / A[j, j] + L[:, j]  # eq. 15


OUTLIER_SIZES = {"max": np.max, "10 std": lambda truth: 10 * np.std(truth)}


def create_synthetic_tensor(shape=(30, 30, 30), fraction=0.1, size="max", noise=0.1, seed=0):
    """A tensor of rank 3, and the same with noise and with outliers added to a fraction of it."""
    factors = []
    for n, length in enumerate(shape, start=1):
        i = np.arange(1, length + 1)
        angle = 2 * np.pi * n * i / length
        # sgn(sin(pi i / 2)), by rounding: in floating point, the sine of pi is not quite zero.
        factors.append([np.sin(angle), np.cos(angle), np.round(np.sin(np.pi * i / 2))])
    truth = sum(reduce(np.multiply.outer, vectors) for vectors in zip(*factors, strict=True))
    rng, H = np.random.default_rng(seed), OUTLIER_SIZES[size](truth)
    outliers = np.where(rng.random(shape) < fraction, rng.uniform(-H, H, shape), 0)
    return truth, truth + outliers + rng.normal(0, noise, shape)


def compute_rrse(estimate, truth):
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))
