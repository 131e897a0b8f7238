#include "platform/compiler.h"
#include "platform/cpu.h"

/* Forced inlining makes this set 1.5 times as fast, but dominates gcc's build time. It is kept only
 * for architectures whose CPUs may have no vector set. */
#if OTD_ARCH_X86 || defined(__aarch64__)
#undef INLINE
#define INLINE static inline
#endif

#include "simd/scalar.h"

#define KERNELS otd_kernels_scalar
#include "dispatch/template.h"
