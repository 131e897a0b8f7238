/* The logarithmic scale of the classifier's features: 8 steps per octave of value + 1/2, which
 * maps 0 to 0 and 32768 to 128. It is linear within an octave, as a float's bits are. */
#ifndef OTD_ENCODING_H
#define OTD_ENCODING_H

#include <stdint.h>
#include <string.h>

#define LOG_OFFSET 0.5f
#define LOG_OFFSET_BITS 0x3F000000
#define LOG_STEPS_PER_BIT (1.0f / (1 << 20))

static inline float otd_encode_log(float value) {
    int32_t bits;
    value += LOG_OFFSET;
    memcpy(&bits, &value, sizeof bits);
    return (float)(bits - LOG_OFFSET_BITS) * LOG_STEPS_PER_BIT;
}

#endif
