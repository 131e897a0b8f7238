/* When a frame is registered, and when the background model follows the camera. */
#include <math.h>

#include "parameters.h"
#include "pipeline/pipeline.h"
#include "registration/warp.h"
#include "update/transform.h"

#define RESTORE_FRAMES 4   /* over which the search of the cached views is spread */
#define RESTORE_SEARCHES 3 /* since the first frames may still be partly covered */

static void warp_frame(otd_frame_state *frame, otd_homography view) {
    otd_workspace *work = &frame->pipeline->work;
    const int is_warped = !otd_is_identity(&view);
    if (is_warped) otd_warp_buffer(frame->context, &work->input.buffer, &view, &work->warped);
    frame->aligned = (otd_aligned_frame){is_warped ? &work->warped : &work->input.buffer,
                                         &work->input, view, is_warped};
}

void otd_read_window(otd_frame_state *frame, otd_window window) {
    frame->context->grid.window = window;
    otd_read_frame(&(otd_input_args){frame->context, frame->request->image, frame->request->known,
                                     frame->pipeline->background->state.scale,
                                     &frame->pipeline->work.input});
    frame->has_pyramid = 0;
    warp_frame(frame, otd_identity());
}

/* Measures the sample of the aligned frame, and returns its decorrelation. */
static float measure_sample(otd_frame_state *frame) {
    otd_workspace *work = &frame->pipeline->work;
    const otd_background_model *background = frame->pipeline->background;
    otd_measure_sample(
        &(otd_moments_args){frame->context, &frame->aligned, background, &work->measured},
        &work->sample);
    return otd_compute_decorrelation(background, &work->measured, &work->sample);
}

/* A region of interest stays with the frame, so a moving camera needs the whole grid. */
static otd_registration_args prepare_registration(otd_frame_state *frame) {
    otd_workspace *work = &frame->pipeline->work;
    const otd_window whole = frame->pipeline->grid.window;
    if (memcmp(&whole, &frame->context->grid.window, sizeof whole)) otd_read_window(frame, whole);
    if (!frame->has_pyramid)
        otd_build_pyramid(frame->context, &work->input.buffer, &work->frame_pyramid);
    frame->has_pyramid = 1;
    return (otd_registration_args){frame->context, frame->pipeline->background, &work->input,
                                   &work->frame_pyramid, &work->reference_pyramid};
}

/* Whether a stationary camera is worth registering: the textures match worse than they did. Where
 * they never match, that says little. */
static int may_have_moved(const otd_frame_state *frame) {
    const otd_view_state *state = &frame->pipeline->background->state;
    const float usual = state->decorrelation;
    return frame->pipeline->work.gate.changed_fraction >= REGISTRATION_MIN_ACTIVE_FRACTION &&
           frame->decorrelation >=
               REGISTRATION_TRIGGER_RATIO * min_real(usual, MAX_USUAL_DECORRELATION) +
                   REGISTRATION_TRIGGER_OFFSET &&
           (usual < DYNAMIC_DECORRELATION ||
            state->frames % (uint32_t)DYNAMIC_REGISTRATION_PERIOD == 0 || state->sudden ||
            state->lost);
}

static int allow_warping(const otd_frame_state *frame) {
    return otd_workspace_allow_warping(&frame->context->grid, frame->context->settings,
                                       &frame->pipeline->work);
}

static void register_frame(otd_frame_state *frame, int was_stationary) {
    const otd_registration_args args = prepare_registration(frame);
    frame->is_registered = 1;
    frame->motion = otd_register_frame(&args);
    if (frame->motion.moved && !allow_warping(frame))
        frame->motion = (otd_motion){.view = otd_identity()};
    if (was_stationary && !frame->motion.moved) return;
    warp_frame(frame, frame->motion.view);
    const float remaining = measure_sample(frame);
    /* A part of the patches can be misled, as by traffic on a plain road. A true motion restores
     * the textures, if they ever matched. */
    if (was_stationary && args.background->state.decorrelation < DYNAMIC_DECORRELATION &&
        frame->motion.inlier_fraction < 2 * CONFIDENT_INLIER_FRACTION &&
        remaining > MAX_RESIDUAL_DECORRELATION * frame->decorrelation) {
        frame->motion = (otd_motion){.view = otd_identity(), .found = 1};
        warp_frame(frame, frame->motion.view);
        measure_sample(frame);
    }
}

void otd_align_frame(otd_frame_state *frame) {
    otd_pipeline *pipeline = frame->pipeline;
    otd_gate *gate = &pipeline->work.gate;
    const otd_view_state *state = &pipeline->background->state;
    const int was_stationary =
        otd_is_identity(&state->view) && state->consecutive_stationary_frames > 0;
    otd_read_window(frame, was_stationary ? pipeline->roi_window : pipeline->grid.window);
    frame->motion = (otd_motion){.view = state->view, .found = 1};
    if (was_stationary) {
        otd_find_active_tiles(
            &(otd_gate_args){frame->context, &frame->aligned, pipeline->background, gate});
        frame->decorrelation = measure_sample(frame);
    }
    if (!was_stationary || may_have_moved(frame)) register_frame(frame, was_stationary);

    gate->has_peaks = was_stationary && !frame->motion.moved;
    if (gate->has_peaks) frame->context->grid.window = pipeline->roi_window;
    if (!gate->has_peaks || frame->request->activates_all_tiles)
        otd_activate_all_tiles(&frame->context->grid, gate);
}

/* A running mean that does not creep up with a slow pan: below the ceiling, it rises only when no
 * motion could be found, and at once if the camera was shown to be stationary. */
static float update_usual_decorrelation(const otd_frame_state *frame, float usual) {
    const float frames = (float)frame->pipeline->background->state.stationary_frames_in_view;
    const float rate = max_real(MAX_ACCELERATED_RATE, 1 / (frames + 1));
    const float mean = usual + rate * (frame->decorrelation - usual);
    if (!frame->is_registered)
        return usual < MAX_USUAL_DECORRELATION ? min_real(mean, usual) : mean;
    return frame->motion.found
               ? max_real(mean, min_real(frame->decorrelation, MAX_USUAL_DECORRELATION))
               : mean;
}

static uint32_t increment_saturating(uint32_t count) { return count + (count < UINT32_MAX); }

/* The reference moves seldom, and by whole cells, which does not blur it. It is resampled only
 * after some zoom or roll, and when the camera has come to rest. */
static void move_model_if_due(otd_frame_state *frame) {
    otd_pipeline *pipeline = frame->pipeline;
    otd_view_state *state = &pipeline->background->state;
    const otd_grid *grid = &frame->context->grid;
    const float side = (float)(1 << grid->shift);
    const otd_point centre = {(float)grid->width / 2, (float)grid->height / 2};
    const otd_point mapped = otd_map(&state->view, centre);
    const otd_point cells = {roundf((mapped.x - centre.x) / side),
                             roundf((mapped.y - centre.y) / side)};
    const int is_strained = otd_compute_strain(&state->view, grid) > MAX_VIEW_STRAIN;
    const int has_left_view =
        is_strained || max_real(fabsf(cells.x), fabsf(cells.y)) > MAX_VIEW_OFFSET;
    const int resamples =
        is_strained || (float)state->consecutive_stationary_frames >=
                           otd_scale_duration(frame->context->settings, RESAMPLE_STATIONARY_FRAMES);
    if (!resamples && !has_left_view) return;

    if (has_left_view) {
        otd_cache_view(frame->context, pipeline->background, &pipeline->views);
        state->seeded = state->stationary_frames_in_view = 0;
    }
    const otd_homography motion =
        resamples ? state->view : otd_translation(cells.x * side, cells.y * side);
    otd_warp_background(frame->context, &motion,
                        (otd_warp_scratch){&pipeline->work.warped, pipeline->work.sources,
                                           pipeline->work.buffers.weight},
                        pipeline->background);
    if (resamples) state->view = otd_identity();
}

void otd_follow_camera(otd_frame_state *frame) {
    otd_view_state *state = &frame->pipeline->background->state;
    const otd_motion *motion = &frame->motion;
    const otd_homography step = otd_compose(motion->view, otd_invert(state->view));
    state->step =
        motion->moved && otd_is_plausible(&step, &frame->context->grid) ? step : otd_identity();
    state->view = motion->view;
    if (motion->moved) {
        state->consecutive_stationary_frames = 0;
    } else {
        state->consecutive_stationary_frames =
            increment_saturating(state->consecutive_stationary_frames);
        state->stationary_frames_in_view = increment_saturating(state->stationary_frames_in_view);
        /* A large object says nothing about how well the background's textures match. */
        const otd_grid *grid = &frame->context->grid;
        if (frame->decorrelation >= 0 && (float)frame->pipeline->work.holds.foreground_count <
                                             LARGE_FRACTION * (float)(grid->columns * grid->rows))
            state->decorrelation = update_usual_decorrelation(frame, state->decorrelation);
    }
    if (!otd_is_identity(&state->view)) move_model_if_due(frame);
}

int otd_restore_cached_view(otd_frame_state *frame) {
    otd_pipeline *pipeline = frame->pipeline;
    const otd_view_state *state = &pipeline->background->state;
    const uint32_t elapsed = state->consecutive_stationary_frames - 1;
    const uint32_t first = elapsed % RESTORE_FRAMES;
    if (elapsed >= RESTORE_SEARCHES * RESTORE_FRAMES || (int)first >= pipeline->views.count ||
        (float)state->stationary_frames_in_view >= LEARNING_FRAMES || !allow_warping(frame))
        return 0;
    const otd_registration_args args = prepare_registration(frame);
    otd_background_model *cached =
        otd_find_cached_view(&args, (int)first, RESTORE_FRAMES, &pipeline->views);
    if (!cached) return 0;
    otd_free_background(pipeline->background);
    pipeline->background = cached;
    return 1;
}
