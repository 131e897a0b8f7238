/* CPU feature detection, and the number of cores available to this process. */
#ifndef OTD_PLATFORM_CPU_H
#define OTD_PLATFORM_CPU_H

/* Defined only on their own architecture, 32-bit or 64-bit. */
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86)
#define OTD_ARCH_X86 1
#elif defined(__aarch64__) || defined(__arm__) || defined(_M_ARM64)
#define OTD_ARCH_ARM 1
#endif

/* Not cached: a call takes microseconds in a virtual machine, so avoid one per frame. */
int otd_cpu_has_sse41(void);
int otd_cpu_has_avx2(void);
int otd_cpu_has_neon(void);

/* The cores in the affinity mask; at least 1. */
int otd_cpu_count(void);

#endif
