#include "update/update.h"

#include "features/encoding.h"
#include "parameters.h"

#define MAX_PERIOD 32
#define MAX_TURN_RATE 0.4f /* a larger step in one turn could overshoot */

static otd_update_rates choose_rates(const otd_update_args *args, float leverage) {
    const otd_learning_schedule *schedule = &args->features->context->schedule;
    const uint32_t frames = args->background->state.frames;
    /* The automatic rate is accelerated, unless it is high already. A given rate is kept. */
    const float accelerated = min_real(REFERENCE_RATE_RATIO * schedule->rate, MAX_ACCELERATED_RATE);
    const int is_moving = args->features->frame->is_warped && schedule->is_automatic;
    otd_update_rates rates = {
        .period = MAX_PERIOD,
        .rate = max_real(schedule->rate, schedule->is_automatic ? accelerated : 0),
        .max_count = is_moving ? MOVING_OBSERVATION_COUNT : MAX_STATE_VALUE};
    const float fastest = max_real(max_real(leverage, rates.rate),
                                   1 / (min_real((float)frames, rates.max_count) + 1));
    while (rates.period > 1 && (float)rates.period * fastest > MAX_TURN_RATE) rates.period /= 2;
    /* The order of the rows varies, so that none falls in step with a blinking lamp. */
    rates.phase = (int)((frames + (frames / MAX_PERIOD * 0x9E3779B9u >> 24)) % MAX_PERIOD);
    return rates;
}

typedef struct {
    const otd_update_args *args;
    const otd_update_rates *rates;
} update_job;

static void update_run_candidates(const void *shared, otd_worker *worker, otd_cell_run run) {
    const otd_update_args *args = shared;
    (void)worker;
    args->features->context->kernels->update->update_candidates(args, run.cells);
}

static void update_active_run(const void *shared, otd_worker *worker, otd_cell_run run) {
    const update_job *job = shared;
    job->args->features->context->kernels->update->update_cells(job->args, job->rates, 1,
                                                                run.cells);
    update_run_candidates(job->args, worker, run);
}

/* In a row that is due, inactive cells are measured too, and stand for the whole period. */
static void update_row(const void *shared, otd_worker *worker, int row) {
    const update_job *job = shared;
    const otd_update_args *args = job->args;
    const otd_context *context = args->features->context;
    const int frames = otd_is_row_due(job->rates, row) ? job->rates->period : 0;
    const otd_span span = otd_row_span(&context->grid, row);
    for (otd_span run = {span.start, span.start};
         frames && otd_next_run(args->gate->active, 0, span.end, &run);) {
        otd_compute_residuals(args->features, worker, (otd_cell_run){row, run});
        context->kernels->update->update_cells(args, job->rates, (float)frames, run);
    }
    otd_update_reference_row(args, job->rates, worker, row, frames);
}

static void save_labels(const otd_update_args *args) {
    const otd_candidates *history = &args->background->history;
    const size_t size = (size_t)args->features->context->grid.count;
    memcpy(history->label, args->labels->label, size);
    memcpy(history->score, args->labels->score, size);
}

void otd_update_candidates(const otd_update_args *args) {
    otd_for_runs(args->features->context, &args->gate->runs, update_run_candidates, args);
    save_labels(args);
}

void otd_update_background(const otd_update_args *args) {
    const otd_context *context = args->features->context;
    otd_view_state *state = &args->background->state;
    float gain[OTD_MAX_RANK];
    const otd_update_rates rates = choose_rates(args, otd_update_coefficients(args, gain));
    const update_job job = {args, &rates};

    otd_for_runs(context, &args->gate->runs, update_active_run, &job);
    save_labels(args);
    otd_absorb_candidates(args);
    otd_for_window_rows(context, update_row, &job);
    otd_update_basis(args, &rates, gain);
    if (args->gate->has_peaks)
        otd_update_gate(&context->grid, args->gate, args->labels->label, args->background);

    state->hold = context->schedule.hold;
    state->resumed = 0;
    state->frames += state->frames == UINT32_MAX ? 1u << 31 : 1; /* never back to the start */
}

void otd_reset_statistics(const otd_grid *grid, otd_background_model *background) {
    const otd_residuals noise = background->noise.variance;
    const otd_statistics statistics = background->statistics;
    for (int row = 0; row < grid->rows; row++)
        for (int i = otd_cell_index(grid, 0, row), end = i + grid->columns; i < end; i++) {
            const float mean = noise.luma[i] + noise.colour[i];
            statistics.mean_log.luma[i] = otd_encode_log(noise.luma[i]);
            statistics.mean_log.colour[i] = otd_encode_log(noise.colour[i]);
            statistics.mean_log.texture[i] = otd_encode_log(noise.texture[i]);
            statistics.mean_log_temporal[i] = statistics.recent_log_temporal[i] =
                otd_encode_log(mean);
            statistics.low_log_total[i] = otd_encode_log(mean + noise.texture[i]);
        }
}

static void initialize_row(const void *shared, otd_worker *worker, int row) {
    const otd_update_args *args = shared;
    const otd_feature_args *features = args->features;
    const otd_span span = otd_row_span(&features->context->grid, row);
    otd_compute_moments(&(otd_moments_args){features->context, features->frame, args->background,
                                            features->measured},
                        worker, (otd_cell_run){row, span});
    FOR_SPAN (span, i)
        args->background->noise.observation_count[i] = args->buffers->absorbed[i] =
            features->measured->is_uninitialized[i];
    otd_update_reference_row(args, &(otd_update_rates){0}, worker, row, 0);
}

void otd_initialize_background(const otd_update_args *args) {
    const otd_context *context = args->features->context;
    const otd_grid *grid = &context->grid;
    const otd_residuals noise = args->background->noise.variance;
    /* A pixel's variance is varInit, and that of the mean of 16 pixels a sixteenth of it. */
    const float variance = min_real(context->settings->var_init, square(255));
    for (int row = 0; row < grid->rows; row++)
        for (int i = otd_cell_index(grid, 0, row), end = i + grid->columns; i < end; i++)
            noise.texture[i] = variance, noise.luma[i] = noise.colour[i] = variance / 16;
    otd_reset_statistics(grid, args->background);
    otd_for_window_rows(context, initialize_row, args);
    otd_initialize_basis(grid, args->background);
    args->background->state.hold = context->schedule.hold;
    args->background->state.frames = 1;
}
