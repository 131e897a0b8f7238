/* An object that arrived by moving gets the full hold. One that appeared in place, as a screen or a
 * smear does, gets a short one, which shrinks each time that this recurs, as under a clock. */
#include "temporal/holds.h"

#include <math.h>

#include "parameters.h"

/* A region's tallies. */
enum {
    DISPLACED_COUNT,
    MAX_REGION_DISPLACEMENT,
    RECURRENCE,
    CONTINUED_COUNT,
    YOUNG_COUNT,
    MAX_AGE,
    RETURNED_COUNT
};

static void tally_regions(const otd_hold_args *args, float in_place_hold) {
    const otd_candidates history = args->background->history;
    FOR_EACH_RUN (args->components, run, region) {
        float recurrence = 0, max_age = region->tally[MAX_AGE];
        int displaced = 0, continued = 0, young = 0, returned = 0;
        int max_displacement = (int)region->tally[MAX_REGION_DISPLACEMENT];
        for (int i = run->start; i < run->end; i++) {
            recurrence += history.recurrence[i];
            displaced += history.displacement_cells[i] >= (int)ARRIVAL_DISPLACEMENT;
            continued += history.label[i] != OTD_LABEL_BACKGROUND;
            young += history.age[i] < in_place_hold * 3 / 4;
            returned += (args->flags[i] & OTD_CELL_RETURNED) != 0;
            max_displacement = max_int(max_displacement, history.displacement_cells[i]);
            max_age = max_real(max_age, history.age[i]);
        }
        region->tally[RECURRENCE] += recurrence;
        region->tally[DISPLACED_COUNT] += (float)displaced;
        region->tally[CONTINUED_COUNT] += (float)continued;
        region->tally[YOUNG_COUNT] += (float)young;
        region->tally[MAX_REGION_DISPLACEMENT] = (float)max_displacement;
        region->tally[MAX_AGE] = max_age;
        region->tally[RETURNED_COUNT] += (float)returned;
    }
}

/* The cell's own displacement, or the least of its neighbours' plus `step`, or 0. */
static int propagate_displacement(const otd_grid *grid, const uint8_t *displacements, int i,
                                  int step) {
    if (displacements[i]) return displacements[i];
    uint8_t least = UINT8_MAX; /* less 1, so that 0 wraps to the largest value */
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            least = (uint8_t)min_int(least, (uint8_t)(displacements[i + y * grid->stride + x] - 1));
    return least == UINT8_MAX ? 0 : least + 1 + step;
}

static float get_hold(const otd_learning_schedule *schedule, float in_place_hold, float recurrence,
                      int has_arrived) {
    if (has_arrived || schedule->has_explicit_hold) return schedule->hold;
    /* The latest recurrence is this object. */
    return min_real(schedule->hold, in_place_hold) / square(max_real(floorf(recurrence + 0.5f), 1));
}

void otd_apply_holds(const otd_hold_args *args) {
    const otd_grid *grid = &args->context->grid;
    const otd_learning_schedule *schedule = &args->context->schedule;
    const otd_candidates history = args->background->history;
    const otd_view_state *state = &args->background->state;
    const otd_cell_labels *labels = args->labels;
    otd_holds *holds = args->holds;
    const float in_place_hold = otd_scale_duration(args->context->settings, IN_PLACE_HOLD_FRAMES);
    const float still_age = otd_scale_duration(args->context->settings, STILL_FRAMES);
    const int is_time_lapse =
        state->jump_frames > TIME_LAPSE_FRACTION * (state->occupied_frames + in_place_hold);
    const int have_all_arrived =
        is_time_lapse || (state->seeded && (float)state->frames < schedule->hold);
    otd_find_components(grid, labels->is_foreground, NULL, args->components);
    tally_regions(args, in_place_hold);

    holds->foreground_count = holds->moving_count = holds->jump_count = 0;
    FOR_EACH_RUN (args->components, run, region) {
        const float area = (float)region->area, *tally = region->tally;
        const float recurrence = tally[RECURRENCE] / area, min_count = ARRIVAL_FRACTION * area;
        const int is_recurrent = 2 * recurrence > 1, is_large = area >= MIN_ARRIVAL_AREA;
        const int has_moved = tally[DISPLACED_COUNT] >= min_count;
        /* An object that approaches the camera, or sways, changes its outline without moving. */
        const int is_deforming = !has_moved && recurrence < 2 && tally[YOUNG_COUNT] >= min_count &&
                                 tally[MAX_AGE] >= in_place_hold - 1;
        const int arrives_now =
            have_all_arrived || is_deforming || (state->resumed && !is_recurrent);
        const int has_arrived = has_moved || arrives_now;
        const float first_hold = get_hold(schedule, in_place_hold, 1, has_arrived);
        const float recurrent_hold = get_hold(schedule, in_place_hold, recurrence, has_arrived);
        /* An absorption is undone when the background that it replaced shows again. An object that
         * passes may look the same. */
        const int has_returned = 2 * tally[RETURNED_COUNT] > area && schedule->is_automatic;
        int moving_count = 0;
        for (int i = run->start; i < run->end; i++) {
            const int is_cell_recurrent = 2 * history.recurrence[i] >= 1;
            const int step = !is_cell_recurrent; /* flicker adds no displacement */
            const float hold = is_cell_recurrent ? recurrent_hold : first_hold;
            const int expires_at_once = hold < 1 && !schedule->has_explicit_hold;
            int displacement =
                arrives_now ? MAX_DISPLACEMENT
                            : propagate_displacement(grid, history.displacement_cells, i, step);
            /* A fast object skips cells. */
            if (!displacement)
                displacement = max_int((int)tally[MAX_REGION_DISPLACEMENT] + step, 1);
            holds->displacement_cells[i] = is_large && (float)displacement >= ARRIVAL_DISPLACEMENT
                                               ? DISPLACEMENT_ARRIVED
                                               : (uint8_t)min_int(displacement, MAX_DISPLACEMENT);
            holds->has_moved[i] = (uint8_t)has_moved;
            const float age = args->flags[i] & OTD_CELL_MATCHED ? history.age[i] : -1;
            moving_count += age < still_age;
            if (has_returned && args->flags[i] & OTD_CELL_RETURNED &&
                (!has_moved || age >= still_age))
                labels->label[i] = OTD_LABEL_STALE, labels->protection[i] = 0;
            else if (expires_at_once || age >= hold)
                labels->label[i] = OTD_LABEL_EXPIRED;
        }
        holds->foreground_count += run->end - run->start;
        holds->moving_count += moving_count;
        if (is_large && !is_recurrent && tally[CONTINUED_COUNT] < min_count)
            holds->jump_count += moving_count;
    }
}

void otd_count_jumps(const otd_holds *holds, float rate, otd_view_state *state) {
    const float jump_fraction = (float)holds->jump_count / (float)max_int(holds->moving_count, 1);
    state->jump_frames = (1 - rate) * state->jump_frames + jump_fraction + DENORMAL_GUARD;
    state->occupied_frames =
        (1 - rate) * state->occupied_frames + (float)(holds->moving_count > 0) + DENORMAL_GUARD;
}
