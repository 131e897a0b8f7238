/* The classifier's input: CELL_FEATURES values from 0 to MAX_FEATURE for each cell. The weights are
 * trained on exactly this encoding, so any change here needs a new training. */

#define EDGE_NOISE 40        /* levels^2: weaker edges of the residual have no polarity */
#define MAX_LOG_CONTRAST 100 /* 76 levels */

/* Higher contrasts are too rare in training for the network to extrapolate to them. */
INLINE v_float32 encode_contrast(v_float32 squared) {
    return r_min(encode_log(squared), r_set(MAX_LOG_CONTRAST));
}

/* Sums over the channels, and over the steps to the four adjacent cells. */
typedef struct {
    v_float32 residual, reference; /* squared steps */
    v_float32 product;             /* of the two steps */
} edge_energies;

/* The outline of an object is an edge in the frame, that of a ghost an edge in the reference, and
 * light has none. `residuals` are the cell's own. */
INLINE edge_energies compute_edge_energies(int channels, const otd_feature_args *args, int i,
                                           const v_float32 *residuals) {
    const otd_grid *grid = &args->context->grid;
    const float *learnt = args->background->reference.moments.mean;
    const int neighbours[4] = {i - 1, i + 1, i - grid->stride, i + grid->stride};
    const v_float32 zero = r_set(0);
    edge_energies sums = {zero, zero, zero};
    UNROLLED
    for (int n = 0; n < 4; n++) {
        const int at = neighbours[n];
        const v_float32 is_active = r_square(r_load(args->features->residual.luma + at));
        const v_float32 count = r_load(args->background->noise.observation_count + at);
        v_float32 adjacent[OTD_MAX_CHANNELS];
        edge_energies step = {zero, zero, zero};
        load_channel_residuals(channels, args, at, adjacent);
        FOR_CHANNELS (c) {
            const float *plane = learnt + (ptrdiff_t)c * grid->count;
            const v_float32 in_residual = r_sub(r_if(is_active, adjacent[c], zero), residuals[c]);
            const v_float32 in_reference = r_sub(r_load(plane + at), r_load(plane + i));
            step.residual = r_add(step.residual, r_square(in_residual));
            step.reference = r_add(step.reference, r_square(in_reference));
            step.product = r_add(step.product, r_mul(in_residual, in_reference));
        }
        sums.residual = r_add(sums.residual, r_if(count, step.residual, zero));
        sums.reference = r_add(sums.reference, r_if(count, step.reference, zero));
        sums.product = r_add(sums.product, r_if(count, step.product, zero));
    }
    return sums;
}

/* Stores four non-negative features. Those of a cell that is not visible are 0. */
INLINE void store_quad(int32_t *to, v_float32 limit, v_float32 a, v_float32 b, v_float32 c,
                       v_float32 d) {
    const v_int32 low =
        w_add(w_from_float32(r_min(a, limit)), w_shift_left(w_from_float32(r_min(b, limit)), 8));
    const v_int32 high = w_add(w_shift_left(w_from_float32(r_min(c, limit)), 16),
                               w_shift_left(w_from_float32(r_min(d, limit)), 24));
    w_store(to, w_add(low, high));
}

/* Scales what exceeds the noise, so that noise alone looks the same at any sensitivity. */
INLINE v_float32 scale_excess(v_float32 value, v_float32 noise, float sensitivity) {
    return r_add(value, r_scale(r_max(r_sub(value, noise), r_set(0)), sensitivity - 1));
}

/* Maps -1 to 0, and 1 to 128. */
INLINE v_float32 encode_signed(v_float32 value) {
    return r_max(r_offset(r_scale(value, 64), 64), r_set(0));
}

INLINE void encode_cell_vectors(int channels, const otd_feature_args *args, otd_span span,
                                otd_cell_features *output) {
    const otd_background_model *background = args->background;
    const otd_moments *reference = &background->reference.moments;
    const otd_statistics *statistics = &background->statistics;
    const otd_candidates *history = &background->history;
    const otd_frame_moments *frame = args->measured;
    const otd_features *in = args->features;
    const ptrdiff_t plane = args->context->grid.count;
    const float sensitivity = otd_get_sensitivity(args->context->settings);
    const float time_step = otd_scale_rate(args->context->settings, 1);
    const float amplitude = sqrtf(sensitivity);
    const float floor =
        NOISE_FLOOR / 4 * min_real(args->context->settings->var_min, MAX_STATE_VALUE);
    const v_float32 zero = r_set(0), zeros[OTD_MAX_CHANNELS] = {zero, zero, zero, zero};
    for (int i = span.start, j = 0; i < span.end; i += FLOAT_LANES, j += FLOAT_LANES) {
        const v_float32 limit = r_if(r_load(frame->visible + i), r_set(MAX_FEATURE), zero);
        v_float32 learnt[OTD_MAX_CHANNELS], residuals[OTD_MAX_CHANNELS], peak = zero;
        FOR_CHANNELS (c) {
            learnt[c] = r_load(reference->mean + c * plane + i);
            if (c != ALPHA_CHANNEL)
                peak = r_max(peak, r_max(r_load(frame->moments.mean + c * plane + i),
                                         r_load(in->expected + c * plane + i)));
        }
        const v_float32 change = r_load(in->residual.luma + i),
                        brightness = r_load(in->brightness + i);
        const v_float32 luma = r_add(brightness, change),
                        texture = r_load(in->residual.texture + i);
        const v_float32 per_learnt_luma =
            r_div(r_set(1), r_max(compute_luma(channels, learnt), r_set(MEAN_OFFSET)));
        const v_float32 gain = r_mul(brightness, per_learnt_luma);

        /* The residuals. The last is that of texture if the change of luma is illumination, which
         * cannot explain a black cell. */
        const v_float32 log_luma = encode_contrast(r_scale(r_square(change), sensitivity));
        const v_float32 relit = compute_texture_residual(
            frame, reference, i, r_mul(r_max(luma, r_scale(brightness, 0.3f)), per_learnt_luma));
        const v_float32 texture_noise = r_load(background->noise.variance.texture + i);
        store_quad(output->quads[0] + j, limit, log_luma,
                   encode_contrast(r_scale(r_load(in->residual.colour + i), 2 * sensitivity)),
                   encode_log(scale_excess(texture, texture_noise, sensitivity)),
                   encode_log(scale_excess(relit, texture_noise, sensitivity)));

        /* The signed change of luma, relative and absolute, and the two variances. */
        const v_float32 variance = r_load(frame->moments.variance + i);
        const v_float32 expected_variance = r_mul(r_load(reference->variance + i), r_square(gain));
        const v_float32 relative =
            r_div(r_scale(change, 2.5f * amplitude), r_add(luma, brightness));
        const v_float32 signed_log =
            r_mul(log_luma, r_if(change, r_set(1 / 128.0f), r_set(-1 / 128.0f)));
        store_quad(output->quads[1] + j, limit, encode_signed(relative), encode_signed(signed_log),
                   encode_log(variance), encode_log(expected_variance));

        /* The correlation of the textures, and the edges. */
        const v_float32 correlation =
            r_div(r_mul(r_load(frame->covariance + i), gain),
                  r_sqrt(r_mul(r_offset(variance, 2), r_offset(expected_variance, 2))));
        load_channel_residuals(channels, args, i, residuals);
        const edge_energies edges = compute_edge_energies(channels, args, i, residuals);
        /* The frame's squared steps less the reference's, over the residual's: on a plain
         * background 1 at an object, and -1 at a ghost. */
        const v_float32 polarity =
            r_div(r_add(edges.residual, r_mul(r_add(gain, gain), edges.product)),
                  r_offset(edges.residual, EDGE_NOISE * (float)channels));
        const float edge_scale = 0.5f / (float)channels;
        store_quad(output->quads[2] + j, limit, encode_signed(correlation),
                   encode_contrast(r_scale(edges.residual, sensitivity * edge_scale)),
                   encode_signed(r_scale(polarity, 0.7f)),
                   encode_log(r_scale(r_mul(edges.reference, r_square(gain)), edge_scale)));

        /* The learnt noise, and the uncertainty of the illumination. */
        const otd_residuals *noise = &background->noise.variance;
        store_quad(output->quads[3] + j, limit,
                   encode_log(r_offset(r_load(noise->luma + i), floor)),
                   encode_log(r_offset(r_scale(r_load(noise->colour + i), 2), floor)),
                   encode_log(r_offset(r_load(noise->texture + i), floor)),
                   encode_log(r_scale(r_load(in->illumination_variance + i), 64)));

        /* The unconditional statistics, and the distances from the last frame and the median. */
        store_quad(output->quads[4] + j, limit, r_load(statistics->mean_log.luma + i),
                   r_load(statistics->mean_log.colour + i),
                   r_load(statistics->mean_log.texture + i),
                   r_load(statistics->mean_log_temporal + i));
        const v_float32 temporal =
            compute_temporal_residual(channels, args, i, residuals, r_sqrt(texture));
        const float *median = statistics->median_residual + i;
        store_quad(output->quads[5] + j, limit, r_load(statistics->recent_log_temporal + i),
                   r_load(statistics->low_log_total + i),
                   encode_contrast(r_scale(temporal, sensitivity)),
                   encode_contrast(r_scale(compute_mean_square(channels, residuals, median, plane),
                                           sensitivity)));

        /* The cell's history. */
        const v_float32 age = r_mul(has_flag(in->flags + i, OTD_CELL_MATCHED),
                                    r_min(r_scale(r_load(history->age + i), time_step), r_set(64)));
        store_quad(
            output->quads[6] + j, limit, load_flags(history->score + i),
            r_scale(encode_log(age), 2),
            r_scale(r_min(load_flags(history->displacement_cells + i), r_set(8)), 12),
            r_scale(encode_log(r_min(r_load(background->noise.observation_count + i), r_set(200))),
                    1.5f));
        const v_float32 previous = r_min(compute_previous_distance(channels, args, i), r_set(1024));
        store_quad(output->quads[7] + j, limit,
                   r_sub(encode_log(r_set(1024)), encode_log(previous)),
                   r_scale(r_sqrt(r_load(statistics->unsettled_fraction + i)), MAX_FEATURE),
                   encode_contrast(compute_mean_square(channels, zeros, median, plane)),
                   r_scale(r_max(r_offset(peak, -MEAN_OFFSET), zero), 0.5f));
    }
}

static void encode_cells(const otd_feature_args *args, otd_span span, otd_cell_features *output) {
    WITH_CHANNELS(args->context->grid.channels, encode_cell_vectors, args, span, output)
}

static const otd_feature_kernels feature_kernels = {compute_residuals, compute_flags, encode_cells};
