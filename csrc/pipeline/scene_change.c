#include "pipeline/scene_change.h"

#include <math.h>

#include "parameters.h"

/* Of one image's cell means, in levels. */
typedef struct {
    float mean, deviation;
} level_stats;

/* Fractions of the sampled cells. */
typedef struct {
    int cell_count;
    float textured;        /* in the reference */
    float correlated;      /* of the textured ones: with the frame */
    float recoloured;      /* of the textured ones: correlated, but of another hue */
    float changed, moving; /* against the background; and since the last frame too */
    float covered;         /* labelled in the last frame */
    float altered;         /* far from the reference, with no allowance for the illumination */
    float intact;          /* neither changed nor altered, and of the same texture */
    level_stats frame, reference;
    float correlation; /* of their means */
} sample_stats;

static void normalize_levels(level_stats *stats, float count, float noise) {
    stats->mean /= count;
    stats->deviation = sqrtf(max_real(stats->deviation / count - square(stats->mean) - noise, 0));
}

static sample_stats compute_sample_stats(const otd_feature_args *args, int is_thorough) {
    const otd_grid *grid = &args->context->grid;
    const otd_frame_moments *frame = args->measured;
    const otd_moments *reference = &args->background->reference.moments;
    const otd_features *features = args->features;
    const ptrdiff_t green = (ptrdiff_t)(grid->channels / 3) * grid->count;
    sample_stats s = {0};
    float count = DENORMAL_GUARD;
    /* A quarter of the sample is enough to see that most of the view is in place. */
    const int step = is_thorough ? 1 : 4;
    for (int n = 0; n < args->sample->size / step; n++) {
        const int i = args->sample->groups[n * step / CELLS_PER_GROUP].cells.start +
                      (n * step + n / 2 % step) % CELLS_PER_GROUP;
        if (!frame->is_valid[i]) continue;
        const float variance = reference->variance[i];
        const float level = frame->moments.mean[green + i], learnt = reference->mean[green + i];
        const float colour = features->residual.colour[i];
        const int is_textured =
            variance > MIN_TEXTURE_RATIO * (args->background->noise.variance.texture[i] + 1);
        const float min_covariance =
            RELATED_CORRELATION * sqrtf(frame->moments.variance[i] * variance);
        const int is_correlated = is_textured && frame->covariance[i] > min_covariance;
        /* Gradients correlate by chance, with either sign. */
        const int is_anticorrelated = is_textured && frame->covariance[i] < -min_covariance;
        const int is_changed = features->flags[i] & OTD_CELL_CHANGED;
        s.cell_count += step, count += 1;
        s.textured += (float)is_textured,
            s.correlated += (float)(is_correlated - is_anticorrelated);
        s.recoloured += is_correlated && is_changed && colour > features->residual.texture[i] &&
                        4 * colour > square(features->residual.luma[i]);
        s.changed += (float)is_changed;
        s.moving += is_changed && !(features->flags[i] & OTD_CELL_MATCHED);
        s.covered += args->background->history.label[i] != OTD_LABEL_BACKGROUND;
        const int is_altered = fabsf(level - learnt) > BLANK_DEVIATION;
        s.altered += (float)is_altered;
        s.intact += !is_altered && !is_changed &&
                    features->residual.texture[i] <
                        variance / 2 + 2 * args->background->noise.variance.texture[i];
        s.frame.mean += level, s.frame.deviation += square(level);
        s.reference.mean += learnt, s.reference.deviation += square(learnt);
        s.correlation += level * learnt;
    }
    const float noise = 2 * features->frame_noise.texture / (float)(1 << 2 * grid->shift);
    normalize_levels(&s.frame, count, noise);
    normalize_levels(&s.reference, count, noise);
    s.correlation = (s.correlation / count - s.frame.mean * s.reference.mean) /
                    (s.frame.deviation * s.reference.deviation + noise + 1);
    s.correlated /= s.textured + DENORMAL_GUARD, s.recoloured /= s.textured + MIN_SOLVE_CELLS;
    s.textured /= count, s.changed /= count, s.moving /= count;
    s.intact /= count, s.covered /= count, s.altered /= count;
    return s;
}

static int is_blank(level_stats stats, int may_be_cover) {
    return stats.deviation < BLANK_DEVIATION * (may_be_cover ? 2 : 1);
}

static int is_black_or_white(level_stats stats) {
    return stats.mean < MEAN_OFFSET + 2 * CLIP_LEVELS || stats.mean > MAX_MEAN - CLIP_LEVELS;
}

otd_scene_change otd_detect_scene_change(const otd_feature_args *args, int is_followed,
                                         int has_roi) {
    const otd_view_state *state = &args->background->state;
    sample_stats s = compute_sample_stats(args, 0);
    if (s.intact < LARGE_FRACTION || s.cell_count < SAMPLE_CELLS / 2)
        s = compute_sample_stats(args, 1);
    if (s.cell_count < SAMPLE_CELLS / 4)
        return (otd_scene_change){0}; /* any object could fill so few */
    otd_scene_change change = {.is_sudden = s.changed - s.covered > LARGE_FRACTION ||
                                            (state->sudden && s.changed > LARGE_FRACTION)};
    const int was_moving =
        (float)state->consecutive_stationary_frames <= LOST_FRAMES + (float)state->lost;

    /* An object, however large, leaves some of the background in place, or was seen to move in. */
    const int is_covered =
        s.covered > LARGE_FRACTION && !change.is_sudden && !state->lost && !was_moving;
    /* On a plain background, one object that moves is enough to lower the correlation. */
    const int is_explained = !was_moving && s.textured < MIN_RELATED_FRACTION &&
                             s.changed < LARGE_FRACTION &&
                             args->features->frame_noise.luma < square(BLANK_DEVIATION / 2);
    const int is_unrelated =
        s.correlation < RELATED_CORRELATION && s.correlated < MIN_RELATED_FRACTION;
    const int is_noise =
        is_unrelated && args->features->frame_noise.texture > square(NOISE_FRAME_DEVIATION);
    /* A cover need not be quite blank, if it is unrelated to the view. */
    const int has_faded = is_blank(s.frame, is_unrelated) && s.altered > LARGE_FRACTION &&
                          s.reference.deviation > 2 * s.frame.deviation;
    /* No illumination gives a grey image colours, as the end of a camera's night mode does. */
    change.is_recoloured = s.recoloured > RECOLOURED_FRACTION;
    const int is_gone = is_noise || change.is_recoloured ||
                        (is_unrelated && !is_explained &&
                         (max_real(s.altered, s.changed + s.textured) > NEW_VIEW_FRACTION ||
                          (was_moving && s.changed + s.textured > LARGE_FRACTION)));
    /* A blank view is worthless once a scene appears, as when a camera starts or its cap comes off.
     * A region of interest may well be blank in a good view. */
    const int was_no_view = state->replaced || (is_black_or_white(s.reference) && !has_roi);
    const int is_reference_blank = is_blank(s.reference, state->replaced != 0);
    const int is_frame_blank = is_blank(s.frame, state->replaced != 0);
    const int scene_appears = !is_frame_blank && !state->seeded &&
                              s.frame.deviation > 2 * s.reference.deviation &&
                              s.altered > (was_no_view ? LARGE_FRACTION : NEW_VIEW_FRACTION) &&
                              (was_no_view || s.changed > LARGE_FRACTION);
    change.is_lost =
        !is_followed && (is_reference_blank ? scene_appears && (state->replaced || !is_covered)
                                            : has_faded || (is_gone && !is_covered));

    /* A close object may be passing, unless the camera was moving, or the frames are identical and
     * show nothing of the view. */
    const int is_identical = s.moving < LARGE_FRACTION;
    const float timeout = is_identical && (was_moving || s.intact < MIN_INTACT_FRACTION)
                              ? LOST_FRAMES
                          : was_moving ? 2 * LOST_FRAMES + 1
                                       : LEARNING_FRAMES;
    change.needs_reset =
        change.is_lost &&
        (is_reference_blank ||
         (args->context->schedule.is_automatic &&
          (float)state->lost >= otd_scale_duration(args->context->settings, timeout)));
    change.is_blind =
        is_noise || (is_frame_blank && (is_black_or_white(s.frame) || state->replaced));
    return change;
}
