/* The grid of cells on which decisions are made. A cell is a square of 4, 8 or 16 pixels, and a
 * plane holds one value per cell. Values are in 8-bit levels, or levels squared. */
#ifndef OTD_GRID_H
#define OTD_GRID_H

#include <stddef.h>
#include <string.h>

#include "platform/compiler.h"

#define CELLS_PER_GROUP 8   /* cells: a whole number of float vectors, on every instruction set */
#define PIXELS_PER_CHUNK 16 /* pixels: a whole number of integer vectors, and of cells */
#define MAX_CELL_SIDE 16    /* pixels */

#define MEAN_OFFSET 8.0f /* added to cell means, so that their ratios stay finite in the dark */
#define MAX_MEAN (MEAN_OFFSET + 255)
#define ALPHA_CHANNEL 3      /* is mostly 255, which is not clipping */
#define DENORMAL_GUARD 1e-6f /* keeps decaying values clear of denormals, which are slow */

/* The gate decides for a tile of cells at a time. */
#define TILE_COLUMNS CELLS_PER_GROUP
#define TILE_ROWS 2

/* Columns [left, right) of rows [top, bottom). */
typedef struct {
    int left, top, right, bottom;
} otd_window;

/* Two guard cells surround the grid, so that a cell's neighbours are at fixed offsets. They are
 * never visible. */
typedef struct {
    int width, height; /* in pixels, after any downscaling */
    int channels;      /* of a cell's mean: 3 for YUV, which is converted to BGR */
    int shift;         /* log2 of a cell's side */
    int row_step;      /* one in this many rows of pixels is gated and enters a cell's moments */
    int columns, rows;
    int stride, first, count; /* of a plane: row stride, first cell's index, length */
    otd_window window;        /* the cells to process, in whole tiles */
} otd_grid;

static inline otd_window otd_get_full_window(const otd_grid *grid) {
    return (otd_window){0, 0, round_up(grid->columns, CELLS_PER_GROUP), grid->rows};
}

static inline otd_grid otd_create_grid(int width, int height, int channels, int shift) {
    otd_grid grid = {.width = width, .height = height, .channels = channels, .shift = shift};
    /* That halves the memory traffic, which bounds the time of a large frame, and still meets every
     * object that is two pixels high. */
    grid.row_step = shift > 2 ? 2 : 1;
    grid.columns = ((width - 1) >> shift) + 1;
    grid.rows = ((height - 1) >> shift) + 1;
    grid.stride = round_up(grid.columns + 2, CELLS_PER_GROUP);
    grid.first = 2 * grid.stride + CELLS_PER_GROUP;
    grid.count = round_up(grid.first + (grid.rows + 2) * grid.stride + 2 * CELLS_PER_GROUP,
                          2 * CELLS_PER_GROUP);
    grid.window = otd_get_full_window(&grid);
    return grid;
}

static inline int otd_cell_index(const otd_grid *grid, int column, int row) {
    return grid->first + row * grid->stride + column;
}

/* The index of the tile of a cell. */
static inline int otd_tile_index(const otd_grid *grid, int column, int row) {
    return row / TILE_ROWS * ((grid->columns - 1) / TILE_COLUMNS + 1) + column / TILE_COLUMNS;
}

static inline int otd_get_tile_count(const otd_grid *grid) {
    return otd_tile_index(grid, 0, grid->rows + TILE_ROWS - 1);
}

/* Indices [start, end) of a plane. */
typedef struct {
    int start, end;
} otd_span;

static inline otd_span otd_row_span(const otd_grid *grid, int row) {
    return (otd_span){otd_cell_index(grid, grid->window.left, row),
                      otd_cell_index(grid, grid->window.right, row)};
}

/* The window's rows at full width: one loop over them is fastest for planes of bytes. */
static inline otd_span otd_window_span(const otd_grid *grid) {
    return (otd_span){otd_cell_index(grid, 0, grid->window.top),
                      otd_cell_index(grid, 0, grid->window.bottom)};
}

#define FOR_SPAN(span, i)                                                                          \
    INDEPENDENT                                                                                    \
    for (int i = (span).start; i < (span).end; i++)

/* The sum of whole groups of values, in an order that vectorises. */
static inline float otd_sum_groups(const float *values, int count) {
    float sums[CELLS_PER_GROUP] = {0};
    for (int i = 0; i < count; i += CELLS_PER_GROUP)
        for (int n = 0; n < CELLS_PER_GROUP; n++) sums[n] += values[i + n];
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) +
           ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/* One coordinate, below `limit`, of the nth point of the R2 low-discrepancy sequence. */
INLINE int otd_get_quasirandom_coordinate(uint32_t n, int axis, int limit) {
    return (int)((uint64_t)(n * (axis ? 0x91E10DA5u : 0xC13FA9A9u)) * (uint32_t)limit >> 32);
}

/* Luma is the mean of the channels. */
INLINE float otd_compute_luma(int channels, const float *planes, ptrdiff_t count, int i) {
    float total = planes[i];
    UNROLLED
    for (int c = 1; c < channels; c++) total += planes[c * count + i];
    return total * (1.0f / (float)channels);
}

#endif
