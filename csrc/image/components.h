/* Connected components of flagged cells, as runs. */
#ifndef OTD_COMPONENTS_H
#define OTD_COMPONENTS_H

#include "image/grid.h"

/* Cells [start, end) of one row, and the component that they belong to. */
typedef struct {
    int start, end, component;
    int next; /* the component's next run, or OTD_NO_RUN */
} otd_run;

#define OTD_NO_RUN (-1)

#define TALLIES 7

typedef struct {
    int area, first_run;
    float tally[TALLIES]; /* each user names its own */
} otd_component;

typedef struct {
    otd_run *runs;
    otd_component *components; /* in the order of their first cells */
    int run_count, count;
} otd_components;

/* A checkerboard has the most runs. Cuts may add a quarter as many. */
static inline int otd_get_max_cuts(const otd_grid *grid) { return grid->count / 8; }
static inline int otd_get_max_runs(const otd_grid *grid) {
    return grid->count / 2 + otd_get_max_cuts(grid);
}

typedef enum { OTD_CUT_LEFT = 1, OTD_CUT_ABOVE = 2 } otd_cut;

/* Flags are 0 or 1, and 0 on guards. Cells that share a side are connected, unless `cuts`, which
 * may be NULL, separates them. Each component gets its area, its runs from the top down, and
 * tallies of zero. */
void otd_find_components(const otd_grid *grid, const uint8_t *flags, const uint8_t *cuts,
                         otd_components *found);

/* Visits each `run`, with its `region`. */
#define FOR_EACH_RUN(found, run, region)                                                           \
    for (const otd_run *run = (found)->runs; run < (found)->runs + (found)->run_count; run++)      \
        for (otd_component *region = (found)->components + run->component; region; region = NULL)

/* Visits each cell `i`, with its `region`. `break` skips the rest of a run. */
#define FOR_EACH_CELL(found, i, region)                                                            \
    FOR_EACH_RUN (found, run_, region)                                                             \
        for (int i = run_->start, end_ = run_->end; i < end_; i++)

#define FOR_EACH_COMPONENT(found, region)                                                          \
    for (otd_component *region = (found)->components;                                              \
         region < (found)->components + (found)->count; region++)

#endif
