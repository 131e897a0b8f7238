"""What `decompose` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from otd.decomposition.arguments import Array


class ConvergenceWarning(UserWarning):
    """`decompose` reached `passes` before its fit converged."""


class Decomposition(tuple["Array", "Array"]):
    """The pair ``(low_rank, sparse)``, with the model behind it.

    Attributes
    ----------
    low_rank, sparse : arrays of the tensor's shape
    modes : tuple of int
        The axes that were used.
    bases : tuple of arrays
        For each of those, orthonormal columns of the axis's length.
    ranks : tuple of int
        The number of columns of each basis.
    components : array or None
        With one mode, the slice of the tensor that goes with each column of its basis. For a table,
        ``low_rank`` is ``offset + bases[0] @ components``. None with several modes.
    offset, noise : arrays that broadcast to the tensor
        Each column's offset, and the standard deviation of its noise.
    passes : int
        The number of passes made.
    converged : bool
        Whether the fit converged.
    """

    modes: tuple[int, ...]
    bases: tuple[Array, ...]
    components: Array | None
    offset: Array
    noise: Array
    passes: int
    converged: bool

    @property
    def low_rank(self) -> Array:
        return self[0]

    @property
    def sparse(self) -> Array:
        return self[1]

    @property
    def ranks(self) -> tuple[int, ...]:
        return tuple(basis.shape[1] for basis in self.bases)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of shape {self[0].shape}: modes {self.modes}, "
            f"ranks {self.ranks}, {'' if self.converged else 'not '}converged>"
        )
