/* A bump allocator over one block. While `base` is NULL, it only sums the sizes. */
#ifndef OTD_ARENA_H
#define OTD_ARENA_H

#include <stddef.h>
#include <stdint.h>

#include "platform/memory.h"

#define CACHE_LINE 64

typedef struct {
    uint8_t *base;
    uint64_t used;
} otd_arena;

static inline void *otd_arena_alloc(otd_arena *arena, uint64_t count, size_t size) {
    void *allocation = arena->base ? arena->base + arena->used : NULL;
    arena->used += (count * size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return allocation;
}

/* Allocates a zeroed block of the summed size, and resets `used`. Returns the pointer to free, or
 * NULL if out of memory. */
static inline void *otd_arena_commit(otd_arena *arena) {
    if (arena->used > PTRDIFF_MAX - CACHE_LINE) return NULL;
    uint8_t *block = otd_calloc_huge_pages((size_t)arena->used + CACHE_LINE);
    if (block) *arena = (otd_arena){block + (CACHE_LINE - (uintptr_t)block % CACHE_LINE), 0};
    return block;
}

#endif
