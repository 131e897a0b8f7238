"""One call of `decompose`: its checked arguments, and the arrays for its results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from otd.decomposition import arguments

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array

CHUNK_ENTRIES = 2**16  # entries of the input that are converted at a time

Step = TypeVar("Step")


@dataclass
class Job:
    tensor: Array
    low_rank: Array
    sparse: Array
    known_fraction: float
    rank: int | None
    passes: int
    rng: np.random.Generator
    progress: bool

    def sample_indices(self, length: int, count: int) -> Array:
        """`count` random indices below `length`, sorted; all of them if `count >= length`."""
        if count >= length:
            return np.arange(length)
        return np.sort(self.rng.choice(length, count, replace=False))

    def show_progress(
        self, steps: Sequence[Step], label: str, has_length: bool = True
    ) -> Iterable[Step]:
        if not self.progress:
            return steps
        from tqdm.auto import tqdm

        return tqdm(steps if has_length else iter(steps), label)


def allocate_results(tensor: Array) -> tuple[Array, Array]:
    low_rank = np.empty_like(tensor, arguments.get_float_dtype(tensor))
    return low_rank, np.empty_like(low_rank)


def get_memory_order(array: Array) -> list[int]:
    return sorted(range(array.ndim), key=lambda axis: -array.strides[axis])


def check_out(out: tuple[Array, Array], tensor: Array) -> tuple[Array, Array]:
    pair = isinstance(out, tuple | list) and len(out) == 2
    if not (pair and all(isinstance(array, np.ndarray) for array in out)):
        raise TypeError("out must be a pair of arrays")
    low_rank, sparse = out
    if low_rank.dtype != sparse.dtype or low_rank.dtype not in (np.float32, np.float64):
        raise TypeError("the arrays in out must both be float32, or both float64")
    for array in out:
        if array.shape != tensor.shape:
            raise ValueError(f"out has shape {array.shape}, but the tensor {tensor.shape}")
        if not array.transpose(get_memory_order(low_rank)).flags.carray:
            raise ValueError(
                "the arrays in out must be writable, contiguous and in the same memory order"
            )
    for a, b in ((low_rank, sparse), (low_rank, tensor), (sparse, tensor)):
        if np.may_share_memory(a, b):
            raise ValueError("the arrays in out must not overlap each other or the tensor")
    return low_rank, sparse


def read_chunks(data: Array, dtype: np.dtype[Any]) -> Iterable[Any]:
    """The entries in C order, in contiguous chunks of that type. Only a chunk is ever copied."""
    access: Any = ["readonly", "contig", "aligned"]  # NumPy's stubs misspell "contig"
    flags: Any = ["external_loop", "buffered"]
    return np.nditer(data, flags, access, dtype, "C", "same_kind", buffersize=CHUNK_ENTRIES)


def compute_known_fraction(data: Array, dtype: np.dtype[Any]) -> float:
    if data.dtype.kind != "f":
        return 1.0
    known = 0
    for chunk in read_chunks(data, dtype):
        finite = np.count_nonzero(np.isfinite(chunk))
        if finite < chunk.size and np.isinf(chunk).any():
            raise arguments.create_infinity_error(f"as {dtype}, the tensor")
        known += int(finite)
    if not known:
        raise ValueError("every entry of the tensor is missing")
    return known / data.size
