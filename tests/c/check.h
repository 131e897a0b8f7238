/* Shared by the checks: an assertion, and a portable random number generator. */
#ifndef OTD_CHECK_H
#define OTD_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define CHECK(condition) check(condition, #condition, __LINE__)

static int seed;
static uint32_t random_state;

/* Seeds the generator for one trial. */
static inline void reseed(int trial) { seed = trial, random_state = (uint32_t)trial << 20; }

static inline void check(int is_true, const char *condition, int line) {
    if (is_true) return;
    printf("seed %d, line %d: not %s\n", seed, line, condition);
    exit(1);
}

static inline uint32_t mix(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x7FEB352Du;
    bits = (bits ^ bits >> 15) * 0x846CA68Bu;
    return bits ^ bits >> 16;
}

static inline int below(int limit) {
    return (int)((uint64_t)mix(random_state++) * (uint32_t)limit >> 32);
}

static inline int between(int low, int high) { return low + below(high - low + 1); }

static inline float real(float low, float high) {
    return low + (high - low) * (float)below(1 << 16) / (1 << 16);
}

/* Zeroed and unpadded, so that a sanitizer detects any access past it. */
static inline void *zeros(int count, size_t size) {
    void *memory = calloc((size_t)count, size);
    CHECK(memory != NULL);
    return memory;
}

#endif
