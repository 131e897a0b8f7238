#include "features/sample.h"

#define GOLDEN_STEP 0x9E3779B9u /* 2^32 over the golden ratio */
#define FRAME_STEP 0x6A09E667u  /* 2^32 (sqrt(2) - 1) */

void otd_measure_sample(const otd_moments_args *args, otd_sample *sample) {
    const otd_grid *grid = &args->context->grid;
    const otd_window window = grid->window;
    const uint32_t across = (uint32_t)(window.right - window.left) / CELLS_PER_GROUP;
    const uint32_t group_count = across * (uint32_t)(window.bottom - window.top);
    const int takes_all = group_count <= SAMPLE_GROUPS;
    uint32_t phase = args->background->state.frames * FRAME_STEP;
    sample->size = 0;
    for (uint32_t n = 0; n < 2 * group_count && sample->size < SAMPLE_CELLS; n++) {
        /* One round can miss a small region of interest; two reach every group. */
        if (n == group_count && (takes_all || sample->size > 0)) break;
        phase += GOLDEN_STEP;
        const uint32_t group = takes_all ? n : (uint32_t)((uint64_t)phase * group_count >> 32);
        const int row = window.top + (int)(group / across);
        const int start =
            otd_cell_index(grid, window.left + (int)(group % across) * CELLS_PER_GROUP, row);
        const otd_cell_run run = {row, {start, start + CELLS_PER_GROUP}};
        otd_compute_moments(args, args->context->workers, run);
        if (!otd_load_flag_word(args->measured->is_valid + start)) continue;
        sample->groups[sample->size / CELLS_PER_GROUP] = run;
        sample->size += CELLS_PER_GROUP;
    }
}
