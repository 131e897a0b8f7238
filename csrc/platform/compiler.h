/* Portability macros for gcc, clang and MSVC, and scalar helpers. */
#ifndef OTD_COMPILER_H
#define OTD_COMPILER_H

#include <stdint.h>

/* INDEPENDENT promises that no iteration of the loop below it reads what another writes, which
 * lets the compiler vectorise it. gcc would otherwise unroll a short loop first, and lose that. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed" /* some targets have no float vectors */
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(_MSC_VER)
#define INDEPENDENT __pragma(loop(ivdep))
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define INLINE static __forceinline
#define UNROLLED
#define UNROLLED_FULLY
#define PREFETCH(base, bytes) ((void)(base), (void)(bytes))
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")
#define UNROLLED_FULLY _Pragma("GCC unroll 16")
/* The address may lie outside the array, so it is formed as an integer. */
#define PREFETCH(base, bytes)                                                                      \
    __builtin_prefetch((const void *)((uintptr_t)(base) + (uintptr_t)(bytes)), 0, 2)
#endif

/* Bit indices; `word` must not be 0. */
INLINE int lowest_bit(uint64_t word) {
#if defined(_MSC_VER) && !defined(__clang__)
    unsigned long index;
    if (_BitScanForward(&index, (uint32_t)word)) return (int)index;
    _BitScanForward(&index, (uint32_t)(word >> 32));
    return (int)index + 32;
#else
    return __builtin_ctzll(word);
#endif
}

INLINE int highest_bit(uint64_t word) {
#if defined(_MSC_VER) && !defined(__clang__)
    unsigned long index;
    if (_BitScanReverse(&index, (uint32_t)(word >> 32))) return (int)index + 32;
    _BitScanReverse(&index, (uint32_t)word);
    return (int)index;
#else
    return 63 - __builtin_clzll(word);
#endif
}

/* Unlike fminf and fmaxf, these are one instruction. They return b if either is NaN. */
INLINE float min_real(float a, float b) { return a < b ? a : b; }
INLINE float max_real(float a, float b) { return a > b ? a : b; }
INLINE float clamp(float value, float low, float high) {
    return min_real(max_real(value, low), high);
}
INLINE float square(float value) { return value * value; }

INLINE int min_int(int a, int b) { return a < b ? a : b; }
INLINE int max_int(int a, int b) { return a > b ? a : b; }
INLINE int clamp_int(int value, int low, int high) { return min_int(max_int(value, low), high); }
INLINE int abs_int(int value) { return value < 0 ? -value : value; }
INLINE int floor_int(float value) { return (int)value - (value < (float)(int)value); }
INLINE int round_up(int value, int step) { return (value + step - 1) / step * step; }

#endif
