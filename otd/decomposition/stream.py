"""The decomposition of a stream, one sample at a time."""

from __future__ import annotations

import copy
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from otd._arguments import to_float
from otd._locks import create_fork_safe_lock
from otd.decomposition import arguments, robust
from otd.decomposition.migration import migrate_state
from otd.decomposition.paper import FIRST_BASIS_SIGMA, Subspace
from otd.decomposition.tracker import MIN_BLOCK_SAMPLES, Tracker

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from otd.decomposition.arguments import Array

PAPER_RANK = 10
_Subspace = Subspace  # its name in the pickles of 0.1


class OnlineTensorDecomposition:
    """Splits each sample of a stream into a low-rank and a sparse part, and learns from it.

    Samples may have any order, and the first fixes their shape. Each entry of a sample is a column,
    whose offset, unit and noise are learnt. Memory does not grow with the stream. Threads may share
    one object: a lock serialises their calls.

    Given `lambda1`, `lambda2`, `scale` or `first_basis`, it runs the algorithm of Javed, Bouwmans
    and Jung (2015) as printed instead.

    Parameters
    ----------
    rank : int, optional
        The maximum number of components, excluding the offset; 64 by default. Only those above
        the noise are used. The paper's algorithm uses all, and defaults to 10.
    lambda1 : float, optional
        The ridge on the basis and the coefficients, in the data's unit. Default: ``lambda2 / 4``.
    lambda2 : float, optional
        The largest residual that counts as noise, in the data's unit.
        Default: ``scale / sqrt(max(sample.shape))``.
    scale : float, optional
        The data's range, which the paper takes to be 1. Default: twice the median magnitude of the
        nonzero entries in the first sample that has any.
    forgetting : float
        The fraction by which each sample discounts the earlier ones, in [0, 1). The effective
        memory is about ``1 / forgetting`` samples.
    seed : int or None
        Seeds the choice of columns on which a large sample is fitted, or the paper's initial
        basis. None uses a new seed.
    first_basis : array of shape (sample.size, rank), optional
        Replaces the random initial basis.
    """

    def __init__(
        self,
        rank: int | None = None,
        *,
        lambda1: float | None = None,
        lambda2: float | None = None,
        scale: float | None = None,
        forgetting: float = 0.0,
        seed: int | None = 0,
        first_basis: ArrayLike | None = None,
    ) -> None:
        self._rank = arguments.check_rank(rank)
        self._lambda1 = arguments.check_positive("lambda1", lambda1)
        self._lambda2 = arguments.check_positive("lambda2", lambda2)
        self._scale = arguments.check_positive("scale", scale)
        self._forgetting = to_float("forgetting", forgetting)
        if not 0 <= self._forgetting < 1:
            raise ValueError(f"forgetting must be at least 0 and below 1, not {forgetting}")
        self._seed = None if seed is None else arguments.check_integer("seed", seed, 0)
        self._first_basis = (
            None
            if first_basis is None
            else _check_first_basis(first_basis, self._rank or PAPER_RANK)
        )
        self._shape: tuple[int, ...] | None = None
        self._model: Subspace | Tracker | None = None
        self._samples_seen = 0
        self._lock = create_fork_safe_lock()

    def update(self, sample: ArrayLike) -> tuple[Array, Array]:
        """Learn from one sample, and return its ``(low_rank, sparse)`` parts.

        Both have the sample's shape. float32 stays float32, and integers give float64. NaN marks a
        missing entry: the low-rank part fills it in, and the sparse part is zero there. A sample
        that raises an error leaves the stream as it was.
        """
        sample = arguments.to_real_array("the sample", sample)
        with self._lock:
            self._check_shape(sample)
            model = self._model
            if model is None and not self._uses_paper_algorithm:
                model = Tracker(sample, self._rank, self._forgetting, self._seed)
            if model is None or (isinstance(model, Subspace) and model.has_vanished):
                parts = self._initialize_paper_model(sample)
            else:
                parts = self._split(model, sample, learn=True)
                self._model = model
            self._shape = sample.shape
            self._samples_seen += 1
        return _cast_parts(sample, parts)

    def split(self, sample: ArrayLike) -> tuple[Array, Array]:
        """Return a sample's ``(low_rank, sparse)`` parts, and leave the stream as it is."""
        sample = arguments.to_real_array("the sample", sample)
        with self._lock:
            self._check_shape(sample)
            if (model := self._model) is None or (
                isinstance(model, Tracker) and not model.is_ready
            ):
                raise ValueError(
                    f"split() needs {1 if self._uses_paper_algorithm else MIN_BLOCK_SAMPLES + 1} "
                    f"samples with data, and samples_seen={self._samples_seen}; call update() first"
                )
            return _cast_parts(sample, self._split(model, sample, learn=False))

    def _split(self, model: Subspace | Tracker, sample: Array, learn: bool) -> tuple[Array, Array]:
        if isinstance(model, Tracker):
            return model.update(sample, learn)
        assert self._lambda1 and self._lambda2
        return model.update(sample, self._lambda1, self._lambda2, 1 - self._forgetting, learn)

    @property
    def _uses_paper_algorithm(self) -> bool:
        return bool(self._lambda1 or self._lambda2 or self._scale or self._first_basis is not None)

    def _check_shape(self, sample: Array) -> None:
        if self._shape not in (None, sample.shape):
            raise ValueError(f"the sample has shape {sample.shape}, but the stream {self._shape}")
        if sample.ndim == 0:
            raise ValueError("a sample must have at least one axis, but this is a scalar")
        if self._rank and sample.size < self._rank:
            raise ValueError(f"rank {self._rank} exceeds the sample's {sample.size} entries")
        if sample.size > arguments.MAX_ENTRIES:
            raise ValueError(f"a sample may have at most {arguments.MAX_ENTRIES} entries")
        if self._first_basis is not None and len(self._first_basis) != sample.size:
            rows = len(self._first_basis)
            raise ValueError(f"the sample has {sample.size} entries, but first_basis {rows} rows")

    def _initialize_paper_model(self, sample: Array) -> tuple[Array, Array]:
        """Make the first update, and only then commit to what was derived from this sample."""
        dtype = arguments.get_float_dtype(sample)
        magnitudes = np.abs(sample, dtype=np.float64)
        magnitudes = magnitudes[magnitudes > 0]
        if magnitudes.size == 0:  # no unit to measure, and eq. 15 would zero the basis permanently
            return np.zeros(sample.shape, dtype), np.zeros(sample.shape, dtype)

        scale = self._scale or robust.clamp_unit(2 * robust.compute_median(magnitudes), dtype)
        lambda2 = self._lambda2 or scale / math.sqrt(max(sample.shape))
        lambda1 = self._lambda1 or lambda2 / 4
        unit = robust.clamp_unit(scale, dtype)
        if self._first_basis is None:
            rng = np.random.default_rng(self._seed)
            rank = self._rank or min(PAPER_RANK, sample.size)
            basis = rng.normal(0, FIRST_BASIS_SIGMA, (sample.size, rank))
        else:
            basis = self._first_basis / math.sqrt(unit)
        subspace = Subspace(basis, dtype, unit)
        parts = subspace.update(sample, lambda1, lambda2, 1 - self._forgetting)
        self._scale, self._lambda1, self._lambda2 = scale, lambda1, lambda2
        self._model, self._first_basis = subspace, None
        return parts

    @property
    def basis(self) -> Array | None:
        """A copy of L, with a row for each entry of a sample. None until something is learnt.

        Its first column is the offset, and the components in use follow, the strongest first. The
        paper's algorithm has `rank` columns, and no offset.
        """
        with self._lock:
            return None if self._model is None else self._model.get_basis()

    @property
    def coefficients(self) -> Array | None:
        """A copy of the last sample's r. ``basis @ coefficients`` is its low-rank part, flat."""
        with self._lock:
            return None if self._model is None else self._model.get_coefficients()

    @property
    def noise(self) -> Array | None:
        """Each column's standard deviation of noise, or NaN while it is being measured.

        None before the first sample, and in the paper's algorithm.
        """
        with self._lock:
            model = self._model
            return model.noise.reshape(self._shape or -1) if isinstance(model, Tracker) else None

    @property
    def rank(self) -> int:
        """The maximum number of components: as given, or the default."""
        if self._rank:
            return self._rank
        default = PAPER_RANK if self._uses_paper_algorithm else robust.DEFAULT_RANK
        return min(default, math.prod(self._shape or [default]))

    @property
    def rank_used(self) -> int:
        """The components in use, besides the offset."""
        with self._lock:
            return 0 if self._model is None else self._model.rank

    @property
    def lambda1(self) -> float | None:
        """The paper's, once given or derived, and otherwise None. So are `lambda2` and `scale`."""
        return self._lambda1

    @property
    def lambda2(self) -> float | None:
        return self._lambda2

    @property
    def scale(self) -> float | None:
        return self._scale

    @property
    def forgetting(self) -> float:
        return self._forgetting

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The shape of the samples, or None before the first."""
        return self._shape

    @property
    def samples_seen(self) -> int:
        return self._samples_seen

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of rank {self.rank_used}, "
            f"after {self._samples_seen} samples of shape {self._shape}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:  # copied, since pickle reads the arrays after the lock is released
            return copy.deepcopy({k: v for k, v in vars(self).items() if k != "_lock"})

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Copied again, since arrays that travel out of band, as in Dask, can arrive read-only.
        vars(self).update(migrate_state(copy.deepcopy(state)), _lock=create_fork_safe_lock())


def _cast_parts(sample: Array, parts: tuple[Array, Array]) -> tuple[Array, Array]:
    dtype = arguments.get_float_dtype(sample)
    return parts[0].astype(dtype, copy=False), parts[1].astype(dtype, copy=False)


def _check_first_basis(values: ArrayLike, rank: int) -> Array:
    basis = arguments.to_real_array("first_basis", values).astype(np.float64)
    if basis.ndim != 2 or basis.shape[1] != rank:
        raise ValueError(f"first_basis must have shape (sample.size, {rank}), not {basis.shape}")
    if not (np.isfinite(basis).all() and basis.any()):
        raise ValueError("first_basis must be finite, and not all zero")
    return basis
