#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* madvise, under -std=c11 */
#endif
#include "memory.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

#define HUGE_PAGE ((size_t)2 << 20)

void *otd_calloc_huge_pages(size_t bytes) {
    char *block = calloc(1, bytes);
#ifdef MADV_HUGEPAGE
    /* Advisory: huge pages reduce TLB misses on large frames. */
    const size_t before = (HUGE_PAGE - (uintptr_t)block % HUGE_PAGE) % HUGE_PAGE;
    if (block && bytes >= before + HUGE_PAGE)
        madvise(block + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return block;
}
