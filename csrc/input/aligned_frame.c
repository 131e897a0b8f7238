#include "input/aligned_frame.h"

int otd_has_hidden_pixels(const otd_plane *hidden, otd_window pixels) {
    for (int y = pixels.top; y < pixels.bottom; y++)
        if (otd_next_flag(otd_plane_at(hidden, 0, y), pixels.left, pixels.right) < pixels.right)
            return 1;
    return 0;
}

/* Copies the reference over hidden pixels. `block` covers `window`; `inside` is its part within the
 * frame. */
static void fill_hidden_pixels(const otd_grid *grid, const otd_plane *hidden,
                               const otd_pixel_buffer *learnt, const uint8_t *is_uninitialized,
                               otd_window window, otd_window inside,
                               const otd_pixel_buffer *block) {
    for (int p = 0; p < otd_plane_count(block->format); p++) {
        const otd_plane *reference = &learnt->plane[p];
        const int shift = p > 0, step = reference->step;
        for (int y = round_up(inside.top, 1 << shift); y < inside.bottom; y += 1 << shift) {
            const uint8_t *row = otd_plane_at(hidden, 0, y);
            const int cells = otd_cell_index(grid, 0, y >> grid->shift);
            const uint8_t *from = otd_plane_at(reference, 0, y >> shift);
            uint8_t *to = otd_plane_at(&block->plane[p], 0, (y - window.top) >> shift);
            for (int x = inside.left, end; (x = otd_next_flag(row, x, inside.right)) < inside.right;
                 x = end) {
                const int column = x >> grid->shift, first = x >> shift;
                const int limit = is_uninitialized ? (column + 1) << grid->shift : inside.right;
                end = otd_next_other(row, x, min_int(limit, inside.right), row[x]);
                if (!is_uninitialized || !is_uninitialized[cells + column])
                    memcpy(to + (first - (window.left >> shift)) * step, from + first * step,
                           (size_t)(((end - 1) >> shift) + 1 - first) * step);
            }
        }
    }
}

otd_pixel_buffer otd_get_frame_block(const otd_grid *grid, const otd_aligned_frame *frame,
                                     const otd_pixel_buffer *learnt,
                                     const uint8_t *is_uninitialized, otd_window pixels,
                                     otd_worker *worker) {
    const otd_plane *hidden = &frame->input->hidden;
    const otd_window inside = {pixels.left, max_int(pixels.top, 0),
                               min_int(pixels.right, grid->width),
                               min_int(pixels.bottom, grid->height)};
    if (!frame->input->reasons || frame->is_warped || !otd_has_hidden_pixels(hidden, inside))
        return otd_get_block(frame->buffer, pixels, worker->frame);
    const otd_pixel_buffer block = otd_copy_block(frame->buffer, pixels, worker->frame);
    fill_hidden_pixels(grid, hidden, learnt, is_uninitialized, pixels, inside, &block);
    return block;
}
