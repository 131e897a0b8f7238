#include "features/moments.h"

#include "image/flags.h"

/* The fraction of a cell's pixels that are not hidden. For an uninitialised cell it is 0 if the
 * cell has known foreground or is mostly missing. */
static float compute_visible_fraction(const otd_moments_args *args, int column, int row,
                                      int is_initialized) {
    const otd_grid *grid = &args->context->grid;
    const int side = 1 << grid->shift, left = column * side, top = row * side;
    const int width = min_int(side, grid->width - left), height = min_int(side, grid->height - top);
    uint64_t reasons = 0;
    int count = 0;
    for (int y = top; y < top + height; y++)
        for (int x = 0; x < width; x += 8) {
            const uint8_t *at = otd_plane_at(&args->frame->input->hidden, left + x, y);
            const uint64_t word = otd_load_flag_word(at) << 8 * max_int(x + 8 - width, 0);
            const uint64_t ones = EACH_BYTE(1);
            reasons |= word;
            count += (int)(((word | word >> 1 | word >> 2) & ones) * ones >> 56);
        }
    const float fraction = 1 - (float)count / (float)(width * height);
    if (is_initialized) return fraction;
    if (reasons & EACH_BYTE(OTD_HIDDEN_KNOWN_FOREGROUND)) return 0;
    return reasons & EACH_BYTE(OTD_HIDDEN_MISSING) && fraction < 0.5f ? 0 : fraction;
}

/* Under a warp, a cell's visibility is 1 if its four corners are visible, and otherwise 0. */
static float are_corners_visible(const otd_moments_args *args, int column, int row) {
    const otd_grid *grid = &args->context->grid;
    const otd_input *input = args->frame->input;
    const float side = (float)(1 << grid->shift), radius = side / 2 - 1;
    const otd_point centre =
        otd_map(&args->frame->view, (otd_point){((float)column + 0.5f) * side - 0.5f,
                                                ((float)row + 0.5f) * side - 0.5f});
    if (!(centre.x >= radius && centre.x + radius <= (float)(grid->width - 1) &&
          centre.y >= radius && centre.y + radius <= (float)(grid->height - 1)))
        return 0;
    for (int n = 0; n < 4 && input->reasons; n++)
        if (*otd_plane_at(&input->hidden, (int)(centre.x + (n % 2 ? radius : -radius) + 0.5f),
                          (int)(centre.y + (n / 2 ? radius : -radius) + 0.5f)))
            return 0;
    return 1;
}

static void compute_visibility(const otd_moments_args *args, otd_cell_run run) {
    const otd_grid *grid = &args->context->grid;
    const otd_aligned_frame *frame = args->frame;
    const int row = run.row, first = otd_cell_index(grid, 0, row), side = 1 << grid->shift;
    const otd_span columns = {run.cells.start - first,
                              min_int(run.cells.end - first, grid->columns)};
    const float *observation_count = args->background->noise.observation_count + first;
    float *visible = args->measured->visible + first;
    if (frame->is_warped) {
        /* The cells in view are contiguous, so without hidden pixels only the ends are tested. */
        otd_span rest = columns;
        while (rest.start < rest.end &&
               !(visible[rest.start] = are_corners_visible(args, rest.start, row)))
            rest.start++;
        while (rest.start < rest.end &&
               !(visible[rest.end - 1] = are_corners_visible(args, rest.end - 1, row)))
            rest.end--;
        for (int x = rest.start; x < rest.end; x++)
            visible[x] = frame->input->reasons ? are_corners_visible(args, x, row) : 1;
    } else if (frame->input->reasons) {
        for (int x = columns.start; x < columns.end; x += CELLS_PER_GROUP) {
            const int end = min_int(x + CELLS_PER_GROUP, columns.end);
            const otd_window pixels = {x * side, row * side, min_int(end * side, grid->width),
                                       min_int((row + 1) * side, grid->height)};
            const int has_hidden = otd_has_hidden_pixels(&frame->input->hidden, pixels);
            for (int n = x; n < end; n++)
                visible[n] = has_hidden
                                 ? compute_visible_fraction(args, n, row, observation_count[n] > 0)
                                 : 1;
        }
    } else {
        FOR_SPAN (columns, x) visible[x] = 1;
    }
    args->context->kernels->moments->flag_visible(
        args->measured, args->background->noise.observation_count, run.cells);
}

/* The end of the block that starts at pixel x, such that groups with hidden pixels, which must be
 * copied, are in separate blocks. */
static int find_visibility_boundary(const otd_moments_args *args, int row, int x, int limit) {
    const otd_grid *grid = &args->context->grid;
    const float *visible = args->measured->visible + otd_cell_index(grid, 0, row);
    for (int first = -1; x < limit; x += CELLS_PER_GROUP << grid->shift) {
        int is_fully_visible = 1;
        for (int n = 0; n < CELLS_PER_GROUP; n++)
            is_fully_visible &= visible[(x >> grid->shift) + n] == 1;
        if (first < 0) first = is_fully_visible;
        if (is_fully_visible != first) return x;
    }
    return limit;
}

void otd_compute_moments(const void *shared, otd_worker *worker, otd_cell_run run) {
    const otd_moments_args *args = shared;
    const otd_grid *grid = &args->context->grid;
    const otd_reference *reference = &args->background->reference;
    const int shift = grid->shift, top = run.row << shift, first = otd_cell_index(grid, 0, run.row);
    const otd_span columns =
        otd_get_pixel_columns(grid, run.cells.start - first, run.cells.end - first);
    compute_visibility(args, run);
    for (int x = columns.start, end; x < columns.end; x = end) {
        end = otd_get_block_end(grid, x, columns.end);
        if (args->frame->input->reasons) end = find_visibility_boundary(args, run.row, x, end);
        const otd_pixel_buffer frame =
            otd_get_frame_block(grid, args->frame, &reference->pixels, NULL,
                                (otd_window){x, top, end, top + (1 << shift)}, worker);
        const otd_pixel_buffer learnt = otd_offset_buffer(&reference->pixels, x, top);
        args->context->kernels->moments->measure_block(&(otd_moments_job){
            grid, &frame, &learnt, end - x, first + (x >> shift), &reference->moments,
            &args->measured->moments, args->measured->covariance});
    }
}
