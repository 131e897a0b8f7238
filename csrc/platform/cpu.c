#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* sched_getaffinity */
#endif
#include "cpu.h"

#if defined(_WIN32)
#include <windows.h>
#else
#include <sched.h>
#include <unistd.h>
#endif

/* ---- x86 ---- */

#if defined(OTD_ARCH_X86)

enum { EAX, EBX, ECX, EDX };

#if defined(_MSC_VER)
#include <intrin.h>

static unsigned cpuid(unsigned leaf, int reg) {
    int regs[4];
    __cpuidex(regs, (int)leaf, 0);
    return (unsigned)regs[reg];
}

static unsigned read_xcr0(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>

static unsigned cpuid(unsigned leaf, int reg) {
    unsigned regs[4];
    __cpuid_count(leaf, 0, regs[EAX], regs[EBX], regs[ECX], regs[EDX]);
    return regs[reg];
}

static unsigned read_xcr0(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int has_all_bits(unsigned bits, unsigned required) { return (bits & required) == required; }

int otd_cpu_has_sse41(void) {
    const unsigned ssse3 = 1u << 9, sse41 = 1u << 19;
    return has_all_bits(cpuid(1, ECX), ssse3 | sse41);
}

/* The operating system must also save the wide registers when it switches threads. */
int otd_cpu_has_avx2(void) {
    const unsigned osxsave = 1u << 27, avx = 1u << 28, xmm_and_ymm = 6, avx2 = 1u << 5;
    return has_all_bits(cpuid(1, ECX), osxsave | avx) && has_all_bits(read_xcr0(), xmm_and_ymm) &&
           cpuid(0, EAX) >= 7 && has_all_bits(cpuid(7, EBX), avx2);
}

#else
int otd_cpu_has_sse41(void) { return 0; }
int otd_cpu_has_avx2(void) { return 0; }
#endif

/* ---- ARM ---- */

#if defined(__aarch64__) || defined(_M_ARM64)
int otd_cpu_has_neon(void) { return 1; }
#elif defined(__arm__) && defined(__linux__)
#include <sys/auxv.h>

int otd_cpu_has_neon(void) {
    const unsigned long neon = 1ul << 12; /* HWCAP_NEON, which glibc and musl name differently */
    return (getauxval(AT_HWCAP) & neon) != 0;
}
#else
int otd_cpu_has_neon(void) { return 0; }
#endif

/* ---- Cores ---- */

int otd_cpu_count(void) {
    int count = 0;
#if defined(_WIN32)
    DWORD_PTR allowed, present;
    if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present))
        for (; allowed; allowed &= allowed - 1) count++;
    /* The mask is empty when the process spans several processor groups. */
    if (!count) count = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
#else
#if defined(__linux__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
    if (!count) count = (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
    return count > 1 ? count : 1;
}
