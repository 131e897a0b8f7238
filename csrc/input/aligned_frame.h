/* The frame in the reference's coordinates, and blocks of its pixels for the kernels. */
#ifndef OTD_ALIGNED_FRAME_H
#define OTD_ALIGNED_FRAME_H

#include "input/input.h"

typedef struct {
    const otd_pixel_buffer *buffer; /* the input's, or a warped copy */
    const otd_input *input;
    otd_homography view; /* from the reference to the input */
    int is_warped;
} otd_aligned_frame;

int otd_has_hidden_pixels(const otd_plane *hidden, otd_window pixels);

/* A window of the frame, in place or in the worker's scratch memory. Hidden pixels have the
 * reference's values, except in the cells that `is_uninitialized` flags, if it is not NULL. */
otd_pixel_buffer otd_get_frame_block(const otd_grid *grid, const otd_aligned_frame *frame,
                                     const otd_pixel_buffer *reference,
                                     const uint8_t *is_uninitialized, otd_window pixels,
                                     otd_worker *worker);

/* The columns of pixels, in whole chunks, of columns [left, right) of cells. */
static inline otd_span otd_get_pixel_columns(const otd_grid *grid, int left, int right) {
    return (otd_span){left << grid->shift,
                      min_int(right << grid->shift, round_up(grid->width, PIXELS_PER_CHUNK))};
}

/* The end of the block that starts at pixel x; at most `limit`. A group of cells that extends past
 * the frame is a block of its own, so that only it is copied. */
static inline int otd_get_block_end(const otd_grid *grid, int x, int limit) {
    const int group = CELLS_PER_GROUP << grid->shift;
    const int inside =
        round_up(limit, 2 * PIXELS_PER_CHUNK) <= grid->width ? limit : (limit - 1) / group * group;
    return min_int(x + BLOCK_WIDTH, x < inside ? inside : limit);
}

#endif
