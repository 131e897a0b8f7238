/* A weighted quantile of non-negative floats, to a quarter of an octave, without sorting. */
#ifndef OTD_QUANTILE_H
#define OTD_QUANTILE_H

#include <stdint.h>
#include <string.h>

#include "platform/compiler.h"

static inline float otd_compute_quantile(const float *values, const float *weights, int count,
                                         float fraction, float zero_weight) {
    /* A float's exponent and first two mantissa bits index its bin, from 2^-12 up. */
    enum { BIN_COUNT = 128, SHIFT = 21, FIRST_BIN = (127 - 12) * 4 };
    float histogram[BIN_COUNT] = {zero_weight}, total = zero_weight;
    for (int i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        histogram[clamp_int((int)(bits >> SHIFT) - FIRST_BIN, 0, BIN_COUNT - 1)] += weights[i];
        total += weights[i];
    }
    uint32_t bin = 0;
    for (float cumulative = histogram[0]; cumulative < fraction * total && bin < BIN_COUNT - 1;)
        cumulative += histogram[++bin];
    uint32_t bits = (bin + FIRST_BIN) << SHIFT;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
