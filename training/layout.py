"""The network's dimensions, as csrc/classifier/network.h and csrc/mask/pixels.h define them."""

from __future__ import annotations

from enum import IntEnum

from otd.subtractor._core import NETWORK_LAYOUT

CELL_FEATURES = NETWORK_LAYOUT["cell_features"]
FRAME_FEATURES = NETWORK_LAYOUT["frame_features"]
PIXEL_FEATURES = NETWORK_LAYOUT["pixel_features"]
STEM_CHANNELS = NETWORK_LAYOUT["stem_channels"]
FINE_CHANNELS = NETWORK_LAYOUT["fine_channels"]
COARSE_CHANNELS = NETWORK_LAYOUT["coarse_channels"]
LEVELS = NETWORK_LAYOUT["levels"]
OUTPUT_COUNT = NETWORK_LAYOUT["outputs"]
MAX_ACTIVATION = 127
LOGIT_ONE = 32
LUMA_PIXEL_FEATURE = 1
# Indices in csrc/features/features.inl: the logarithms of luma, colour and texture.
RESIDUAL_FEATURES, NOISE_FEATURES = slice(0, 3), slice(12, 15)


class Output(IntEnum):
    """otd_network_output."""

    FOREGROUND = 0
    FULL = 1
    LEARNABLE = 2
    SHADOW = 3
    PIXEL_BIAS = 4  # followed by the coefficients of x, y and each pixel feature
    SHADOW_BIAS = PIXEL_BIAS + 3 + PIXEL_FEATURES
    SHADOW_WEIGHT = SHADOW_BIAS + 1
