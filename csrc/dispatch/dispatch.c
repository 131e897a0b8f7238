/* Selects the kernel table of an instruction set that both the build and the CPU support. */
#include "dispatch/kernels.h"
#include "platform/cpu.h"

extern const otd_kernels otd_kernels_scalar, otd_kernels_sse41, otd_kernels_avx2, otd_kernels_neon;

const otd_kernels *otd_get_kernels(otd_isa isa) {
    if (isa == OTD_ISA_BEST) isa = otd_isa_best();
#if OTD_ARCH_X86
    if (isa == OTD_ISA_SSE41 && otd_cpu_has_sse41()) return &otd_kernels_sse41;
    if (isa == OTD_ISA_AVX2 && otd_cpu_has_avx2()) return &otd_kernels_avx2;
#elif OTD_ARCH_ARM
    if (isa == OTD_ISA_NEON && otd_cpu_has_neon()) return &otd_kernels_neon;
#endif
    return isa == OTD_ISA_SCALAR ? &otd_kernels_scalar : NULL;
}

int otd_isa_available(otd_isa isa) { return otd_get_kernels(isa) != NULL; }

otd_isa otd_isa_best(void) {
    int isa = OTD_ISA_COUNT - 1;
    while (!otd_isa_available((otd_isa)isa)) isa--;
    return (otd_isa)isa;
}

const char *otd_isa_name(otd_isa isa) {
    static const char *const names[] = {"scalar", "sse4.1", "avx2", "neon"};
    if (isa == OTD_ISA_BEST) isa = otd_isa_best();
    return isa >= OTD_ISA_SCALAR && isa < OTD_ISA_COUNT ? names[isa - OTD_ISA_SCALAR] : "unknown";
}
