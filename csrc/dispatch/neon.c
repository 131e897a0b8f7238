#include "platform/cpu.h"

#if OTD_ARCH_ARM
#if defined(__arm__) && !defined(__ARM_NEON) && !defined(__clang__)
#pragma GCC target("fpu=neon")
#endif

#include "simd/neon.h"

#define KERNELS otd_kernels_neon
#include "dispatch/template.h"
#endif
