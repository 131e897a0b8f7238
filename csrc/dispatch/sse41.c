#include "platform/cpu.h"

#if OTD_ARCH_X86
/* The target is set here, so that a build needs no flags of its own for this file. */
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("sse4.1"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("sse4.1")
#endif

#include "simd/sse41.h"

#define KERNELS otd_kernels_sse41
#include "dispatch/template.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
