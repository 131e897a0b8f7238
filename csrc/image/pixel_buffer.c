#include "image/pixel_buffer.h"

otd_pixel_buffer otd_alloc_pixel_buffer(otd_arena *arena, otd_pixel_format format, int channels,
                                        int width, int height) {
    otd_pixel_buffer buffer = {.format = format};
    for (int p = 0; p < otd_plane_count(format); p++) {
        otd_plane *plane = &buffer.plane[p];
        plane->step = p == 0 ? channels : format == OTD_NV12 ? 2 : 1;
        plane->width = otd_subsampled(width, p), plane->height = otd_subsampled(height, p);
        plane->stride = round_up(plane->width * plane->step, PIXELS_PER_CHUNK) + OVERRUN;
        plane->data = otd_arena_alloc(arena, (uint64_t)plane->height, (size_t)plane->stride);
    }
    return buffer;
}

otd_pixel_buffer otd_alloc_grid_buffer(otd_arena *arena, otd_pixel_format format,
                                       const otd_grid *grid) {
    return otd_alloc_pixel_buffer(arena, format, format == OTD_PACKED ? grid->channels : 1,
                                  round_up(grid->width, PIXELS_PER_CHUNK),
                                  grid->rows << grid->shift);
}

static void repeat_pixel(const uint8_t *pixel, int step, int count, uint8_t *to) {
    uint8_t value[OTD_MAX_CHANNELS] = {pixel[0], pixel[step > 1], pixel[2 * (step > 2)],
                                       pixel[step - 1]};
    int x = 0;
    for (; x * step + OTD_MAX_CHANNELS <= count * step; x++)
        memcpy(to + x * step, value, sizeof value);
    for (x *= step; x < count * step; x += step)
        for (int c = 0; c < step; c++) to[x + c] = value[c];
}

void otd_copy_clamped(const otd_plane *from, otd_window pixels, uint8_t *to, ptrdiff_t stride) {
    const int step = from->step, width = pixels.right - pixels.left;
    const int before = clamp_int(-pixels.left, 0, width);
    const int after = clamp_int(pixels.right - from->width, 0, width - before);
    const int inside = width - before - after;
    for (int y = pixels.top; y < pixels.bottom; y++, to += stride) {
        const uint8_t *row = otd_plane_at(from, 0, clamp_int(y, 0, from->height - 1));
        if (before) repeat_pixel(row, step, before, to);
        if (inside)
            memcpy(to + before * step, row + (pixels.left + before) * step, (size_t)inside * step);
        if (after)
            repeat_pixel(row + (from->width - 1) * step, step, after, to + (width - after) * step);
    }
}

otd_pixel_buffer otd_get_scratch_block(const otd_pixel_buffer *buffer, uint8_t *scratch) {
    otd_pixel_buffer block = *buffer;
    for (int p = 0; p < otd_plane_count(block.format); p++) /* side by side */
        block.plane[p] = (otd_plane){scratch + p * (BLOCK_WIDTH + OVERRUN), BLOCK_PITCH,
                                     BLOCK_WIDTH, BLOCK_ROWS, block.plane[p].step};
    return block;
}

otd_pixel_buffer otd_copy_block(const otd_pixel_buffer *buffer, otd_window pixels,
                                uint8_t *scratch) {
    const otd_pixel_buffer block = otd_get_scratch_block(buffer, scratch);
    for (int p = 0; p < otd_plane_count(block.format); p++)
        otd_copy_clamped(&buffer->plane[p], otd_subsample_window(pixels, p), block.plane[p].data,
                         BLOCK_PITCH);
    return block;
}
