#include "image/components.h"

#include "image/flags.h"

/* Until the end, a run's `component` is its parent in a union-find forest. */
static int find_root(otd_run *runs, int run) {
    while (runs[run].component != run)
        run = runs[run].component = runs[runs[run].component].component;
    return run;
}

/* The earlier root wins, so a run's parent always comes before it. */
static void unite_runs(otd_run *runs, int a, int b) {
    a = find_root(runs, a), b = find_root(runs, b);
    runs[max_int(a, b)].component = min_int(a, b);
}

static int is_connected(const otd_run *above, const otd_run *run, int stride, const uint8_t *cuts) {
    const int end = min_int(above->end + stride, run->end);
    for (int i = max_int(above->start + stride, run->start); i < end; i++)
        if (!(cuts[i] & OTD_CUT_ABOVE)) return 1;
    return 0;
}

void otd_find_components(const otd_grid *grid, const uint8_t *flags, const uint8_t *cuts,
                         otd_components *found) {
    const otd_span span = otd_window_span(grid);
    const int stride = grid->stride;
    otd_run *runs = found->runs;
    int count = 0, above = 0, cuts_left = cuts ? otd_get_max_cuts(grid) : 0;
    for (int start, at = span.start; (start = otd_next_flag(flags, at, span.end)) < span.end;) {
        if (cuts_left) {
            for (at = start + 1; flags[at] && !(cuts[at] & OTD_CUT_LEFT);) at++;
            cuts_left -= flags[at];
        } else {
            at = otd_next_other(flags, start, span.end, 1);
        }
        runs[count] = (otd_run){start, at, count, 0};
        while (runs[above].end + stride <= start) above++;
        for (int other = above; runs[other].start + stride < at; other++)
            if (!cuts || is_connected(runs + other, runs + count, stride, cuts))
                unite_runs(runs, other, count);
        count++;
    }
    found->run_count = count, found->count = 0;
    for (int n = 0; n < count; n++) {
        const int is_root = runs[n].component == n;
        if (is_root) found->components[found->count] = (otd_component){.first_run = OTD_NO_RUN};
        runs[n].component = is_root ? found->count++ : runs[runs[n].component].component;
        found->components[runs[n].component].area += runs[n].end - runs[n].start;
    }
    for (int n = count; n-- > 0;) {
        otd_component *component = found->components + runs[n].component;
        runs[n].next = component->first_run, component->first_run = n;
    }
}
