"""The training objective, over cells and over a sample of pixels."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from training.layout import LUMA_PIXEL_FEATURE, Output
from training.rollout import CELL_TARGETS, PIXELS_PER_SAMPLE, WEIGHT_ONE

CELL_LOSS_WEIGHTS = 6.0, 1.5, 1.0, 3.0  # foreground, full, learnable, shadow
PIXEL_LOSS_WEIGHTS = 3.0, 0.4  # foreground, shadow
# A frame's loss is compressed beyond this, so that ambiguous whole frames do not dominate.
ROBUST_SCALE = 3
DICE_SMOOTHING = 3  # cells: how many a frame may get wrong before that counts in full
PIXEL_SMOOTHING = 20  # cells: frames with fewer partial ones weigh less


def compute_pixel_logits(outputs: Tensor, cells: Tensor, inputs: Tensor) -> Tensor:
    """The foreground and shadow logit of each pixel, from the outputs of its cell."""
    indices = cells.long()[..., None].expand(-1, -1, outputs.shape[-1])
    coefficients, inputs = outputs.flatten(1, 2).gather(1, indices), inputs / 128
    slopes = coefficients[..., Output.PIXEL_BIAS + 1 : Output.SHADOW_BIAS]
    foreground = coefficients[..., Output.PIXEL_BIAS] + (slopes * inputs).sum(-1)
    darkening = coefficients[..., Output.SHADOW_WEIGHT] * inputs[..., 2 + LUMA_PIXEL_FEATURE]
    return torch.stack([foreground, coefficients[..., Output.SHADOW_BIAS] + darkening], -1)


def compute_loss(outputs: Tensor, batch: dict[str, Tensor]) -> Tensor:
    """Cross-entropy, and a Dice term per frame so that small objects and specks count."""
    logits, targets = outputs[..., :CELL_TARGETS], batch["cell_targets"]
    weights = batch["cell_weights"] / WEIGHT_ONE
    entropy = functional.binary_cross_entropy_with_logits(
        logits, targets, weights, reduction="none"
    )
    cell_loss = entropy.mean((1, 2)) @ entropy.new_tensor(CELL_LOSS_WEIGHTS)

    weight = weights[..., Output.FOREGROUND]
    found, truth = logits[..., Output.FOREGROUND].sigmoid(), targets[..., Output.FOREGROUND]
    overlap, total = (weight * found * truth).sum((1, 2)), (weight * (found + truth)).sum((1, 2))
    dice_loss = 1 - (2 * overlap + DICE_SMOOTHING) / (total + DICE_SMOOTHING)

    pixel_entropy = functional.binary_cross_entropy_with_logits(
        compute_pixel_logits(outputs, batch["pixel_cells"], batch["pixel_inputs"]),
        batch["pixel_targets"],
        batch["pixel_weights"] / WEIGHT_ONE,
        reduction="none",
    )
    count = batch["partial_cell_count"]
    pixel_loss = pixel_entropy.sum(1) @ entropy.new_tensor(PIXEL_LOSS_WEIGHTS) / PIXELS_PER_SAMPLE
    frame_loss = cell_loss + dice_loss + pixel_loss * count / (count + PIXEL_SMOOTHING)
    return ROBUST_SCALE * torch.log1p(frame_loss / ROBUST_SCALE).mean()
