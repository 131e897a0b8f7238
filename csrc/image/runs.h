/* Lists of horizontal runs of cells: the unit of work after the gate. */
#ifndef OTD_RUNS_H
#define OTD_RUNS_H

#include "image/flags.h"
#include "platform/arena.h"

#define MAX_RUN_CELLS 128

typedef struct {
    int row;
    otd_span cells; /* indices in a plane */
} otd_cell_run;

typedef struct {
    int count;
    otd_cell_run *runs;
} otd_run_list;

static inline int otd_get_first_column(const otd_grid *grid, otd_cell_run run) {
    return run.cells.start - otd_cell_index(grid, 0, run.row);
}

/* Allocates for runs that start and end at multiples of `alignment` cells. */
static inline otd_run_list otd_alloc_run_list(otd_arena *arena, const otd_grid *grid,
                                              int alignment) {
    const uint64_t capacity = (uint64_t)grid->rows * (uint64_t)(grid->columns / alignment / 2 +
                                                                grid->columns / MAX_RUN_CELLS + 2);
    return (otd_run_list){0, otd_arena_alloc(arena, capacity, sizeof(otd_cell_run))};
}

/* Advances `run`, which starts as an empty span at the start of the range to search, to the next
 * run before `end` in which each flag is `value`. Flags are 0 or 1. Returns whether there is one.
 */
static inline int otd_next_run(const uint8_t *flags, uint8_t value, int end, otd_span *run) {
    run->start = otd_next_other(flags, run->end, end, !value);
    run->end = otd_next_other(flags, run->start, min_int(end, run->start + MAX_RUN_CELLS), value);
    return run->start < end;
}

/* Lists the runs of flagged cells in the grid's window. */
static inline void otd_list_runs(const otd_grid *grid, const uint8_t *flags, otd_run_list *list) {
    list->count = 0;
    for (int row = grid->window.top; row < grid->window.bottom; row++) {
        const otd_span span = otd_row_span(grid, row);
        for (otd_span run = {span.start, span.start}; otd_next_run(flags, 1, span.end, &run);)
            list->runs[list->count++] = (otd_cell_run){row, run};
    }
}

#endif
