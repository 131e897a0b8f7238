#include "platform/cpu.h"

#if OTD_ARCH_X86
/* The target is set here, so that a build needs no flags of its own for this file. */
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2")
#endif

#include "simd/avx2.h"

#define KERNELS otd_kernels_avx2
#include "dispatch/template.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
