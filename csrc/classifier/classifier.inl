/* The cells' labels. */
#include "classifier/classifier.h"

/* The least score that a held cell feeds back, so that its object does not erode. */
#define HELD_SCORE 96

/* Whether a cell was foreground, and has shown the same change for over `age` frames. */
INLINE v_float32 has_settled(const otd_feature_args *args, v_float32 age, int i) {
    const otd_candidates *history = &args->background->history;
    const uint8_t *flags = args->features->flags + i;
    return r_mul(r_mul(has_flag(history->label + i, OTD_LABEL_FOREGROUND),
                       is_above(r_load(history->age + i), age)),
                 r_mul(has_flag(flags, OTD_CELL_MATCHED), has_flag(flags, OTD_CELL_CHANGED)));
}

static void label_cells(const otd_classifier_args *args, otd_span span) {
    const otd_cell_labels labels = *args->labels;
    const int16_t *outputs = args->network->outputs;
    const uint8_t *flags = args->features->features->flags;
    const uint8_t *is_valid = args->features->measured->is_valid;

    const otd_context *context = args->features->context;
    const float settled_age = otd_scale_duration(context->settings, SETTLED_FRAMES);
    const float committed_age = otd_scale_duration(context->settings, IN_PLACE_HOLD_FRAMES);
    /* The network needs context in space and in time. Without either, any change is foreground. */
    const int has_context = context->schedule.rate < 1 &&
                            (float)(context->grid.columns * context->grid.rows) >= MIN_SOLVE_CELLS;
    const int forcing_flags = OTD_CELL_ABOVE_VAR_MAX | (has_context ? 0 : OTD_CELL_CHANGED);
    const v_float32 zero = r_set(0);
    enum { LABEL_OUTPUTS = OTD_OUTPUT_SHADOW + 1 };
    int16_t gathered[(MAX_RUN_CELLS + CELLS_PER_GROUP) * LABEL_OUTPUTS];
    for (ptrdiff_t i = span.start; i < round_up(span.end, CELLS_PER_GROUP); i++)
        memcpy(gathered + (i - span.start) * LABEL_OUTPUTS, outputs + i * OTD_OUTPUT_COUNT,
               LABEL_OUTPUTS * sizeof *outputs);
    FOR_VECTORS (span, i) {
        const int16_t *from = gathered + (i - span.start) * LABEL_OUTPUTS;
        v_int32 pairs[2] = {w_from_pairs(v_load(from)), w_from_pairs(v_load(from + LANES))};
        w_deinterleave(pairs, 2);
        v_float32 logits[LABEL_OUTPUTS];
        for (int n = 0; n < LABEL_OUTPUTS; n++)
            logits[n] = r_from_int32(w_add_products(w_zero(), v_from_int32(pairs[n / 2]),
                                                    v_from_int32(w_set(1 << 16 * (n % 2)))));
        const v_float32 valid = load_flags(is_valid + i);
        const v_float32 is_predicted = is_above(logits[OTD_OUTPUT_FOREGROUND], zero);
        const v_float32 is_shadow = is_above(logits[OTD_OUTPUT_SHADOW], zero);
        /* The network may still release what has just settled, but not what has outlasted the short
         * hold. */
        const v_float32 min_age =
            r_if_above(logits[OTD_OUTPUT_FOREGROUND], r_set(RELEASE_LOGIT * LOGIT_ONE),
                       r_set(settled_age), r_set(committed_age));
        const v_float32 is_held = has_settled(args->features, min_age, i);
        const v_float32 is_too_dark = r_mul(is_shadow, has_flag(flags + i, OTD_CELL_TOO_DARK));
        const v_float32 is_forced = r_max(r_mul(r_max(is_held, is_too_dark), negate(is_predicted)),
                                          has_flag(flags + i, forcing_flags));
        const v_float32 is_foreground = r_mul(valid, r_max(is_predicted, is_forced));
        const v_float32 other =
            r_if(is_shadow, r_set(OTD_LABEL_SHADOW),
                 r_scale(has_flag(flags + i, OTD_CELL_CHANGED), OTD_LABEL_STALE));
        store_flags(labels.label + i,
                    r_if(is_foreground, r_set(OTD_LABEL_FOREGROUND), r_mul(valid, other)));
        store_flags(labels.is_foreground + i, is_foreground);
        store_flags(labels.is_full + i,
                    r_mul(is_foreground, r_max(is_forced, is_above(logits[OTD_OUTPUT_FULL],
                                                                   r_set(2 * LOGIT_ONE)))));
        /* Scores span logits from -4 to 4, and protection falls between logits 0 and 2. */
        const v_float32 score =
            r_offset(r_scale(logits[OTD_OUTPUT_FOREGROUND], 16.0f / LOGIT_ONE), 64);
        const v_float32 learnable =
            r_mul(negate(is_foreground), r_scale(logits[OTD_OUTPUT_LEARNABLE], 128.0f / LOGIT_ONE));
        store_flags(
            labels.score + i,
            r_mul(valid, r_clamp(r_max(score, r_scale(is_held, HELD_SCORE)), 0, MAX_FEATURE)));
        store_flags(
            labels.protection + i,
            r_mul(valid, r_clamp(r_sub(r_set(MAX_PROTECTION), learnable), 0, MAX_PROTECTION)));
    }
}

static const otd_classifier_kernels classifier_kernels = {label_cells};
