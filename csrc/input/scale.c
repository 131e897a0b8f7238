/* The scale covers the inlier values of the frame and of the reference. Outliers are clipped, so
 * that they are detected as objects but do not reduce the resolution of the other values. */
#include "input/scale.h"

#include <float.h>
#include <math.h>

#include "image/image.h"
#include "parameters.h"

#define SAMPLE_COUNT 256
#define TAIL_LENGTH 32 /* values kept sorted at each end */

/* The lowest and the highest values, each from the extreme inwards. */
typedef struct {
    float low[TAIL_LENGTH], high[TAIL_LENGTH];
    int count;
} distribution_tails;

typedef struct {
    double low, high;
} value_range;

static void insert_sorted(float *sorted, int count, float value, float sign) {
    int index = min_int(count, TAIL_LENGTH);
    for (; index > 0 && sign * value < sign * sorted[index - 1]; index--)
        if (index < TAIL_LENGTH) sorted[index] = sorted[index - 1];
    if (index < TAIL_LENGTH) sorted[index] = value;
}

static void add_sample(distribution_tails *tails, float value) {
    insert_sorted(tails->low, tails->count, value, 1);
    insert_sorted(tails->high, tails->count, value, -1);
    tails->count++;
}

/* The central 75% of the values, and those within SCALE_OUTLIER_DISTANCE times its width. */
static value_range get_inlier_range(const distribution_tails *tails) {
    const int inner = max_int(tails->count * TAIL_LENGTH / SAMPLE_COUNT - 1, 0);
    const double max_distance =
        SCALE_OUTLIER_DISTANCE * ((double)tails->high[inner] - tails->low[inner]);
    int low = tails->count > SAMPLE_COUNT / 2,
        high = low; /* skip one possible outlier at each end */
    while (max_distance > 0 && low < inner && tails->low[low] < tails->low[inner] - max_distance)
        low++;
    while (max_distance > 0 && high < inner &&
           tails->high[high] > tails->high[inner] + max_distance)
        high++;
    return (value_range){tails->low[low], tails->high[high]};
}

typedef struct {
    distribution_tails frame, reference; /* values, and levels */
    double mean_gradient;                /* mean difference between neighbouring pixels */
    int sentinel_count,
        isolated_count; /* samples at 0 or 65535; of those, with a valid neighbour */
} value_statistics;

static int is_sentinel(const otd_image *image, float value) {
    return value == 0 || (image->depth == OTD_UINT16 && value == UINT16_MAX);
}

static value_statistics sample_values(const otd_scale_args *args) {
    const otd_image *image = args->image;
    const otd_plane *reference = &args->background->reference.pixels.plane[0];
    const int downscale = args->context->settings->downscale;
    value_statistics stats = {0};
    for (int n = 0; n < 64 * SAMPLE_COUNT && stats.frame.count < SAMPLE_COUNT; n++) {
        const int x = otd_get_quasirandom_coordinate((uint32_t)n, 0, image->width),
                  y = otd_get_quasirandom_coordinate((uint32_t)n, 1, image->height);
        if (args->roi && !*otd_pixel(args->roi, x, y)) continue;
        if (args->known && *otd_pixel(args->known, x, y)) continue;
        const int c = n % min_int(image->channels, 3); /* not alpha */
        const float value = otd_read_value(image, x, y, c);
        const float neighbour =
            otd_read_value(image, max_int(x - 1, 0), y ? y - 1 : image->height > 1, c);
        if (!isfinite(value) || !isfinite(neighbour)) continue;
        if (is_sentinel(image, value)) {
            stats.sentinel_count++, stats.isolated_count += !is_sentinel(image, neighbour);
            if (stats.sentinel_count > 4 * SAMPLE_COUNT) break;
        } else if (!is_sentinel(image, neighbour)) {
            add_sample(&stats.frame, value);
            add_sample(&stats.reference, otd_plane_at(reference, x / downscale, y / downscale)[c]);
            stats.mean_gradient += fabs((double)value - neighbour);
        }
    }
    stats.mean_gradient /= max_int(stats.frame.count, 1);
    return stats;
}

/* The standard scale of the type if the values span enough of it; otherwise one fitted to them. */
static otd_scale compute_scale(value_range values, double mean_gradient, otd_depth depth) {
    static const double standard_whites[] = {1, 255, 65535};
    const double width = values.high - values.low;
    const int is_integer = depth == OTD_UINT16;
    for (int i = is_integer; i < 3; i++) {
        const double white = standard_whites[i], margin = white * SCALE_HEADROOM / 255;
        if (values.low >= -margin && values.high <= white + margin &&
            (width > white / SCALE_MAX_COARSENESS || (width == 0 && !is_integer)))
            return (otd_scale){0, (float)(255 / white), 0};
    }
    const double magnitude = fmax(fmax(fabs(values.low), fabs(values.high)), 1e-30);
    const double levels =
        fmin(255 - 2 * SCALE_HEADROOM,
             fmax(255 / SCALE_MAX_COARSENESS,
                  SCALE_MAX_NOISE * width / (mean_gradient + 1e-9 * width + DBL_MIN)));
    double gain = width > 0 ? levels / width : 128 / magnitude;
    gain =
        is_integer ? (width > 0 ? fmin(gain, 1) : 1) : fmin(gain, 0.25 / (FLT_EPSILON * magnitude));
    double black = (values.low + values.high) / 2 - 127.5 / gain;
    if (values.low >= 0 && black < 0) black = 0; /* then ratios of levels are ratios of light */
    return (otd_scale){(float)(is_integer ? floor(black) : fmax(black, -FLT_MAX)), (float)gain, 0};
}

/* Sentinel values are sensor holes if they are separated from the other values, and are isolated or
 * present in the first frame. A black object is neither. */
static int has_holes(const value_statistics *stats, value_range frame_range, int is_first) {
    const int is_separated =
        frame_range.low > (frame_range.high - frame_range.low) / SCALE_MAX_COARSENESS;
    return is_separated && stats->sentinel_count > 0 &&
           stats->sentinel_count < stats->frame.count &&
           (is_first ||
            (stats->isolated_count > 1 && 2 * stats->isolated_count > stats->sentinel_count));
}

otd_scale_choice otd_choose_scale(const otd_scale_args *args) {
    const otd_view_state *state = &args->background->state;
    const otd_scale current = state->scale;
    const otd_depth depth = args->image->depth;
    otd_scale_choice choice = {current, OTD_SCALE_KEPT};
    if (depth == OTD_UINT8) return choice;

    const value_statistics stats = sample_values(args);
    value_range frame_range = get_inlier_range(&stats.frame);
    const uint32_t holes = current.holes || has_holes(&stats, frame_range, state->frames == 0);
    if (!holes && stats.sentinel_count > stats.frame.count / 8 && depth == OTD_FLOAT32)
        frame_range = (value_range){fmin(frame_range.low, 0), fmax(frame_range.high, 0)};
    if (!holes && stats.frame.count == 0 && depth == OTD_UINT16) frame_range.high = UINT16_MAX;
    otd_scale frame_scale = compute_scale(frame_range, stats.mean_gradient, depth);
    choice.scale.holes = frame_scale.holes = holes;
    if (state->frames == 0) return (otd_scale_choice){frame_scale, OTD_SCALE_NEW};
    if (frame_range.low == frame_range.high || stats.frame.count < TAIL_LENGTH)
        return choice; /* too few values */

    const value_range levels = get_inlier_range(&stats.reference);
    const value_range reference_range = {current.black + levels.low / current.gain,
                                         current.black + levels.high / current.gain};
    const value_range union_range = {fmin(frame_range.low, reference_range.low),
                                     fmax(frame_range.high, reference_range.high)};
    otd_scale union_scale = compute_scale(union_range, stats.mean_gradient, depth);
    union_scale.holes = holes;
    const double centre_shift =
        (frame_range.low + frame_range.high - reference_range.low - reference_range.high) / 2;
    const double width_change =
        (frame_range.high - frame_range.low) - (reference_range.high - reference_range.low);
    const int overflows = (frame_range.low - current.black) * current.gain < -SCALE_HEADROOM ||
                          (frame_range.high - current.black) * current.gain > 255 + SCALE_HEADROOM;
    const int is_incompatible = overflows
                                    ? current.gain > SCALE_MAX_COARSENESS * union_scale.gain
                                    : frame_scale.gain > 255 / SCALE_MAX_COARSENESS * current.gain;

    if (overflows && current.black != 0 &&
        fabs(width_change) < fmin(fabs(centre_shift), frame_range.high - frame_range.low) / 2) {
        /* The whole range has shifted, as when a thermal camera recalibrates. */
        const double black =
            current.black + (depth == OTD_UINT16 ? floor(centre_shift) : centre_shift);
        choice.scale.black = (float)fmax(fmin(black, FLT_MAX), -FLT_MAX);
    } else if (is_incompatible) {
        /* It may be transient, so the model is reset only after LOST_FRAMES. */
        choice.action = (float)state->overflowed < LOST_FRAMES ? OTD_SCALE_EXCEEDED : OTD_SCALE_NEW;
    } else if (overflows || union_scale.gain > SCALE_MAX_COARSENESS * current.gain) {
        choice = (otd_scale_choice){union_scale, OTD_SCALE_CHANGED};
    }
    return choice;
}
