/* Checks the connected components against a flood fill, on random grids with and without cuts. */
#include "check.h"
#include "image/components.h"

#define TRIALS 600

typedef struct {
    otd_grid grid;
    uint8_t *flags, *cuts;
    int has_cuts;
} buffer;

/* Of any density, or a checkerboard, which has the most runs. Only a window of it is flagged. */
static buffer create_random_grid(void) {
    const int width = between(1, 200), height = between(1, 100);
    buffer p = {.grid = otd_create_grid(width, height, 1, 2), .has_cuts = seed % 2};
    otd_window *window = &p.grid.window;
    if (seed % 3 == 0) {
        window->top = below(p.grid.rows);
        window->bottom = between(window->top + 1, p.grid.rows);
    }
    p.flags = zeros(p.grid.count, 1), p.cuts = zeros(p.grid.count, 1);
    const int density = between(0, 10), is_checkerboard = below(10) == 0;
    for (int row = window->top; row < window->bottom; row++)
        for (int column = 0; column < p.grid.columns; column++)
            p.flags[otd_cell_index(&p.grid, column, row)] =
                (uint8_t)(is_checkerboard ? (row + column) % 2 : below(10) < density);
    const int rarity = between(1, 12);
    for (int i = 0; i < p.grid.count && p.has_cuts; i++)
        p.cuts[i] = (uint8_t)(below(rarity) ? 0 : between(1, OTD_CUT_LEFT | OTD_CUT_ABOVE));
    return p;
}

/* The cuts that count: within rows, only as many as there is room for. */
static uint8_t *get_effective_cuts(const buffer *p) {
    uint8_t *cuts = zeros(p->grid.count, 1);
    for (int i = 1, remaining = otd_get_max_cuts(&p->grid); i < p->grid.count; i++) {
        const int is_cut = p->flags[i - 1] && p->flags[i] && (p->cuts[i] & OTD_CUT_LEFT);
        cuts[i] = (uint8_t)((p->cuts[i] & OTD_CUT_ABOVE) |
                            (is_cut && remaining-- > 0 ? OTD_CUT_LEFT : 0));
    }
    return cuts;
}

/* Numbers the components from 1, in the order of their first cells. Returns how many there are. */
static int flood_fill(const buffer *p, int *numbers, int *areas) {
    const int stride = p->grid.stride;
    uint8_t *cuts = get_effective_cuts(p);
    int *stack = zeros(p->grid.count, sizeof *stack), count = 0;
    for (int first = 0; first < p->grid.count; first++) {
        if (!p->flags[first] || numbers[first]) continue;
        numbers[stack[0] = first] = ++count;
        for (int size = 1; size; areas[count - 1]++) {
            const int i = stack[--size], neighbours[] = {i - 1, i + 1, i - stride, i + stride};
            for (int n = 0; n < COUNT(neighbours); n++) {
                const int next = neighbours[n];
                const int is_cut = cuts[max_int(i, next)] & (n < 2 ? OTD_CUT_LEFT : OTD_CUT_ABOVE);
                if (p->flags[next] && !numbers[next] && !is_cut)
                    numbers[stack[size++] = next] = count;
            }
        }
    }
    free(cuts), free(stack);
    return count;
}

static int check_grid(const buffer *p) {
    const int cells = p->grid.count, max_runs = otd_get_max_runs(&p->grid);
    int *numbers = zeros(cells, sizeof *numbers), *areas = zeros(cells, sizeof *areas);
    otd_components found = {.runs = zeros(max_runs, sizeof *found.runs),
                            .components = zeros(max_runs, sizeof *found.components)};
    memset(found.components, 0x55, (size_t)max_runs * sizeof *found.components);
    otd_find_components(&p->grid, p->flags, p->has_cuts ? p->cuts : NULL, &found);

    CHECK(found.count == flood_fill(p, numbers, areas));
    CHECK(found.run_count <= max_runs);
    FOR_EACH_COMPONENT (&found, region) {
        CHECK(region->area == areas[region - found.components]);
        for (int n = 0; n < TALLIES; n++) CHECK(region->tally[n] == 0);
        int area = 0;
        for (int n = region->first_run; n != OTD_NO_RUN; n = found.runs[n].next) {
            CHECK(found.runs[n].component == region - found.components);
            area += found.runs[n].end - found.runs[n].start;
        }
        CHECK(area == region->area);
    }
    FOR_EACH_CELL (&found, i, region) {
        CHECK(numbers[i] == region - found.components + 1);
        numbers[i] = 0;
    }
    for (int i = 0; i < cells; i++) CHECK(numbers[i] == 0);
    free(numbers), free(areas), free(found.runs), free(found.components);
    return found.count;
}

int main(void) {
    int components = 0;
    for (reseed(0); seed < TRIALS; reseed(seed + 1)) {
        const buffer p = create_random_grid();
        components += check_grid(&p);
        free(p.flags), free(p.cuts);
    }
    CHECK(components > TRIALS);
    printf("%d components agree with a flood fill\n", components);
    return 0;
}
