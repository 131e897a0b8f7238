"""The checks and conversions that the stream and `decompose` share."""

from __future__ import annotations

import math
import numbers
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from otd._arguments import to_float, to_int

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    Array = NDArray[Any]

MAX_ENTRIES = 2**31 - 2**10  # BLAS indices are 32-bit, and columns are padded
MAX_RANK = 2**15  # its square must fit 32 bits too


def to_real_array(name: str, values: ArrayLike) -> Array:
    """The values as an array, without a copy. Masked entries become NaN, which does take one."""
    array = values if type(values) is np.ndarray else _convert_to_array(values)
    if array.dtype == object and array.ndim:
        array = _convert_objects(name, array)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(get_float_dtype(array)), np.nan)
    return np.asarray(array)


def _convert_to_array(values: Any) -> Array:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(values, pandas.DataFrame):
        for label, dtype in values.dtypes.items():
            if dtype.kind not in "biufO":
                raise TypeError(f"column {label!r} must hold real numbers, not {dtype}")
        if all(dtype.kind != "O" for dtype in values.dtypes):  # nullable ones would give objects
            numpy_dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in values.dtypes]
            if any(a is not b for a, b in zip(numpy_dtypes, values.dtypes, strict=True)):
                return np.asarray(
                    values.to_numpy(np.result_type(np.float32, *numpy_dtypes), na_value=np.nan)
                )
    array: Array = np.asanyarray(values)
    return array


def _convert_objects(name: str, array: Array) -> Array:
    """None and pandas' NA are missing entries. Strings are rejected, even numeric ones."""
    pandas_na = getattr(sys.modules.get("pandas"), "NA", None)
    entries = [math.nan if entry is None or entry is pandas_na else entry for entry in array.flat]
    for entry in entries:
        if not isinstance(entry, numbers.Number | np.bool_) or isinstance(entry, complex):
            raise TypeError(f"{name} must hold real numbers, not {entry!r:.40}")
    return np.array(entries, np.float64).reshape(array.shape)


def get_float_dtype(array: Array) -> np.dtype[Any]:
    """float32 for float32 and float16, and float64 for the rest."""
    is_single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    return np.dtype(np.float32 if is_single else np.float64)


def create_infinity_error(name: str) -> ValueError:
    return ValueError(f"{name} holds infinity; mark a missing entry with NaN instead")


def check_integer(name: str, value: object, minimum: int, maximum: float = math.inf) -> int:
    if not minimum <= (result := to_int(name, value)) <= maximum:
        bounds = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ValueError(f"{name} must be {bounds}, not {result}")
    return result


def check_rank(value: object) -> int | None:
    return None if value is None else check_integer("rank", value, 1, MAX_RANK)


def check_positive(name: str, value: object) -> float | None:
    if value is None:
        return None
    if not 0 < (result := to_float(name, value)) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return result


def flatten_sample(sample: Array, dtype: np.dtype[Any]) -> Array:
    """Contiguous and aligned. An entry that is too large for the type becomes infinity."""
    if sample.dtype == dtype and sample.flags.c_contiguous and sample.flags.aligned:
        return sample.reshape(-1)
    with np.errstate(over="ignore"):
        return np.array(sample, dtype, order="C").reshape(-1)


def create_sample_error(sample: Array, dtype: np.dtype[Any]) -> ValueError:
    if np.isinf(sample).any():
        return create_infinity_error("the sample")
    return ValueError(f"the sample holds a value that is too large for this {dtype} stream")
