/* Defaults, ranges and the text of each status. */
#include <float.h>

#include "api/model.h"

/* Compiled programs rely on these sizes. A new field replaces a reserved one. */
_Static_assert(sizeof(otd_settings) == 136 && sizeof(otd_object) == 80,
               "a public struct has grown");
_Static_assert(sizeof(otd_image) == 7 * sizeof(void *) + 48, "a public struct has grown");

otd_settings otd_default_settings(void) {
    return (otd_settings){
        .history = 500,
        .var_threshold = 16,
        .detect_shadows = 1,
        .shadow_value = 127,
        .shadow_threshold = 0.5f,
        .background_ratio = 0.9f,
        .var_init = 15,
        .var_min = 4,
        .var_max = 75,
        .hold_frames = -1,
        .mixtures = 5,
        .var_threshold_gen = 9,
        .complexity_reduction = 0.05f,
        .max_views = 4,
        .rank = DEFAULT_RANK,
        .downscale = 1,
        .frame_rate = DEFAULT_FRAME_RATE,
    };
}

static int is_fraction(float value) { return value >= 0 && value <= 1; }
static int is_non_negative(float value) { return value >= 0 && value <= FLT_MAX; }
static int is_within(int value, int low, int high) { return value >= low && value <= high; }

int otd_settings_are_valid(const otd_settings *s) {
    return s->history >= 1 && is_non_negative(s->var_threshold) && s->var_threshold > 0 &&
           is_within(s->shadow_value, 0, 255) && is_fraction(s->shadow_threshold) &&
           is_fraction(s->background_ratio) && is_non_negative(s->var_init) &&
           is_non_negative(s->var_min) && is_non_negative(s->var_max) && s->hold_frames >= -1 &&
           s->mixtures >= 1 && is_non_negative(s->var_threshold_gen) &&
           is_fraction(s->complexity_reduction) && is_within(s->rank, 1, OTD_MAX_RANK) &&
           is_within(s->downscale, 1, OTD_MAX_DOWNSCALE) &&
           is_within(s->max_views, 0, OTD_MAX_VIEWS) &&
           is_within((int)s->pixel_format, OTD_PACKED, OTD_I420) &&
           is_within(s->threads, 0, OTD_MAX_THREADS) && s->thread_limit >= 0 &&
           (s->frame_rate == 0 ||
            (s->frame_rate >= OTD_MIN_FRAME_RATE && s->frame_rate <= OTD_MAX_FRAME_RATE));
}

const char *otd_get_version(void) { return OTD_VERSION; }

const char *otd_status_text(otd_status status) {
    switch (status) {
    case OTD_OK:
        return "success";
    case OTD_RESTARTED:
        return "the frame's size or type changed, so the model restarted";
    case OTD_ERROR_ARGUMENT:
        return "a setting is out of range, or an image cannot be used";
    case OTD_ERROR_MEMORY:
        return "out of memory";
    case OTD_ERROR_TOO_LARGE:
        return "the frame has a side over 32768 or more than 16384x16384 pixels";
    case OTD_ERROR_MISMATCH:
        return "the image's size or type does not fit";
    case OTD_ERROR_EMPTY:
        return "the model has seen no frame";
    case OTD_ERROR_CORRUPT:
        return "not a saved otd model, or a truncated or altered one";
    case OTD_ERROR_VERSION:
        return "the model was saved by a newer release of otd";
    }
    return "unknown status";
}
