#include "mask/pixels.h"

static void classify_columns(const otd_pixel_args *args, otd_worker *worker, int row,
                             otd_span columns) {
    const otd_grid *grid = &args->context->grid;
    const int top = row << grid->shift, bottom = top + (1 << grid->shift);
    for (int x = columns.start; x < columns.end; x += MAX_CLASSIFIED_WIDTH) {
        const otd_window pixels = {x, top - BLOCK_MARGIN,
                                   min_int(x + MAX_CLASSIFIED_WIDTH, columns.end),
                                   bottom + BLOCK_MARGIN};
        const otd_pixel_buffer frame =
            otd_get_frame_block(grid, args->frame, &args->reference->pixels, NULL, pixels, worker);
        const otd_pixel_buffer reference =
            otd_get_block(&args->reference->pixels, pixels, worker->reference);
        args->context->kernels->mask->classify_pixels(args, &frame, &reference, row,
                                                      (otd_span){x, pixels.right});
    }
}

/* Of four words. */
static int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555u;
    bits = (bits & 0x3333333333333333u) + (bits >> 2 & 0x3333333333333333u);
    return (int)(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u >> 56);
}

/* Without branches, which would be mispredicted. The box of an empty cell is meaningless. */
INLINE otd_cell_foreground_stats compute_cell_stats(const uint16_t *columns, int side) {
    uint64_t rows = 0;
    int area = 0, left = side, right = 0;
    for (int x = 0; x < side; x += 4) {
        uint64_t words;
        memcpy(&words, columns + x, sizeof words);
        const int is_empty = words == 0;
        left = min_int(left, x + lowest_bit(words | (uint64_t)is_empty) / 16 + is_empty * side);
        right = max_int(right, (x + highest_bit(words | 1) / 16 + 1) * !is_empty);
        area += count_bits(words), rows |= words;
    }
    rows |= rows >> 32;
    rows = ((rows | rows >> 16) & 0xFFFF) | (area == 0);
    return (otd_cell_foreground_stats){(uint16_t)area, (uint8_t)left, (uint8_t)lowest_bit(rows),
                                       (uint8_t)right, (uint8_t)(highest_bit(rows) + 1)};
}

/* Pixels beyond the frame or outside the region of interest are no part of an object. */
static void clear_outside(const otd_pixel_args *args, int row, otd_span columns,
                          uint16_t *objects) {
    const otd_grid *grid = &args->context->grid;
    const otd_input *input = args->frame->input;
    const int top = row << grid->shift, rows = min_int(1 << grid->shift, grid->height - top);
    for (; columns.end > grid->width; columns.end--) objects[columns.end - 1] = 0;
    if (rows < 1 << grid->shift)
        FOR_SPAN (columns, x) objects[x] &= (uint16_t)((1 << rows) - 1);
    if (!(input->reasons & OTD_HIDDEN_OUTSIDE_ROI) || args->frame->is_warped) return;
    for (int y = 0; y < rows; y++) {
        const uint8_t *hidden = otd_plane_at(&input->hidden, 0, top + y);
        FOR_SPAN (columns, x) objects[x] &= (uint16_t)~((hidden[x] & OTD_HIDDEN_OUTSIDE_ROI) << y);
    }
}

/* Sets `covered` and `partial`, and fills the covered groups as if every foreground cell were full.
 * Returns whether any cell is partial. */
INLINE int fill_full_cells(const otd_pixel_args *args, otd_cell_run run, int side,
                           uint16_t *objects, uint16_t *shadows) {
    const otd_grid *grid = &args->context->grid;
    const otd_pixel_masks masks = *args->masks;
    const otd_cell_foreground_stats full_stats = {(uint16_t)(side * side), 0, 0, (uint8_t)side,
                                                  (uint8_t)side};
    const int first = otd_cell_index(grid, 0, run.row);
    const int is_row_clipped =
        (run.row + 1) * side > grid->height || args->frame->input->reasons & OTD_HIDDEN_OUTSIDE_ROI;
    uint64_t any_partial = 0;
    for (int i = run.cells.start; i < run.cells.end; i += CELLS_PER_GROUP) {
        const uint64_t labels = otd_load_flag_word(args->labels->label + i);
        const uint64_t covered = (labels | labels / OTD_LABEL_SHADOW) & EACH_BYTE(1);
        if (!covered) continue;
        const int left = (i - first) * side;
        const int is_clipped = is_row_clipped || left + CELLS_PER_GROUP * side > grid->width;
        const uint64_t full =
            is_clipped ? 0 : labels & otd_load_flag_word(args->labels->is_full + i);
        otd_store_flag_word(masks.covered + i, covered);
        otd_store_flag_word(masks.occupied + i, full);
        otd_store_flag_word(masks.partial + i, covered & ~full);
        any_partial |= covered & ~full;
        if (!full) continue;
        memset(shadows + left, 0, CELLS_PER_GROUP * (size_t)side * sizeof *shadows);
        for (int j = 0; j < CELLS_PER_GROUP; j++) {
            const uint64_t words = (full >> 8 * j & 1) * ((1u << side) - 1) * 0x0001000100010001u;
            for (int x = 0; x < side; x += 4)
                memcpy(objects + left + j * side + x, &words, sizeof words);
            masks.stats[i + j] = full_stats;
        }
    }
    return any_partial != 0;
}

INLINE void classify_run(const otd_pixel_args *args, otd_worker *worker, otd_cell_run run,
                         int side) {
    const otd_grid *grid = &args->context->grid;
    const otd_pixel_masks masks = *args->masks;
    const int first = otd_cell_index(grid, 0, run.row);
    const int end = min_int(run.cells.end - first, grid->columns);
    uint16_t *objects = masks.objects + (ptrdiff_t)run.row * masks.pitch;
    uint16_t *shadows = masks.shadows + (ptrdiff_t)run.row * masks.pitch;
    const int has_partial = fill_full_cells(args, run, side, objects, shadows);
    if (args->pixel_features)
        memset(masks.partial + run.cells.start, 1, (size_t)(first + end - run.cells.start));
    else if (!has_partial)
        return;
    for (otd_span columns = {0, (run.cells.start - first) * side};
         otd_next_chunks(grid, masks.partial + first, end, &columns);) {
        classify_columns(args, worker, run.row, columns);
        clear_outside(args, run.row, columns, objects);
        for (int x = columns.start, i = first + x / side; x < columns.end; x += side, i++) {
            masks.stats[i] = compute_cell_stats(objects + x, side);
            masks.occupied[i] = masks.stats[i].area > 0;
        }
    }
}

void otd_classify_pixels(const void *shared, otd_worker *worker, otd_cell_run run) {
    const otd_pixel_args *args = shared;
    const int shift = args->context->grid.shift;
    if (shift == 2)
        classify_run(args, worker, run, 4);
    else if (shift == 3)
        classify_run(args, worker, run, 8);
    else
        classify_run(args, worker, run, 16);
}
