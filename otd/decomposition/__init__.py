"""Low-rank plus sparse decomposition of tensors of any order: docs/guide/decomposition.md."""

from otd.decomposition.batch import decompose
from otd.decomposition.result import ConvergenceWarning, Decomposition
from otd.decomposition.stream import OnlineTensorDecomposition

__all__ = ["ConvergenceWarning", "Decomposition", "OnlineTensorDecomposition", "decompose"]
