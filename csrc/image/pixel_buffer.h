/* The kernels' input: 8-bit levels, in the pixel format of the caller's frames. */
#ifndef OTD_PIXEL_BUFFER_H
#define OTD_PIXEL_BUFFER_H

#include "platform/arena.h"
#include "image/grid.h"
#include "otd.h"

#define MAX_PLANES 3
#define OVERRUN 64 /* bytes past a row of an internal buffer that a kernel may access */

/* A block is the part of a buffer that one kernel call processes. */
#define BLOCK_WIDTH 512
#define BLOCK_MARGIN 2 /* rows above and below a row of cells; even, for chroma */
#define BLOCK_ROWS (MAX_CELL_SIDE + 2 * BLOCK_MARGIN)
#define BLOCK_PITCH (BLOCK_WIDTH * OTD_MAX_CHANNELS + OVERRUN)
#define BLOCK_BYTES (BLOCK_ROWS * BLOCK_PITCH)
#define BLOCK_CELLS (BLOCK_WIDTH / 4 + 2 * CELLS_PER_GROUP) /* padded for vector overrun */

typedef struct {
    uint8_t *data;
    ptrdiff_t stride;
    int width, height;
    int step; /* channels, which are interleaved */
} otd_plane;

/* Packed frames have one plane. NV12 adds one of half the size, and I420 two. */
typedef struct {
    otd_pixel_format format;
    otd_plane plane[MAX_PLANES];
} otd_pixel_buffer;

INLINE int otd_plane_count(otd_pixel_format format) { return (int)format + 1; }

/* Converts a length in plane 0 to one in plane p. */
INLINE int otd_subsampled(int length, int p) { return p ? (length + 1) / 2 : length; }

INLINE otd_window otd_subsample_window(otd_window w, int p) {
    return p ? (otd_window){w.left / 2, w.top / 2, w.right / 2, w.bottom / 2} : w; /* all even */
}

INLINE uint8_t *otd_plane_at(const otd_plane *plane, int x, int y) {
    return plane->data + y * plane->stride + (ptrdiff_t)x * plane->step;
}

/* Allocates a buffer from the arena. `channels` is that of plane 0. */
otd_pixel_buffer otd_alloc_pixel_buffer(otd_arena *arena, otd_pixel_format format, int channels,
                                        int width, int height);

/* The same for one that covers a grid, in whole cells and whole chunks. */
otd_pixel_buffer otd_alloc_grid_buffer(otd_arena *arena, otd_pixel_format format,
                                       const otd_grid *grid);

/* A view of `buffer` with its origin at pixel (x, y). */
INLINE otd_pixel_buffer otd_offset_buffer(const otd_pixel_buffer *buffer, int x, int y) {
    otd_pixel_buffer part = *buffer;
    part.plane[0].data = otd_plane_at(&buffer->plane[0], x, y);
    if (part.format != OTD_PACKED)
        part.plane[1].data = otd_plane_at(&buffer->plane[1], x >> 1, y >> 1);
    if (part.format == OTD_I420)
        part.plane[2].data = otd_plane_at(&buffer->plane[2], x >> 1, y >> 1);
    return part;
}

/* Copies a window that may extend outside the plane, whose border is replicated. */
void otd_copy_clamped(const otd_plane *from, otd_window pixels, uint8_t *to, ptrdiff_t stride);

/* Whether kernels can read the window in place. */
INLINE int otd_is_inside(const otd_pixel_buffer *buffer, otd_window pixels) {
    /* Some kernels read two chunks at a time. */
    const int width = round_up(pixels.right - pixels.left, 2 * PIXELS_PER_CHUNK);
    return pixels.left >= 0 && pixels.top >= 0 && pixels.left + width <= buffer->plane[0].width &&
           pixels.bottom <= buffer->plane[0].height;
}

/* A block with the format of `buffer`, in BLOCK_BYTES of scratch memory. */
otd_pixel_buffer otd_get_scratch_block(const otd_pixel_buffer *buffer, uint8_t *scratch);

/* Copies a window into such a block. */
otd_pixel_buffer otd_copy_block(const otd_pixel_buffer *buffer, otd_window pixels,
                                uint8_t *scratch);

/* A view of the window if it can be read in place; otherwise a copy. */
static inline otd_pixel_buffer otd_get_block(const otd_pixel_buffer *buffer, otd_window pixels,
                                             uint8_t *scratch) {
    return otd_is_inside(buffer, pixels) ? otd_offset_buffer(buffer, pixels.left, pixels.top)
                                         : otd_copy_block(buffer, pixels, scratch);
}

#endif
