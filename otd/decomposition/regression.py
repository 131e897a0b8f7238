"""Robust regression on a basis: the arrays for csrc/decomposition/regression.h."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from otd import _decomposition
from otd.decomposition import robust
from otd.decomposition.migration import Migratable

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

CUTOFF = _decomposition.CUTOFF  # deviations of a residual, beyond which its entry is an outlier
OFFSET_PRIOR_SIGMAS = 1e4  # the prior standard deviation of an offset, in multiples of the noise
COMPONENT_PRIOR_SCALE = 2.0  # of a loading's prior, relative to the sampled columns' RMS


class Fits(NamedTuple):
    """Each field has a row, or an entry, for each vector that was fitted."""

    coefficients: Array
    values: Array
    deviations: Array
    noises: Array


class Design(Migratable):
    """Basis vectors as rows, in multiples of the noise, for coefficients of unit variance."""

    def __init__(self, basis: Array) -> None:
        self.rank, self.size = basis.shape
        rows = basis if self.rank else np.zeros((1, self.size))  # BLAS needs at least one
        self.basis = np.ascontiguousarray(rows, np.float64)
        self.work = np.zeros(_decomposition.get_design_work_size(self.size, len(rows)))
        _decomposition.prepare_design(self.basis, self.work)

    def fit_samples(self, samples: Array) -> Fits:
        """Fit rows whose noise is 1. The noise that is returned is each one's misfit."""
        fits = self._allocate_fits(len(samples))
        _decomposition.fit_samples(self.basis, self.work, np.ascontiguousarray(samples), *fits)
        return fits._replace(coefficients=fits.coefficients[:, : self.rank])

    def _allocate_fits(self, count: int) -> Fits:
        coefficients, shape = np.empty((count, len(self.basis))), (count, self.size)
        return Fits(coefficients, np.empty(shape), np.empty(shape), np.empty(count))


class ColumnDesign(Design):
    """The samples' coefficients, as a basis for columns like those of `components`."""

    def __init__(self, coefficients: Array, components: Array) -> None:
        self._prior_scales = COMPONENT_PRIOR_SCALE * np.sqrt(
            np.square(components).sum(1) / max(components.shape[1], 1)
        )
        super().__init__(
            np.vstack(
                [
                    np.full(len(coefficients), OFFSET_PRIOR_SIGMAS),
                    (coefficients * self._prior_scales).T,
                ]
            )
        )
        self._signal_deviations = np.sqrt(1 + np.square(self.basis[1:]).sum(0))

    def fit_columns(self, columns: Array) -> tuple[Fits, Array, Array]:
        """Fit rows of unknown offset and noise, and subtract their medians in place.

        Returns the fits of the centred rows, the medians and the offsets.
        """
        fits, medians = self._allocate_fits(len(columns)), np.empty(len(columns))
        _decomposition.fit_columns(
            self.basis,
            self.work,
            self._signal_deviations,
            columns,
            *fits,
            medians,
            robust.MIN_RELATIVE_NOISE,
        )
        offsets = medians + OFFSET_PRIOR_SIGMAS * fits.coefficients[:, 0]
        return (
            fits._replace(coefficients=fits.coefficients[:, 1:] * self._prior_scales),
            medians,
            offsets,
        )
