#include "tracking/partition.h"

#include <math.h>

/* Costs per axis, relative to that of an opposite colour. */
#define CENTRE_WEIGHT 0.5f  /* at the edge of the box */
#define OUTSIDE_WEIGHT 2.0f /* per half side beyond it */

#define MAX_SHARING_TRACKS 16 /* bounds the work per cell; further tracks get no cells */

typedef struct {
    int index;
    const otd_track *track;
    otd_box box;
    float inverse_radius[2];
    otd_region_sums sums;
} claim;

/* The distance from the box's centre, which rises steeply outside the box, plus the difference of
 * the colours as far as the cell is covered. */
static float get_cost(const claim *c, const float position[2], const otd_colour *colour,
                      float coverage, int channel_count) {
    const otd_colour *expected = &c->track->appearance.bands[otd_get_band(&c->box, position[1])];
    float cost = coverage * otd_compare_colours(colour, expected, channel_count);
    FOR_AXES (axis) {
        const float distance =
            fabsf(position[axis] - otd_get_centre(&c->box, axis)) * c->inverse_radius[axis];
        cost += CENTRE_WEIGHT * square(min_real(distance, 1)) +
                OUTSIDE_WEIGHT * max_real(distance - 1, 0);
    }
    return cost;
}

/* An edge is occluded if it adjoins the cells of another track. */
static void find_occluded_edges(const otd_box *other, float margin, otd_observation *observation) {
    const otd_box *box = &observation->region.box, common = otd_intersect_boxes(box, other);
    FOR_AXES (axis) {
        if (otd_get_side(&common, axis) < -margin ||
            2 * otd_get_side(&common, !axis) < otd_get_side(box, !axis))
            continue;
        observation->is_occluded[axis][0] |= other->low[axis] < box->low[axis];
        observation->is_occluded[axis][1] |= other->high[axis] > box->high[axis];
    }
}

void otd_partition_blob(const otd_foreground *foreground, const otd_blob *blob, int first_track,
                        const int16_t *next_track, const otd_track *tracks, int16_t *owners,
                        otd_observation *observations) {
    const otd_grid *grid = foreground->grid;
    const float side = (float)(1 << grid->shift);
    claim claims[MAX_SHARING_TRACKS], *end = claims;
    for (int t = first_track; t != OTD_UNASSIGNED; t = next_track[t]) {
        observations[t].is_merged = 1;
        if (end == claims + MAX_SHARING_TRACKS) continue;
        *end = (claim){.index = t, .track = tracks + t, .box = otd_get_track_box(tracks + t)};
        FOR_AXES (axis) end->inverse_radius[axis] = 2 / tracks[t].filters[axis].size;
        end++;
    }
    FOR_BLOB_CELLS (foreground, blob, cell) {
        const otd_colour colour = otd_get_cell_colour(foreground, cell.index);
        const float position[2] = {(float)(cell.pixels.left + cell.pixels.right) / 2,
                                   (float)(cell.pixels.top + cell.pixels.bottom) / 2};
        const float coverage = (float)cell.area / square(side);
        claim *best = claims;
        float min_cost = INFINITY;
        for (claim *c = claims; c < end; c++) {
            const float cost = get_cost(c, position, &colour, coverage, grid->channels);
            if (cost < min_cost) min_cost = cost, best = c;
        }
        otd_add_cell(&best->sums, &cell);
        owners[cell.index] = (int16_t)best->index;
    }
    for (const claim *c = claims; c < end; c++) {
        otd_observation *observation = observations + c->index;
        observation->region = otd_get_region(&c->sums);
        observation->static_area = blob->is_static ? observation->region.area : 0;
    }
    for (const claim *c = claims; c < end; c++)
        for (const claim *other = claims; other < end; other++)
            if (other != c && other->sums.area)
                find_occluded_edges(&observations[other->index].region.box, side,
                                    observations + c->index);
}
