#include "tracking/blobs.h"

#include "tracking/skyline.h"

#define MIN_FIGURE_ASPECT 0.14f /* width over height; a narrower part is a limb */

void otd_clip_cell(const otd_foreground *foreground, otd_span columns, otd_blob_cell *cell) {
    const otd_pixel_masks *masks = foreground->masks;
    const uint16_t *words =
        masks->objects + (ptrdiff_t)(cell->y >> foreground->grid->shift) * masks->pitch;
    const int end = min_int(cell->pixels.right, columns.end);
    unsigned rows = 0;
    cell->area = 0;
    for (int x = max_int(cell->pixels.left, columns.start); x < end; x++) {
        if (!words[x]) continue;
        if (!rows) cell->pixels.left = x;
        cell->pixels.right = x + 1, rows |= words[x];
        for (unsigned bits = words[x]; bits; bits &= bits - 1) cell->area++;
    }
    if (!rows) return;
    cell->pixels.top = cell->y + lowest_bit(rows);
    cell->pixels.bottom = cell->y + highest_bit(rows) + 1;
}

/* Adjacent cells are disconnected if their pixels are more than half a cell apart, or if only one
 * of them is static. */
static void find_cuts(const otd_foreground *foreground, uint8_t *flags) {
    const otd_span span = otd_window_span(foreground->grid);
    const otd_cell_foreground_stats *stats = foreground->masks->stats;
    const int side = 1 << foreground->grid->shift, stride = foreground->grid->stride;
    FOR_FLAGGED (foreground->masks->occupied, span, i) {
        const int left = (stats[i - 1].right - stats[i].left < side / 2) |
                         ((flags[i - 1] ^ flags[i]) >= OTD_CELL_STATIC);
        const int above = (stats[i - stride].bottom - stats[i].top < side / 2) |
                          ((flags[i - stride] ^ flags[i]) >= OTD_CELL_STATIC);
        flags[i] |= (uint8_t)(left * OTD_CUT_LEFT | above * OTD_CUT_ABOVE);
    }
}

static void measure_region(const otd_foreground *foreground, const uint8_t *flags, otd_blob *blob) {
    otd_region_sums sums = {0};
    int score = 0;
    FOR_BLOB_CELLS (foreground, blob, cell) {
        otd_add_cell(&sums, &cell);
        score = max_int(score, foreground->scores[cell.index]);
    }
    const int first_cell = foreground->components->runs[blob->first_run].start;
    blob->region = otd_get_region(&sums);
    blob->is_static = flags[first_cell] & OTD_CELL_STATIC;
    blob->score = score;
}

/* A cell's weight is its area squared, since a partly covered one has some background colour. */
static void measure_appearance(const otd_foreground *foreground, otd_blob *blob) {
    otd_colour sums[COLOUR_BANDS + 1] = {0}, *total = sums + COLOUR_BANDS;
    float weights[COLOUR_BANDS + 1] = {0};
    int band = 0, y = -1;
    FOR_BLOB_CELLS (foreground, blob, cell) {
        const otd_colour colour = otd_get_cell_colour(foreground, cell.index);
        const float weight = (float)(cell.area * cell.area);
        if (cell.y != y)
            band = otd_get_band(&blob->region.box,
                                (float)((y = cell.y) + (1 << foreground->grid->shift) / 2));
        for (int c = 0; c < OTD_MAX_CHANNELS; c++)
            sums[band].channels[c] += weight * colour.channels[c];
        weights[band] += weight;
    }
    for (band = 0; band < COLOUR_BANDS; band++) {
        for (int c = 0; c < OTD_MAX_CHANNELS; c++) total->channels[c] += sums[band].channels[c];
        weights[COLOUR_BANDS] += weights[band];
    }
    for (band = 0; band < COLOUR_BANDS; band++) {
        const int source = weights[band] > 0 ? band : COLOUR_BANDS;
        for (int c = 0; c < OTD_MAX_CHANNELS; c++)
            blob->appearance.bands[band].channels[c] = sums[source].channels[c] / weights[source];
    }
}

/* As otd_find_figures. Only the upper half is searched for heads. */
static int find_figures(const otd_foreground *foreground, const otd_blob *blob, int *depths,
                        int *ends) {
    const otd_grid *grid = foreground->grid;
    const otd_pixel_masks *masks = foreground->masks;
    const otd_box *box = &blob->region.box;
    const int left = (int)box->low[0], width = (int)otd_get_side(box, 0);
    const int top = (int)box->low[1], height = (int)otd_get_side(box, 1), side = 1 << grid->shift;
    const int min_width = max_int((int)(MIN_FIGURE_ASPECT * (float)height) + 1, side);
    if (width < 2 * min_width || 2 * MIN_FIGURE_ASPECT * (float)height < (float)side) return 1;
    for (int x = left; x < left + width; x++) depths[x] = height / 2;
    FOR_BLOB_CELLS (foreground, blob, cell) {
        const uint16_t *words = masks->objects + (ptrdiff_t)(cell.y >> grid->shift) * masks->pitch;
        const int above = cell.index - grid->stride;
        if (cell.y > top + height / 2) break;
        if (masks->occupied[above] && masks->stats[above].area == side * side) continue;
        for (int x = cell.pixels.left; x < cell.pixels.right; x++)
            if (words[x]) depths[x] = min_int(depths[x], cell.y + lowest_bit(words[x]) - top);
    }
    return otd_find_figures(depths + left, width, height, min_width, ends);
}

/* Adds a blob for each of the component's figures, or one blob if it has more than `max_count`. */
static void add_component(const otd_foreground *foreground, const otd_component *component,
                          int max_count, otd_blob_list *list) {
    otd_blob blob = {.first_run = component->first_run, .columns = {0, foreground->grid->width}};
    int ends[MAX_FIGURES];
    measure_region(foreground, list->cell_flags, &blob);
    const int left = (int)blob.region.box.low[0];
    int count = find_figures(foreground, &blob, list->skyline, ends);
    if (count > max_count) count = 1;
    for (; blob.figure_index < count; blob.figure_index++) {
        if (count > 1) {
            const int n = blob.figure_index;
            blob.columns = (otd_span){left + (n ? ends[n - 1] : 0), left + ends[n]};
            measure_region(foreground, list->cell_flags, &blob);
        }
        if (blob.region.area == 0) continue;
        measure_appearance(foreground, &blob);
        list->blobs[list->count++] = blob;
    }
}

static int count_larger(const otd_components *components, int area) {
    int count = 0;
    FOR_EACH_COMPONENT (components, component) count += component->area > area;
    return count;
}

/* Converts the components' areas from cells to pixels, and returns the least one that is kept. */
static int find_min_area(const otd_foreground *foreground) {
    const otd_components *components = foreground->components;
    int low = 0, high = OTD_MAX_PIXELS;
    FOR_EACH_CELL (components, i, component)
        component->area += foreground->masks->stats[i].area - 1;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (count_larger(components, middle) > OTD_MAX_OBJECTS)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void otd_find_blobs(const otd_foreground *foreground, otd_blob_list *list) {
    const otd_components *components = foreground->components;
    find_cuts(foreground, list->cell_flags);
    otd_find_components(foreground->grid, foreground->masks->occupied, list->cell_flags,
                        foreground->components);
    list->count = 0, list->has_overflowed = components->count > OTD_MAX_OBJECTS;
    const int min_area = list->has_overflowed ? find_min_area(foreground) : 0;
    int tie_count = OTD_MAX_OBJECTS - count_larger(components, min_area);
    int remaining = components->count;
    FOR_EACH_COMPONENT (components, component) {
        const int max_count =
            list->has_overflowed ? 1 : OTD_MAX_OBJECTS - list->count - --remaining;
        if (component->area > min_area || (component->area == min_area && tie_count-- > 0))
            add_component(foreground, component, max_count, list);
    }
}
