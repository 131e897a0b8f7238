"""The network of csrc/classifier/ in PyTorch. When quantised, it gives the same integers."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from training import layout
from training.layout import LOGIT_ONE, MAX_ACTIVATION, Output

INT16_MAX, INT8_MAX, Q15 = 32767, 127, 32768
ACTIVATION_ONE = 32  # the integer that stands for 1, in activations as in logits
FEATURE_CENTRE = 40  # subtracted from the features, to condition the stem
PIXEL_COEFFICIENT_GAIN = 6  # pixel features are at most 1, so their coefficients must be large


def round_half_up(values: Tensor) -> Tensor:
    """With the gradient of the identity."""
    return values + (torch.floor(values + 0.5) - values).detach()


class Layer(nn.Module):
    """A pointwise or 3x3 depthwise convolution over (batch, rows, columns, channels).

    Its one parameter has a row for each output, with the bias last.
    """

    gain: Tensor

    def __init__(
        self, inputs: int, outputs: int, is_depthwise: bool = False, centre: float = 0
    ) -> None:
        super().__init__()
        self.is_depthwise, self.centre, self.is_quantised = is_depthwise, centre, False
        matrix = torch.randn(outputs, inputs + 1) * (0.1 if is_depthwise else inputs**-0.5)
        if is_depthwise:
            matrix[:, 4] += 1
        else:
            matrix[:, :-1] -= matrix[:, :-1].mean(1, keepdim=True)
        matrix[:, -1] = 0.1 if is_depthwise else 0.4
        self.matrix = nn.Parameter(matrix)
        self.register_buffer("gain", torch.ones(outputs, 1))

    def get_coefficients(self) -> tuple[Tensor, Tensor]:
        """The weights and the bias, for inputs and outputs in integer units."""
        matrix = self.matrix * self.gain
        return matrix[:, :-1], matrix[:, -1] * ACTIVATION_ONE - self.centre * matrix[:, :-1].sum(1)

    def quantise(self) -> tuple[Tensor, Tensor, Tensor]:
        """Integer weights, biases and Q15 multipliers.

        Each output is scaled up as far as int8 weights allow, and as its sum stays in int16 for
        any input.
        """
        weights, bias = self.get_coefficients()
        with torch.no_grad():
            highest = MAX_ACTIVATION * weights.clamp(min=0).sum(1) + bias
            lowest = MAX_ACTIVATION * weights.clamp(max=0).sum(1) + bias
            rounding = (MAX_ACTIVATION * weights.shape[1] + 1) / 2
            step = torch.maximum(
                torch.maximum(highest, -lowest) / (INT16_MAX - rounding),
                weights.abs().amax(1) / INT8_MAX,
            )
            multipliers = torch.ceil(step * Q15).clamp(min=1)
        scale = Q15 / multipliers
        return round_half_up(weights * scale[:, None]), round_half_up(bias * scale), multipliers

    def convolve(self, inputs: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        if not self.is_depthwise:
            return functional.linear(inputs, weights, bias)
        kernel = weights.reshape(-1, 1, 3, 3)
        outputs = functional.conv2d(inputs.permute(0, 3, 1, 2), kernel, bias, 1, 1, 1, len(bias))
        return outputs.permute(0, 2, 3, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.is_quantised:
            return self.convolve(inputs, *self.get_coefficients())
        weights, bias, multipliers = (values.to(inputs.dtype) for values in self.quantise())
        scale = multipliers / Q15
        return round_half_up(self.convolve(inputs, weights * scale[:, None], bias * scale))


def activate(values: Tensor) -> Tensor:
    return functional.hardtanh(values, 0, MAX_ACTIVATION)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.depthwise, self.pointwise = Layer(9, inputs, is_depthwise=True), Layer(inputs, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return activate(self.pointwise(activate(self.depthwise(inputs))))


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        feature_count = layout.CELL_FEATURES + layout.FRAME_FEATURES
        self.first = Layer(feature_count, layout.STEM_CHANNELS, centre=FEATURE_CENTRE)
        self.second = Layer(layout.STEM_CHANNELS, layout.FINE_CHANNELS)

    def forward(self, cell_features: Tensor, frame_features: Tensor, active: Tensor) -> Tensor:
        """Computes only the active cells. The others are 0."""
        indices = active.nonzero(as_tuple=True)
        inputs = torch.cat([cell_features[indices], frame_features[indices[0]]], -1)
        outputs = activate(self.second(activate(self.first(inputs))))
        return outputs.new_zeros(*active.shape, outputs.shape[-1]).index_put(indices, outputs)


def split_children(values: Tensor) -> Tensor:
    """A view as (batch, rows / 2, 2, columns / 2, 2, channels)."""
    return torch.unflatten(torch.unflatten(values, 2, (-1, 2)), 1, (-1, 2))


class Network(nn.Module):
    """The modules are registered in the order of the C library's weights."""

    def __init__(self) -> None:
        super().__init__()
        fine, coarse = layout.FINE_CHANNELS, layout.COARSE_CHANNELS
        widths = [fine, fine, *[coarse] * (layout.LEVELS - 1)]
        self.stem = Stem()
        self.down = nn.ModuleList(Block(*widths[n : n + 2]) for n in range(1, layout.LEVELS))
        self.up = nn.ModuleList(
            Block(widths[n + 1], widths[n]) for n in reversed(range(layout.LEVELS - 1))
        )
        self.head = Layer(fine, layout.OUTPUT_COUNT)
        self.head.gain[:] = 2
        self.head.gain[Output.PIXEL_BIAS + 3 : Output.SHADOW_BIAS] = PIXEL_COEFFICIENT_GAIN
        self.head.gain[Output.SHADOW_WEIGHT] = PIXEL_COEFFICIENT_GAIN
        with torch.no_grad():
            self.head.matrix.mul_(0.1)

    def get_layers(self) -> list[Layer]:
        return [module for module in self.modules() if isinstance(module, Layer)]

    def enable_quantisation(self) -> None:
        for layer in self.get_layers():
            layer.is_quantised = True

    def forward(self, cell_features: Tensor, frame_features: Tensor, active: Tensor) -> Tensor:
        """The logits of each cell. The grid's sides must be multiples of 2 ** (LEVELS - 1)."""
        values = self.stem(cell_features, frame_features, active)
        masks, skips = [active[..., None]], [values]
        for block in self.down:
            values = functional.avg_pool2d(values.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)
            values = round_half_up(values) if self.head.is_quantised else values
            masks.append(split_children(masks[-1]).amax((2, 4)))
            skips.append(values := block(values) * masks[-1])
        for block, skip, mask in zip(self.up, skips[-2::-1], masks[-2::-1], strict=True):
            merged = (split_children(skip) + values[:, :, None, :, None]).reshape(skip.shape)
            values = block(activate(merged) * mask)
        logits: Tensor = self.head(values) / LOGIT_ONE
        return logits
