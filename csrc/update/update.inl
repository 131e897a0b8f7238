/* What each cell learns from the frame. */
#include "update/update.h"

#define TTL_PER_AGE 0.25f     /* frames of occlusion that a candidate survives per frame of age */
#define TTL_BACKGROUND_STEP 4 /* frames of that lost in a frame that shows the background */
#define PREVIOUS_DECAY 0.25f  /* observations that a previous background loses per frame */

/* The time constants of the unconditional statistics are part of the features' encoding. */
#define LONG_TERM_RATE (1 / 128.0f)
#define SHORT_TERM_RATE 0.2f
#define EXPECTILE_RATE 0.02f
#define MEDIAN_STEP 0.4f       /* levels per frame */
#define UNSETTLED_AGE 60.0f    /* frames: foreground of this age counts as half unsettled */
#define MAX_SAMPLE_WEIGHT 0.5f /* of one measurement in an established running mean */

/* Counts how often something has come to rest in a cell without arriving. A slow object alters a
 * cell by small steps, so each step that `is_continued` cancels the count of the last. */
INLINE void update_recurrence(const otd_update_args *args, int i, v_float32 appears,
                              v_float32 is_continued) {
    float *recurrence = args->background->history.recurrence + i;
    const float is_in_view =
        args->background->state.lost == 0; /* a covered lens is no recurrence */
    /* What has recurred as foreground goes on counting, whatever its label. */
    const v_float32 has_recurred = is_above(r_load(recurrence), r_set(1.5f));
    const v_float32 may_recur = r_max(
        has_flag(args->labels->label + i, OTD_LABEL_FOREGROUND | OTD_LABEL_EXPIRED), has_recurred);
    const v_float32 count = r_sub(r_scale(r_mul(appears, may_recur), is_in_view), is_continued);
    /* An object that passes lowers it, and on a still background cancels a first count, or a busy
     * path would come to count as flicker. */
    const v_float32 decay = r_if_above(
        r_set(ARRIVAL_DISPLACEMENT), load_flags(args->holds->displacement_cells + i), r_set(1),
        r_set(1 - otd_scale_rate(args->features->context->settings, CANDIDATE_RATE)));
    const v_float32 is_dynamic =
        is_above(r_load(args->background->noise.variance.luma + i), r_set(square(BLANK_DEVIATION)));
    const v_float32 is_kept =
        r_max(r_max(has_recurred, is_dynamic), negate(load_flags(args->holds->has_moved + i)));
    r_store(recurrence,
            r_mul(is_kept, r_max(r_add(r_mul(decay, r_load(recurrence)), count), r_set(0))));
}

/* A labelled cell's candidate ages for as long as it keeps showing. The longer it has, the longer
 * something may pass in front of it. */
INLINE void update_candidate_vectors(int channels, const otd_update_args *args, otd_span span) {
    const ptrdiff_t plane = args->features->context->grid.count;
    const otd_candidates history = args->background->history;
    const uint8_t *label = args->labels->label, *flags = args->features->features->flags;
    const float *means = args->features->measured->moments.mean;
    const float *expected = args->features->features->expected;
    const v_float32 zero = r_set(0), one = r_set(1);
    const otd_settings *settings = args->features->context->settings;
    const float still_age = otd_scale_duration(settings, STILL_FRAMES),
                min_drift_rate = otd_scale_rate(settings, CANDIDATE_RATE);
    const float max_ttl = min_real(otd_scale_duration(settings, MAX_CANDIDATE_TTL), UINT8_MAX);

    FOR_VECTORS (span, i) {
        const v_float32 is_labelled = has_flag(label + i, UINT8_MAX);
        const v_float32 is_matched = r_mul(is_labelled, has_flag(flags + i, OTD_CELL_MATCHED));
        const v_float32 ttl = r_sub(load_flags(history.ttl_frames + i),
                                    r_if(is_labelled, one, r_set(TTL_BACKGROUND_STEP)));
        const v_float32 has_lapsed = r_mul(negate(is_matched), is_above(one, ttl));
        const v_float32 is_new = r_mul(has_lapsed, is_labelled);
        const v_float32 last_age = r_load(history.age + i);
        const v_float32 age = r_add(r_mul(negate(has_lapsed), last_age), is_labelled);
        const v_float32 drift_rate = r_max(r_div(one, r_max(age, one)), r_set(min_drift_rate));
        const v_float32 rate = r_if(r_load(history.candidate + i),
                                    r_max(is_new, r_mul(is_matched, drift_rate)), is_labelled);
        /* The squared difference and sum of the candidate and the frame, less the background. */
        v_float32 step = zero, extent = zero;
        FOR_CHANNELS (c) {
            const ptrdiff_t at = c * plane + i;
            const v_float32 ratio = r_div(r_load(means + at), r_max(r_load(expected + at), one));
            const v_float32 last = r_load(history.candidate + at);
            step = r_add(step, r_square(r_sub(ratio, last)));
            extent = r_add(extent, r_square(r_offset(r_add(ratio, last), -2)));
            r_store(history.candidate + at,
                    r_lerp(last, r_clamp(ratio, DENORMAL_GUARD, MAX_MEAN), rate));
        }
        r_store(history.age + i, r_min(age, r_set(MAX_STATE_VALUE)));
        const v_float32 renewed = r_min(r_offset(r_scale(age, TTL_PER_AGE), 1), r_set(max_ttl));
        store_flags(history.ttl_frames + i,
                    r_if(r_max(is_matched, is_new), renewed, r_max(ttl, zero)));

        const v_float32 is_stale =
            r_mul(r_mul(is_matched, has_flag(label + i, OTD_LABEL_STALE)),
                  is_above(r_set(MAX_PROTECTION / 2), load_flags(args->labels->protection + i)));
        store_flags(history.stale_frames + i,
                    r_mul(is_stale, r_min(r_offset(load_flags(history.stale_frames + i), 1),
                                          r_set(UINT8_MAX))));

        const v_float32 current = load_flags(args->holds->displacement_cells + i);
        const v_float32 displacement =
            r_if(current, current,
                 r_mul(negate(has_lapsed), load_flags(history.displacement_cells + i)));
        store_flags(history.displacement_cells + i, displacement);

        const v_float32 is_continued =
            r_mul(r_mul(is_new, negate(is_above(r_set(still_age), last_age))),
                  is_above(r_scale(extent, MAX_CONTINUED_STEP), step));
        const v_float32 becomes_still =
            r_mul(is_matched, is_above(one, r_square(r_offset(age, -still_age))));
        update_recurrence(args, i,
                          r_mul(becomes_still, is_above(r_set(ARRIVAL_DISPLACEMENT), displacement)),
                          is_continued);
    }
}

static void update_candidates(const otd_update_args *args, otd_span span) {
    FOR_GROUPS (span, group) {
        if (!(has_any_flag(args->labels->label, group) |
              has_any_flag(args->background->history.ttl_frames, group)))
            continue;
        WITH_CHANNELS(args->features->context->grid.channels, update_candidate_vectors, args, group)
    }
}

INLINE void move_toward(float *value, v_float32 target, v_float32 rate) {
    r_store(value, r_lerp(r_load(value), r_offset(target, DENORMAL_GUARD), rate));
}

/* `frames` is 0 in the cells that keep their statistics. */
INLINE void update_statistics(int channels, const otd_update_args *args, int i, float young_rate,
                              v_float32 frames, residual_vectors squares) {
    const otd_statistics *statistics = &args->background->statistics;
    const ptrdiff_t plane = args->features->context->grid.count;
    const v_float32 is_visible = is_above(r_load(args->features->measured->visible + i), r_set(0));
    const v_float32 texture_root = r_sqrt(squares.texture);
    const v_float32 max_weight = r_set(clamp(young_rate, MAX_SAMPLE_WEIGHT, 1));
    v_float32 residuals[OTD_MAX_CHANNELS];
    load_channel_residuals(channels, args->features, i, residuals);
    const v_float32 temporal =
        encode_log(compute_temporal_residual(channels, args->features, i, residuals, texture_root));

    const v_float32 slow = r_min(r_scale(frames, max_real(LONG_TERM_RATE, young_rate)), max_weight);
    move_toward(statistics->mean_log.luma + i, encode_log(squares.luma), slow);
    move_toward(statistics->mean_log.colour + i, encode_log(squares.colour), slow);
    move_toward(statistics->mean_log.texture + i, encode_log(squares.texture), slow);
    move_toward(statistics->mean_log_temporal + i, temporal, slow);
    move_toward(statistics->recent_log_temporal + i, temporal,
                r_min(r_scale(frames, max_real(SHORT_TERM_RATE, young_rate)), max_weight));

    /* It falls at its full rate, and rises at a fraction of that, by two octaves at most. */
    const v_float32 low = r_load(statistics->low_log_total + i);
    const v_float32 error =
        r_sub(encode_log(r_add(r_add(squares.luma, squares.colour), squares.texture)), low);
    const v_float32 rise = r_scale(r_min(error, r_set(16)), clamp(young_rate, 0.2f, 1));
    move_toward(statistics->low_log_total + i, r_add(low, r_if(error, rise, error)),
                r_min(r_scale(frames, max_real(EXPECTILE_RATE, young_rate)), max_weight));

    const v_float32 max_step = r_scale(frames, max_real(MEDIAN_STEP, 40 * young_rate));
    FOR_CHANNELS (c) {
        float *median = statistics->median_residual + c * plane + i;
        const v_float32 step =
            r_scale(r_sub(r_offset(residuals[c], DENORMAL_GUARD), r_load(median)), 0.5f);
        r_store(median,
                r_add(r_load(median), r_max(r_min(step, max_step), r_sub(r_set(0), max_step))));
        r_store(statistics->last_residual + c * plane + i, r_mul(is_visible, residuals[c]));
    }
    r_store(statistics->last_texture_residual + i, texture_root);
}

/* A residual is clipped, so that an object that was missed adds little. */
INLINE void update_variance(float *variance, v_float32 residual, v_float32 total, v_float32 rate) {
    move_toward(variance, r_min(residual, r_scale(total, NOISE_CLIP)), rate);
}

INLINE void update_cell_vectors(int channels, const otd_update_args *args,
                                const otd_update_rates *rates, float frames, otd_span span) {
    const otd_background_model *background = args->background;
    const otd_candidates *history = &background->history;
    const otd_features *features = args->features->features;
    const otd_noise noise = background->noise;
    const otd_learning_schedule *schedule = &args->features->context->schedule;
    const float young_rate = 1 / min_real((float)background->state.frames, 2 * rates->max_count);
    const otd_settings *settings = args->features->context->settings;
    const float still_age = otd_scale_duration(settings, STILL_FRAMES);
    const float time_step =
        otd_scale_rate(settings, 1); /* of a frame, in frames at the default rate */
    const float recurrence_decay = max_real(1 - frames * schedule->rate, 0);
    const float unsettled_rate = min_real(frames * rates->rate / 2, MAX_SAMPLE_WEIGHT);
    const v_float32 zero = r_set(0);
    FOR_VECTORS (span, i) {
        const v_float32 visible = r_load(args->features->measured->visible + i);
        const v_float32 is_foreground = load_flags(args->labels->is_foreground + i);
        const v_float32 age =
            r_mul(has_flag(features->flags + i, OTD_CELL_MATCHED), r_load(history->age + i));
        /* A noisy cell matches its candidate easily, so it must do so for longer. */
        const v_float32 is_still =
            is_above(age, r_offset(r_sqrt(r_load(noise.variance.luma + i)), still_age - 1));
        const residual_vectors squares = {r_square(r_load(features->residual.luma + i)),
                                          r_load(features->residual.colour + i),
                                          r_load(features->residual.texture + i)};
        update_statistics(
            channels, args, i, young_rate / time_step,
            r_mul(r_scale(visible, frames * time_step), negate(r_mul(is_foreground, is_still))),
            squares);

        /* No error sustains itself: foreground that never settles is learnt in the end. */
        float *unsettled = background->statistics.unsettled_fraction + i;
        move_toward(unsettled,
                    r_div(is_foreground, r_offset(r_scale(age, time_step / UNSETTLED_AGE), 1)),
                    r_scale(visible, unsettled_rate));
        const v_float32 forced = r_scale(r_offset(r_load(unsettled), -UNSETTLED_THRESHOLD),
                                         1 / (1 - UNSETTLED_THRESHOLD));
        const v_float32 allowed =
            negate(r_scale(load_flags(args->labels->protection + i), 1.0f / MAX_PROTECTION));
        const v_float32 weight = r_mul(visible, r_clamp(r_max(allowed, forced), 0, 1));
        r_store(args->buffers->weight + i, weight);

        /* A ghost or a light that holds still is no noise. */
        const v_float32 count = r_load(noise.observation_count + i),
                        observed = r_scale(weight, frames);
        const v_float32 is_noise =
            negate(r_mul(has_flag(args->labels->label + i, OTD_LABEL_STALE), is_above(age, zero)));
        const v_float32 noise_rate =
            r_max(r_div(r_set(1), r_offset(r_min(count, r_set(rates->max_count)), 2)),
                  r_set(rates->rate));
        const v_float32 rate =
            r_min(r_mul(r_mul(observed, is_noise), noise_rate), r_set(MAX_SAMPLE_WEIGHT));
        const residual_vectors total = compute_total_noise(&noise.variance, features, i);
        update_variance(noise.variance.luma + i, squares.luma, total.luma, rate);
        update_variance(noise.variance.colour + i, squares.colour, total.colour, rate);
        update_variance(noise.variance.texture + i, squares.texture, total.texture, rate);

        const v_float32 is_uninitialized =
            load_flags(args->features->measured->is_uninitialized + i);
        store_flags(args->buffers->absorbed + i, is_uninitialized);
        r_store(noise.observation_count + i, r_add(r_add(count, observed), is_uninitialized));
        r_store(history->recurrence + i,
                r_max(r_offset(r_scale(r_load(history->recurrence + i), recurrence_decay),
                               -DENORMAL_GUARD),
                      zero));
        r_store(history->previous_observation_count + i,
                r_max(r_offset(r_load(history->previous_observation_count + i),
                               -PREVIOUS_DECAY * frames * time_step),
                      zero));
    }
}

static void update_cells(const otd_update_args *args, const otd_update_rates *rates, float frames,
                         otd_span span) {
    WITH_CHANNELS(args->features->context->grid.channels, update_cell_vectors, args, rates, frames,
                  span)
}

/* Cells learn faster under another illumination than the reference's, in which detail may be
 * clipped or lost. Absorbed cells take the frame's pixels. */
static void compute_blend_rates(const otd_update_args *args, const otd_update_rates *rates,
                                float frames, otd_span span, int32_t *blend_rates) {
    const otd_grid *grid = &args->features->context->grid;
    const otd_background_model *background = args->background;
    FOR_VECTORS (span, i) {
        v_float32 learnt = r_set(0);
        for (ptrdiff_t c = 0; c < grid->channels; c++)
            learnt =
                r_add(learnt, r_load(background->reference.moments.mean + c * grid->count + i));
        const v_float32 expected =
            r_scale(r_load(args->features->features->brightness + i), (float)grid->channels);
        const v_float32 difference =
            r_div(r_max(r_sub(expected, learnt), r_sub(learnt, expected)), r_add(expected, learnt));
        const v_float32 count =
            r_min(r_load(background->noise.observation_count + i), r_set(rates->max_count));
        const v_float32 rate =
            r_add(r_max(r_div(r_set(1), r_max(count, r_set(2))), r_set(rates->rate)),
                  r_scale(difference, REFERENCE_ILLUMINATION_RATE));
        const v_float32 step =
            r_clamp(r_mul(r_scale(r_load(args->buffers->weight + i), frames), rate), 0,
                    max_real(rates->rate, MAX_SAMPLE_WEIGHT));
        w_store(blend_rates + (i - span.start),
                w_from_float32(
                    r_scale(r_max(step, load_flags(args->buffers->absorbed + i)), INT16_MAX)));
    }
}

/* Under an object, y - e is the expected background. */
static void compute_basis_residual(const otd_update_args *args, int channel, otd_span span,
                                   float *residual) {
    const otd_grid *grid = &args->features->context->grid;
    const otd_basis *basis = &args->background->basis;
    const float *expected = args->features->features->expected + (ptrdiff_t)channel * grid->count;
    const float *means = args->features->measured->moments.mean + (ptrdiff_t)channel * grid->count;
    FOR_VECTORS (span, i) {
        const v_float32 target =
            r_lerp(r_load(expected + i), r_load(means + i), r_load(args->buffers->weight + i));
        r_store(residual + (i - span.start),
                r_if(r_load(args->background->noise.observation_count + i),
                     r_sub(target, compute_low_rank(grid, basis, basis->coefficients, channel, i)),
                     r_set(0)));
    }
}

static void blend(const otd_pixel_buffer *frame, const otd_pixel_buffer *pixels,
                  const otd_pixel_buffer *fraction, int shift, int count, const int32_t *rates) {
    for (int p = 0; p < otd_plane_count(frame->format); p++) {
        const otd_plane seen = frame->plane[p], whole = pixels->plane[p], part = fraction->plane[p];
        const int side = 1 << (shift - (p > 0)), bytes = count * side * seen.step;
        int16_t rate[BLOCK_PITCH];
        replicate_cells(rates, count, side * seen.step, rate);
        for (int y = 0; y < side; y++)
            for (int x = 0; x < bytes; x += LANES) {
                const v_int16 half = v_set(1 << (FRACTION_BITS - 1));
                uint8_t *high = whole.data + y * whole.stride + x,
                        *low = part.data + y * part.stride + x;
                PREFETCH(seen.data, (y + 1) * seen.stride + x);
                PREFETCH(high, whole.stride), PREFETCH(low, part.stride);
                /* Both are Q7 plus a half, so that the shift rounds. */
                const v_int16 old =
                    v_add(v_shift_left(v_load_bytes(high), FRACTION_BITS), v_load_bytes(low));
                const v_int16 target = v_add(
                    v_shift_left(v_load_bytes(seen.data + y * seen.stride + x), FRACTION_BITS),
                    half);
                const v_int16 blended = v_add(old, v_scale(v_sub(target, old), v_load(rate + x)));
                v_store_bytes(high, v_shift_right(blended, FRACTION_BITS));
                v_store_bytes(low, v_and(blended, v_set((1 << FRACTION_BITS) - 1)));
            }
    }
}

static const otd_update_kernels update_kernels = {
    update_candidates, update_cells, compute_blend_rates, blend, compute_basis_residual};
