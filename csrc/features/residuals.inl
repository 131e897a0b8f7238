/* How far each cell is from its background, its candidate and its previous background. */
#include "features/encoding.h"
#include "features/features.h"

/* L r, for one channel of a vector of cells. */
INLINE v_float32 compute_low_rank(const otd_grid *grid, const otd_basis *basis,
                                  const float *coefficients, int channel, int i) {
    const ptrdiff_t column = (ptrdiff_t)grid->channels * grid->count;
    const float *entries = basis->columns + (ptrdiff_t)channel * grid->count + i;
    v_float32 level = r_scale(r_load(entries), coefficients[0]);
    UNROLLED
    for (int n = 1; n < basis->rank; n++)
        level = r_add(level, r_scale(r_load(entries + n * column), coefficients[n]));
    return level;
}

/* The vector form of otd_apply_tone_curve. */
INLINE v_float32 apply_tone_curve(otd_tone_curve tone, v_float32 level) {
    const v_float32 slope = r_offset(r_scale(level, tone.curvature), tone.gain);
    return r_clamp(r_offset(r_mul(level, slope), tone.offset), MEAN_OFFSET, MAX_MEAN);
}

/* The vector form of otd_encode_log. */
INLINE v_float32 encode_log(v_float32 value) {
    const v_int32 bits = w_from_bits(r_offset(value, LOG_OFFSET));
    return r_scale(r_from_int32(w_add(bits, w_set(-LOG_OFFSET_BITS))), LOG_STEPS_PER_BIT);
}

/* var(frame - gain reference) within the cell. */
INLINE v_float32 compute_texture_residual(const otd_frame_moments *frame,
                                          const otd_moments *reference, int i, v_float32 gain) {
    const v_float32 covariance = r_load(frame->covariance + i);
    const v_float32 change =
        r_sub(r_mul(gain, r_load(reference->variance + i)), r_add(covariance, covariance));
    return r_max(r_add(r_load(frame->moments.variance + i), r_mul(gain, change)), r_set(0));
}

INLINE void compute_cell_residuals(int channels, int rank, const otd_feature_args *args,
                                   otd_span span) {
    const otd_grid *grid = &args->context->grid;
    const otd_frame_moments frame = *args->measured;
    const otd_moments reference = args->background->reference.moments;
    const otd_basis basis = {.rank = rank, .columns = args->background->basis.columns};
    const otd_features *out = args->features;
    const otd_illumination_fit *fit = &args->illumination->fit;
    const ptrdiff_t plane = grid->count;
    const v_float32 zero = r_set(0);
    FOR_VECTORS (span, i) {
        v_float32 current[OTD_MAX_CHANNELS], expected[OTD_MAX_CHANNELS], learnt[OTD_MAX_CHANNELS];
        FOR_CHANNELS (c) {
            current[c] = r_load(frame.moments.mean + c * plane + i);
            learnt[c] = r_load(reference.mean + c * plane + i);
            expected[c] = apply_tone_curve(fit->tone[c],
                                           compute_low_rank(grid, &basis, fit->coefficients, c, i));
            r_store(out->expected + c * plane + i, expected[c]);
        }
        const v_float32 luma = compute_luma(channels, current);
        const v_float32 brightness = compute_luma(channels, expected);
        const v_float32 learnt_luma = r_max(compute_luma(channels, learnt), r_set(MEAN_OFFSET));
        const v_float32 ratio = r_div(luma, brightness), visible = r_load(frame.visible + i);
        v_float32 colour = zero;
        for (int c = 0; c < channels && channels > 1; c++)
            colour = r_add(colour, r_square(r_sub(current[c], r_mul(ratio, expected[c]))));
        const v_float32 texture =
            compute_texture_residual(&frame, &reference, i, r_div(brightness, learnt_luma));

        /* Hidden pixels have the reference's values, without the change of illumination. */
        const v_float32 uncertainty = r_sub(r_set(1 + ILLUMINATION_UNCERTAINTY), visible);
        r_store(out->illumination_variance + i,
                r_mul(r_square(r_sub(brightness, learnt_luma)), uncertainty));
        r_store(out->brightness + i, brightness);
        r_store(out->residual.luma + i, r_if(visible, r_sub(luma, brightness), zero));
        r_store(out->residual.colour + i,
                r_if(visible, r_scale(colour, 1 / (float)channels), zero));
        r_store(out->residual.texture + i, r_if(visible, texture, zero));
    }
}

static void compute_residuals(const otd_feature_args *args, otd_span span) {
    const int rank = args->background->basis.rank;
    if (rank == DEFAULT_RANK) {
        WITH_CHANNELS(args->context->grid.channels, compute_cell_residuals, DEFAULT_RANK, args,
                      span)
    } else {
        WITH_CHANNELS(args->context->grid.channels, compute_cell_residuals, rank, args, span)
    }
}

typedef struct {
    v_float32 luma, colour, texture;
} residual_vectors;

/* The learnt noise variances, plus what this frame adds. */
INLINE residual_vectors compute_total_noise(const otd_residuals *learnt,
                                            const otd_features *features, int i) {
    const otd_frame_noise *frame = &features->frame_noise;
    const v_float32 uncertainty = r_offset(r_load(features->illumination_variance + i), 1e-3f);
    return (residual_vectors){
        r_add(r_offset(r_load(learnt->luma + i), frame->added_luma), uncertainty),
        r_add(r_offset(r_load(learnt->colour + i), frame->added_colour), uncertainty),
        r_add(r_offset(r_load(learnt->texture + i), frame->added_texture), uncertainty)};
}

/* The mean square by which the cell means differ from `ratios` times the expected ones. */
INLINE v_float32 compute_colour_distance(int channels, const otd_feature_args *args,
                                         const float *ratios, int i) {
    v_float32 total = r_set(0);
    FOR_CHANNELS (c) {
        const ptrdiff_t at = (ptrdiff_t)c * args->context->grid.count + i;
        const v_float32 colour = r_mul(r_load(ratios + at), r_load(args->features->expected + at));
        total = r_add(total, r_square(r_sub(r_load(args->measured->moments.mean + at), colour)));
    }
    return r_scale(total, 1 / (float)channels);
}

/* The squared distance from the previous background; MAX_STATE_VALUE if there is none. */
INLINE v_float32 compute_previous_distance(int channels, const otd_feature_args *args, int i) {
    const otd_candidates *history = &args->background->history;
    const v_float32 count = r_load(history->previous_observation_count + i);
    if (!r_any_above(count, r_set(0))) return r_set(MAX_STATE_VALUE);
    const v_float32 luma =
        r_add(r_load(args->features->brightness + i), r_load(args->features->residual.luma + i));
    const v_float32 texture = r_sub(r_sqrt(r_load(args->measured->moments.variance + i)),
                                    r_mul(r_load(history->previous_texture + i), luma));
    const v_float32 distance =
        r_add(compute_colour_distance(channels, args, history->previous_background, i),
              r_scale(r_square(texture), 0.5f));
    return r_if(count, distance, r_set(MAX_STATE_VALUE));
}

INLINE v_float32 flag_if_above(v_float32 a, v_float32 b, otd_cell_flag flag) {
    return r_if_above(a, b, r_set((float)flag), r_set(0));
}

INLINE void compute_cell_flags(int channels, const otd_feature_args *args, otd_span span) {
    const otd_settings *settings = args->context->settings;
    const otd_candidates *history = &args->background->history;
    const otd_features *out = args->features;
    const float threshold = DEFAULT_VAR_THRESHOLD / otd_get_sensitivity(settings);
    const float ceiling = threshold * square(clamp(settings->var_max, 0.01f, 1000));
    const float unusual = GATE_CELL_THRESHOLD * threshold;
    const v_float32 zero = r_set(0);
    FOR_VECTORS (span, i) {
        const residual_vectors noise =
            compute_total_noise(&args->background->noise.variance, out, i);
        const v_float32 change = r_load(out->residual.luma + i), luma = r_square(change);
        const v_float32 colour = r_load(out->residual.colour + i),
                        texture = r_load(out->residual.texture + i);
        const v_float32 evidence =
            r_add(r_add(r_div(luma, noise.luma), r_div(colour, noise.colour)),
                  r_div(texture, noise.texture));
        const v_float32 darkest =
            r_scale(r_load(out->brightness + i), settings->shadow_threshold - 1);
        /* Noise above varMax is foreground that never holds still. */
        const v_float32 tolerance =
            r_if_above(noise.texture, r_set(ceiling), zero,
                       r_scale(r_add(noise.luma, noise.colour), MATCH_THRESHOLD));
        v_float32 flags =
            flag_if_above(evidence, r_set(CHANGE_THRESHOLD * threshold), OTD_CELL_CHANGED);
        flags = r_add(
            flags, flag_if_above(r_max(evidence, r_scale(r_max(luma, texture), unusual / ceiling)),
                                 r_set(unusual), OTD_CELL_UNUSUAL));
        flags = r_add(flags, flag_if_above(darkest, change, OTD_CELL_TOO_DARK));
        flags = r_add(flags,
                      flag_if_above(r_max(luma, texture), r_set(ceiling), OTD_CELL_ABOVE_VAR_MAX));
        flags = r_add(flags, flag_if_above(tolerance, compute_previous_distance(channels, args, i),
                                           OTD_CELL_RETURNED));
        const v_float32 age = r_load(history->age + i);
        if (r_any_above(age, zero)) {
            const v_float32 distance =
                r_if(r_load(history->candidate + i),
                     compute_colour_distance(channels, args, history->candidate, i), zero);
            flags =
                r_add(flags, r_if(age, flag_if_above(tolerance, distance, OTD_CELL_MATCHED), zero));
        }
        store_flags(out->flags + i, flags);
    }
}

static void compute_flags(const otd_feature_args *args, otd_span span) {
    WITH_CHANNELS(args->context->grid.channels, compute_cell_flags, args, span)
}

/* mean - expected for each channel. */
INLINE void load_channel_residuals(int channels, const otd_feature_args *args, int i,
                                   v_float32 *residuals) {
    FOR_CHANNELS (c) {
        const ptrdiff_t at = (ptrdiff_t)c * args->context->grid.count + i;
        residuals[c] =
            r_sub(r_load(args->measured->moments.mean + at), r_load(args->features->expected + at));
    }
}

/* The mean square by which `values` differ from a plane per channel. */
INLINE v_float32 compute_mean_square(int channels, const v_float32 *values, const float *planes,
                                     ptrdiff_t plane) {
    v_float32 total = r_set(0);
    FOR_CHANNELS (c) total = r_add(total, r_square(r_sub(values[c], r_load(planes + c * plane))));
    return r_scale(total, 1 / (float)channels);
}

/* The squared change of the residuals since the cell was last measured. */
INLINE v_float32 compute_temporal_residual(int channels, const otd_feature_args *args, int i,
                                           const v_float32 *residuals, v_float32 texture_root) {
    const otd_statistics *statistics = &args->background->statistics;
    return r_add(compute_mean_square(channels, residuals, statistics->last_residual + i,
                                     args->context->grid.count),
                 r_square(r_sub(texture_root, r_load(statistics->last_texture_residual + i))));
}
