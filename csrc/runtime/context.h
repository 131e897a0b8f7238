/* What every stage may read: the grid, the settings, the kernels and the threads. */
#ifndef OTD_CONTEXT_H
#define OTD_CONTEXT_H

#include "image/pixel_buffer.h"
#include "image/runs.h"
#include "otd.h"
#include "platform/threads.h"

/* The kernels of one instruction set. Each stage declares its table in its header, and defines it
 * once in a .inl file that dispatch/ compiles for every set. All sets give the same bytes. Kernels
 * allocate nothing and check nothing. Widths are whole chunks and spans whole groups, unless the
 * declaration says otherwise. */
typedef struct {
    const struct otd_input_kernels *input;
    const struct otd_gate_kernels *gate;
    const struct otd_registration_kernels *registration;
    const struct otd_moments_kernels *moments;
    const struct otd_feature_kernels *features;
    const struct otd_network_kernels *network;
    const struct otd_classifier_kernels *classifier;
    const struct otd_mask_kernels *mask;
    const struct otd_update_kernels *update;
    const struct otd_rendering_kernels *rendering;
} otd_kernels;

/* One thread's scratch memory. */
typedef struct {
    uint8_t frame[BLOCK_BYTES], reference[BLOCK_BYTES];
    int saw_missing, saw_nan;
} otd_worker;

typedef struct {
    float rate;            /* 0 to 1 */
    float hold;            /* frames for which a stopped object stays foreground */
    int is_automatic;      /* the rate derives from the history setting */
    int has_explicit_hold; /* the caller set the hold, or a rate that implies it */
} otd_learning_schedule;

typedef struct {
    otd_grid grid;
    otd_learning_schedule schedule;
    const otd_settings *settings;
    const otd_kernels *kernels;
    otd_pool *pool;
    otd_worker *workers;
    int threads;
} otd_context;

#define DEFAULT_VAR_THRESHOLD 16.0f

/* The factor on squared residuals that stands for varThreshold; 1 at the default. */
static inline float otd_get_sensitivity(const otd_settings *settings) {
    return clamp(DEFAULT_VAR_THRESHOLD / settings->var_threshold, 1e-6f, 1e4f);
}

#define DEFAULT_FRAME_RATE 25.0f /* at which parameters.h gives its durations */

/* How many frames last as long as one frame at the default frame rate. */
static inline float otd_get_time_scale(const otd_settings *settings) {
    return settings->frame_rate > 0 ? settings->frame_rate / DEFAULT_FRAME_RATE : 1;
}

/* A duration at the default frame rate, in whole frames at the actual one; at least 1. */
static inline float otd_scale_duration(const otd_settings *settings, float frames) {
    return max_real((float)(int)(frames * otd_get_time_scale(settings) + 0.5f), 1);
}

/* A rate per frame at the default frame rate, for the actual one. At lower frame rates it stays,
 * since a running mean needs a number of samples. */
static inline float otd_scale_rate(const otd_settings *settings, float rate) {
    return rate / max_real(otd_get_time_scale(settings), 1);
}

/* Calls `function` for each of rows [first, end), on the context's threads. */
typedef void otd_row_function(const void *args, otd_worker *worker, int row);
void otd_for_rows(const otd_context *context, int first, int end, otd_row_function *function,
                  const void *args);

static inline void otd_for_window_rows(const otd_context *context, otd_row_function *function,
                                       const void *args) {
    otd_for_rows(context, context->grid.window.top, context->grid.window.bottom, function, args);
}

/* Calls `function` for each run of `list`, on the context's threads. */
typedef void otd_run_function(const void *args, otd_worker *worker, otd_cell_run run);
void otd_for_runs(const otd_context *context, const otd_run_list *list, otd_run_function *function,
                  const void *args);

#endif
