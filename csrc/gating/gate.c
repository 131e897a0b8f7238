#include "gating/gate.h"

#include <math.h>

#include "parameters.h"

/* Visits the tiles of the grid's window: `tile` is the index, and `cell` that of its first cell. */
#define FOR_WINDOW_TILES(grid, tile, cell)                                                         \
    for (int row_ = (grid)->window.top; row_ < (grid)->window.bottom; row_ += TILE_ROWS)           \
        for (int cell = otd_row_span(grid, row_).start, end_ = otd_row_span(grid, row_).end,       \
                 tile = otd_tile_index(grid, (grid)->window.left, row_);                           \
             cell < end_; cell += TILE_COLUMNS, tile++)

static uint64_t get_tile_flags(const otd_grid *grid, const uint8_t *flags, int cell) {
    return otd_load_flag_word(flags + cell) | otd_load_flag_word(flags + cell + grid->stride);
}

/* Raises the peaks of the whole tiles in `pixels`. */
static void measure_peaks(const otd_gate_args *args, otd_worker *worker, otd_window pixels,
                          float *peaks) {
    const otd_grid *grid = &args->context->grid;
    /* Past the frame's edge, the reference repeats its last pixels as the frame does. */
    otd_pixel_buffer reference = args->background->reference.pixels;
    const int plane_count = otd_plane_count(reference.format);
    const int tile_width = TILE_COLUMNS << grid->shift;
    for (int p = 0; p < plane_count; p++)
        reference.plane[p].width = otd_subsampled(grid->width, p),
        reference.plane[p].height = otd_subsampled(grid->height, p);
    const otd_pixel_buffer frame =
        otd_get_frame_block(grid, args->frame, &reference, NULL, pixels, worker);
    const otd_pixel_buffer learnt = otd_get_block(&reference, pixels, worker->reference);
    for (int p = 0; p < plane_count; p++)
        args->context->kernels->gate->raise_peaks(&(otd_gate_job){
            &frame.plane[p], &learnt.plane[p], (pixels.right - pixels.left) / tile_width,
            otd_subsampled(tile_width, p) * reference.plane[p].step,
            otd_subsampled(pixels.bottom - pixels.top, p), grid->row_step,
            p > 0 && reference.format == OTD_I420, peaks});
}

/* Moves a range that extends past `limit` back, so that it is read in place. */
static int move_inside(int start, int length, int limit, otd_pixel_format format) {
    return clamp_int(limit - length, 0, start) & (format == OTD_PACKED ? ~0 : ~1);
}

static void measure_tile_row(const void *shared, otd_worker *worker, int tile_row) {
    const otd_gate_args *args = shared;
    const otd_grid *grid = &args->context->grid;
    const otd_pixel_format format = args->background->reference.pixels.format;
    const int tile_width = TILE_COLUMNS << grid->shift, tile_height = TILE_ROWS << grid->shift;
    const int height = min_int(tile_height, MAX_CELL_SIDE);
    const int right = grid->window.right << grid->shift;
    const int whole_end = min_int(right, grid->width / tile_width * tile_width);
    for (int x = grid->window.left << grid->shift, width; x < right; x += width) {
        width = clamp_int(whole_end - x, tile_width, BLOCK_WIDTH);
        const int left = move_inside(x, width, grid->width, format);
        float *peaks =
            args->gate->peak + otd_tile_index(grid, x >> grid->shift, tile_row * TILE_ROWS);
        memset(peaks, 0, (size_t)(width / tile_width) * sizeof *peaks);
        for (int y = tile_row * tile_height; y < (tile_row + 1) * tile_height; y += height) {
            const int top = move_inside(y, height, grid->height, format);
            measure_peaks(args, worker, (otd_window){left, top, left + width, top + height}, peaks);
        }
    }
}

static int has_objects(const otd_grid *grid, const uint8_t *labels, int cell) {
    return (get_tile_flags(grid, labels, cell) & EACH_BYTE(~OTD_LABEL_STALE)) != 0;
}

/* A tile is occupied while an object is in or beside it, or while a candidate has lasted. */
static int is_occupied(const otd_grid *grid, const otd_candidates *history, int cell) {
    const uint8_t *label = history->label;
    const uint64_t beside = get_tile_flags(grid, label, cell - 1) |
                            get_tile_flags(grid, label, cell + 1) |
                            otd_load_flag_word(label + cell - grid->stride) |
                            otd_load_flag_word(label + cell + TILE_ROWS * grid->stride);
    return has_objects(grid, label, cell) |
           (((beside & EACH_BYTE(OTD_LABEL_FOREGROUND)) |
             (get_tile_flags(grid, history->ttl_frames, cell) & EACH_BYTE(~1))) != 0);
}

static float get_noise_margin(float deviation) {
    return min_real(GATE_DEVIATIONS * deviation, GATE_MAX_MARGIN);
}

void otd_find_active_tiles(const otd_gate_args *args) {
    const otd_grid *grid = &args->context->grid;
    const otd_settings *settings = args->context->settings;
    const otd_gate_state usual = args->background->gate;
    otd_gate *gate = args->gate;
    otd_for_rows(args->context, grid->window.top / TILE_ROWS, (grid->window.bottom + 1) / TILE_ROWS,
                 measure_tile_row, args);

    const float min_margin = GATE_MIN_MARGIN * sqrtf(settings->var_min);
    const float scale = min_real(1 / sqrtf(otd_get_sensitivity(settings)), 2);
    const float ceiling = settings->var_max; /* noise above it is foreground */
    int tile_count = 0, changed_count = 0;
    FOR_WINDOW_TILES (grid, tile, cell) {
        const float margin = min_margin + get_noise_margin(usual.deviation[tile]);
        const int has_changed =
            gate->peak[tile] > min_real(usual.mean[tile] + scale * margin, ceiling);
        const int is_active = has_changed | is_occupied(grid, &args->background->history, cell);
        for (int y = 0; y < TILE_ROWS; y++)
            memset(gate->active + cell + y * grid->stride, is_active, TILE_COLUMNS);
        tile_count++, changed_count += has_changed;
    }
    gate->changed_fraction = (float)changed_count / (float)max_int(tile_count, 1);
    otd_list_runs(grid, gate->active, &gate->runs);
}

void otd_activate_all_tiles(const otd_grid *grid, otd_gate *gate) {
    for (int row = grid->window.top; row < grid->window.bottom; row++) {
        const otd_span span = otd_row_span(grid, row);
        memset(gate->active + span.start, 1, (size_t)(span.end - span.start));
    }
    otd_list_runs(grid, gate->active, &gate->runs);
}

void otd_deactivate_quiet_groups(const otd_feature_args *features, otd_gate *gate) {
    const otd_candidates *history = &features->background->history;
    for (const otd_cell_run *run = gate->runs.runs; run < gate->runs.runs + gate->runs.count; run++)
        for (int i = run->cells.start; i < run->cells.end; i += CELLS_PER_GROUP) {
            const uint64_t reasons =
                (otd_load_flag_word(features->features->flags + i) & EACH_BYTE(OTD_CELL_UNUSUAL)) |
                otd_load_flag_word(features->measured->is_uninitialized + i) |
                otd_load_flag_word(history->label + i) |
                otd_load_flag_word(history->ttl_frames + i);
            otd_store_flag_word(gate->active + i, EACH_BYTE(reasons != 0));
        }
    otd_list_runs(&features->context->grid, gate->active, &gate->runs);
}

void otd_update_gate(const otd_grid *grid, const otd_gate *gate, const uint8_t *labels,
                     otd_background_model *background) {
    const otd_gate_state usual = background->gate;
    const float rate = max_real(GATE_RATE, 1 / (float)background->state.frames);
    /* The first peak has no mean to deviate from. */
    const float deviation_rate = background->state.frames > 1 ? rate : 0;
    for (int row = grid->window.top; row < grid->window.bottom; row += TILE_ROWS) {
        const otd_span cells = otd_row_span(grid, row);
        const int first = otd_tile_index(grid, grid->window.left, row);
        const otd_span tiles = {first, first + (cells.end - cells.start) / TILE_COLUMNS};
        FOR_SPAN (tiles, tile) {
            const int cell = cells.start + (tile - first) * TILE_COLUMNS;
            gate->learns[tile] = !has_objects(grid, labels, cell);
        }
        FOR_SPAN (tiles, tile) {
            const float error = gate->peak[tile] + DENORMAL_GUARD - usual.mean[tile];
            /* A large fall, as after an absorption, is followed at once, and is no noise. */
            const float fall = min_real(error + get_noise_margin(usual.deviation[tile]), 0);
            const float weight = gate->learns[tile];
            usual.mean[tile] += weight * (rate * (error - fall) + fall);
            usual.deviation[tile] += weight * deviation_rate *
                                     (2 * max_real(error, DENORMAL_GUARD) - usual.deviation[tile]);
        }
    }
}
