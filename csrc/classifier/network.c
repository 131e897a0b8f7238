#include "classifier/network.h"

static int get_channels(int level) { return level > 0 ? COARSE_CHANNELS : FINE_CHANNELS; }

otd_network otd_alloc_network(otd_arena *arena, const otd_grid *grid) {
    otd_network network = {0};
    for (int n = 0; n < NETWORK_LEVELS; n++) {
        otd_network_level *level = &network.levels[n];
        level->grid = otd_create_grid(grid->width, grid->height, 1, grid->shift + n);
        const uint64_t cell_count = (uint64_t)level->grid.count;
        level->skip = otd_arena_alloc(arena, cell_count, (size_t)get_channels(n));
        if (n == 0) continue;
        level->input = otd_arena_alloc(arena, cell_count, (size_t)get_channels(n - 1));
        level->active = otd_arena_alloc(arena, cell_count, 1);
        level->runs = otd_alloc_run_list(arena, &level->grid, 1);
    }
    network.outputs =
        otd_arena_alloc(arena, (uint64_t)grid->count, OTD_OUTPUT_COUNT * sizeof(int16_t));
    return network;
}

/* One pass over the runs of a level. */
typedef struct {
    const otd_feature_args *features;
    const otd_network_kernels *kernels;
    const otd_network *network;
    int level;
    const int16_t *weights; /* of the next layer */
    otd_run_function *consume;
    const void *consume_args;
} network_pass;

/* Runs of level 0 are whole groups, which may reach past the grid. */
static int count_cells(const otd_grid *grid, otd_cell_run run) {
    return min_int(run.cells.end, otd_cell_index(grid, grid->columns, run.row)) - run.cells.start;
}

static uint8_t *get_input(const network_pass *pass, int level, int cell) {
    return pass->network->levels[level].input + (ptrdiff_t)cell * get_channels(level - 1);
}

static uint8_t *get_skip(const network_pass *pass, int level, int cell) {
    return pass->network->levels[level].skip + (ptrdiff_t)cell * get_channels(level);
}

static void apply_stem(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    otd_cell_features features;
    (void)worker;
    pass->features->context->kernels->features->encode_cells(pass->features, run.cells, &features);
    pass->kernels->apply_stem(pass->weights, pass->features->features->frame_features, &features,
                              count_cells(&pass->network->levels[0].grid, run),
                              get_skip(pass, 0, run.cells.start));
}

static void pool_finer_level(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    const int level = pass->level;
    const otd_grid *grid = &pass->network->levels[level].grid;
    const otd_grid *finer = &pass->network->levels[level - 1].grid;
    const int child = otd_cell_index(finer, 2 * otd_get_first_column(grid, run), 2 * run.row);
    (void)worker;
    pass->kernels->pool(get_channels(level - 1), get_skip(pass, level - 1, child), finer->stride,
                        count_cells(grid, run), get_input(pass, level, run.cells.start));
}

static void apply_block_down(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    const int level = pass->level;
    const otd_grid *grid = &pass->network->levels[level].grid;
    (void)worker;
    pass->kernels->apply_block(pass->weights, get_channels(level - 1), get_channels(level),
                               get_input(pass, level, run.cells.start), grid->stride,
                               count_cells(grid, run), get_skip(pass, level, run.cells.start));
}

/* The coarsest level has no block up. The others leave its output in their `input`. */
static void add_coarser_level(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    const int level = pass->level;
    const otd_grid *grid = &pass->network->levels[level].grid;
    const int column = otd_get_first_column(grid, run);
    const int parent =
        otd_cell_index(&pass->network->levels[level + 1].grid, column / 2, run.row / 2);
    (void)worker;
    pass->kernels->add_parents(
        get_channels(level),
        (level + 2 == NETWORK_LEVELS ? get_skip : get_input)(pass, level + 1, parent), column % 2,
        count_cells(grid, run), get_skip(pass, level, run.cells.start));
}

static void apply_block_up(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    const int level = pass->level;
    const otd_grid *grid = &pass->network->levels[level].grid;
    (void)worker;
    pass->kernels->apply_block(pass->weights, get_channels(level), get_channels(level - 1),
                               get_skip(pass, level, run.cells.start), grid->stride,
                               count_cells(grid, run), get_input(pass, level, run.cells.start));
}

static void apply_head(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    const otd_grid *grid = &pass->network->levels[0].grid;
    pass->kernels->apply_head(
        pass->weights, get_skip(pass, 0, run.cells.start), grid->stride, count_cells(grid, run),
        pass->network->outputs + (ptrdiff_t)run.cells.start * OTD_OUTPUT_COUNT);
    pass->consume(pass->consume_args, worker, run);
}

static void clear_activations(const void *shared, otd_worker *worker, otd_cell_run run) {
    const network_pass *pass = shared;
    const size_t count = (size_t)(run.cells.end - run.cells.start);
    (void)worker;
    if (pass->level > 0)
        memset(get_input(pass, pass->level, run.cells.start), 0,
               count * (size_t)get_channels(pass->level - 1));
    memset(get_skip(pass, pass->level, run.cells.start), 0,
           count * (size_t)get_channels(pass->level));
}

static void list_parents(const otd_network_level *finer, otd_network_level *level) {
    memset(level->active, 0, (size_t)level->grid.count);
    for (int n = 0; n < finer->runs.count; n++) {
        const otd_cell_run run = finer->runs.runs[n];
        const int first = otd_get_first_column(&finer->grid, run);
        const int last = first + count_cells(&finer->grid, run) - 1;
        memset(level->active + otd_cell_index(&level->grid, first / 2, run.row / 2), 1,
               (size_t)(last / 2 - first / 2 + 1));
    }
    otd_list_runs(&level->grid, level->active, &level->runs);
}

static void run_pass(network_pass *pass, int level, otd_run_function *function) {
    pass->level = level;
    otd_for_runs(pass->features->context, &pass->network->levels[level].runs, function, pass);
}

void otd_run_network(const otd_feature_args *features, const otd_run_list *runs,
                     const int16_t *weights, otd_network *network, otd_run_function *consume,
                     const void *consume_args) {
    network_pass pass = {
        features, features->context->kernels->network, network, 0, weights, consume, consume_args};
    if (runs->count == 0) return;
    network->levels[0].runs = *runs;
    run_pass(&pass, 0, apply_stem);
    pass.weights += STEM_SIZE;
    for (int level = 1; level < NETWORK_LEVELS; level++) {
        list_parents(&network->levels[level - 1], &network->levels[level]);
        run_pass(&pass, level, pool_finer_level);
        run_pass(&pass, level, apply_block_down);
        pass.weights += BLOCK_SIZE(get_channels(level - 1), get_channels(level));
    }
    for (int level = NETWORK_LEVELS - 2; level >= 0; level--) {
        run_pass(&pass, level, add_coarser_level);
        run_pass(&pass, level, level > 0 ? apply_block_up : apply_head);
        pass.weights += BLOCK_SIZE(get_channels(level), get_channels(level - 1));
    }
    for (int level = 0; level < NETWORK_LEVELS; level++) run_pass(&pass, level, clear_activations);
}
