/* A greyscale pyramid with a factor of 2 between levels. At level 0 a cell is 4 pixels wide. */
#ifndef OTD_PYRAMID_H
#define OTD_PYRAMID_H

#include "runtime/context.h"

#define MAX_PYRAMID_LEVELS 8

typedef struct {
    int levels; /* 0 if the grid is too small to register */
    otd_plane level[MAX_PYRAMID_LEVELS];
} otd_pyramid;

/* The side of a pixel of `level`, in the grid's pixels. */
static inline int otd_get_level_scale(const otd_grid *grid, int level) {
    return 1 << (grid->shift - 2 + level);
}

otd_pyramid otd_alloc_pyramid(otd_arena *arena, const otd_grid *grid);
void otd_build_pyramid(const otd_context *context, const otd_pixel_buffer *buffer,
                       const otd_pyramid *pyramid);

#endif
