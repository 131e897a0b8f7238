/* A candidate that has stayed long enough replaces the background at once. */
#include <math.h>

#include "parameters.h"
#include "update/update.h"

#define HALF_LIFE 0.7f /* times 1 / rate: when a running mean is half way */

/* Remembers the background that is being replaced, unless a better established one is remembered.
 */
static void save_previous_background(const otd_update_args *args, int i, int has_returned) {
    const otd_grid *grid = &args->features->context->grid;
    const otd_background_model *background = args->background;
    const otd_candidates *history = &background->history;
    const float count = background->noise.observation_count[i];
    const int replaces = has_returned || count >= history->previous_observation_count[i];
    for (ptrdiff_t at = i; at < (ptrdiff_t)grid->channels * grid->count; at += grid->count) {
        const float ratio = args->features->features->expected[at] /
                            max_real(args->features->measured->moments.mean[at], MEAN_OFFSET);
        history->previous_background[at] =
            min_real(ratio * (replaces ? 1 : history->previous_background[at]), MAX_MEAN);
    }
    if (!replaces) return;
    const float luma =
        otd_compute_luma(grid->channels, background->reference.moments.mean, grid->count, i);
    history->previous_texture[i] = min_real(
        sqrtf(background->reference.moments.variance[i]) / max_real(luma, MEAN_OFFSET), MAX_MEAN);
    history->previous_observation_count[i] =
        min_real(count, args->features->context->schedule.hold);
}

static void absorb_cell(const otd_update_args *args, int i, int has_returned) {
    const otd_context *context = args->features->context;
    const otd_candidates *history = &args->background->history;
    const otd_statistics *statistics = &args->background->statistics;
    /* A background that keeps changing must not pass for a new one, which is replaced sooner. */
    const float kept_count =
        min_real(args->background->noise.observation_count[i], MAX_STALE_FRAMES * 2);
    const float count = max_real(
        has_returned ? history->previous_observation_count[i] : history->age[i], kept_count);
    if (context->schedule.is_automatic && context->schedule.hold > 1)
        save_previous_background(args, i, has_returned);
    args->background->noise.observation_count[i] = max_real(count, 1);
    for (ptrdiff_t c = 0, at = i; c < context->grid.channels; c++, at += context->grid.count)
        statistics->median_residual[at] = statistics->last_residual[at] = 0;
    statistics->last_texture_residual[i] = history->age[i] = 0;
    history->recurrence[i] += (float)has_returned; /* as under a lamp that blinks */
    history->label[i] = history->score[i] = history->ttl_frames[i] = 0;
    history->displacement_cells[i] = history->stale_frames[i] = 0;
    args->buffers->absorbed[i] = 1;
}

void otd_absorb_candidates(const otd_update_args *args) {
    const otd_learning_schedule *schedule = &args->features->context->schedule;
    const otd_candidates *history = &args->background->history;
    const otd_settings *settings = args->features->context->settings;
    const otd_span span = otd_window_span(&args->features->context->grid);
    const uint8_t *label = args->labels->label, *flags = args->features->features->flags;
    /* At a given rate a stopped object leaves the mask well before it enters the background, as in
     * MOG2. */
    const float absorption_age =
        max_real(schedule->hold, schedule->is_automatic ? 0 : HALF_LIFE / schedule->rate);
    const float expired_age =
        schedule->has_explicit_hold
            ? absorption_age
            : min_real(otd_scale_duration(settings, STILL_FRAMES), absorption_age);
    const float max_stale_frames =
        min_real(otd_scale_duration(settings, MAX_STALE_FRAMES), UINT8_MAX);
    FOR_FLAGGED (label, span, i) {
        if ((label[i] == OTD_LABEL_FOREGROUND) & (history->age[i] < absorption_age) &
            (absorption_age > 1))
            continue;
        const int is_stale =
            label[i] == OTD_LABEL_STALE && args->labels->protection[i] < MAX_PROTECTION / 2;
        const int has_returned = is_stale && flags[i] & OTD_CELL_RETURNED;
        /* A background that has hardly been observed is replaced sooner. */
        const float stale_limit =
            min_real(1 + args->background->noise.observation_count[i] / 4, max_stale_frames);
        const float age_limit = label[i] == OTD_LABEL_EXPIRED ? expired_age : absorption_age;
        if (absorption_age <= 1 || has_returned ||
            (history->stale_frames[i] >= stale_limit && !args->background->state.lost) ||
            (flags[i] & OTD_CELL_MATCHED && history->age[i] >= age_limit))
            absorb_cell(args, i, has_returned);
    }
}
