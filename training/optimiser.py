"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of Shampoo's preconditioner."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

FIRST_DECAY, SECOND_DECAY = 0.95, 0.99
WEIGHT_DECAY = 0.01
EIGENBASIS_PERIOD = 10  # steps


class Soap:
    """For small matrices. `state` holds only tensors, so that a checkpoint can keep it."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        self.matrices = list(matrices)
        self.state: list[dict[str, Tensor]] = [{} for _ in self.matrices]

    @torch.no_grad()
    def apply_step(self, step: int, learning_rate: float) -> None:
        """`step` counts from 0. The gradients are consumed."""
        correction = (1 - SECOND_DECAY ** (step + 1)) ** 0.5 / (1 - FIRST_DECAY ** (step + 1))
        for matrix, state in zip(self.matrices, self.state, strict=True):
            gradient, matrix.grad = matrix.grad, None
            assert gradient is not None
            for side, factor in (("left", gradient), ("right", gradient.T)):
                moment = state.setdefault(
                    f"{side}_moment", factor.new_zeros(len(factor), len(factor))
                )
                moment.addmm_(factor, factor.T, beta=SECOND_DECAY, alpha=1 - SECOND_DECAY)
                if step % EIGENBASIS_PERIOD == 0:
                    state[side] = torch.linalg.eigh(moment.double())[1].float()
            left, right = state["left"], state["right"]
            mean = state.setdefault("mean", torch.zeros_like(matrix))
            square = state.setdefault("square", torch.zeros_like(matrix))
            mean.lerp_(gradient, 1 - FIRST_DECAY)
            square.lerp_((left.T @ gradient @ right).square(), 1 - SECOND_DECAY)
            direction = (correction * left.T @ mean @ right / (square.sqrt() + 1e-9)).clamp(-1, 1)
            matrix.addmm_(
                left @ direction,
                right.T,
                beta=1 - learning_rate * WEIGHT_DECAY,
                alpha=-learning_rate,
            )
