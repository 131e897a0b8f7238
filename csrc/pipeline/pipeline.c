#include "pipeline/pipeline.h"

#include "input/scale.h"
#include "mask/paint.h"
#include "parameters.h"
#include "pipeline/scene_change.h"
#include "update/transform.h"

static const otd_image *get_roi(const otd_pipeline *pipeline) {
    return pipeline->roi.data ? &pipeline->roi : NULL;
}

static otd_feature_args get_feature_args(otd_frame_state *frame) {
    otd_workspace *work = &frame->pipeline->work;
    return (otd_feature_args){frame->context,  &frame->aligned, frame->pipeline->background,
                              &work->measured, &work->sample,   &work->illumination,
                              &work->features};
}

static otd_update_args get_update_args(otd_frame_state *frame, const otd_feature_args *features) {
    otd_workspace *work = &frame->pipeline->work;
    return (otd_update_args){features,     &work->gate,    &work->labels,
                             &work->holds, &work->buffers, frame->pipeline->background};
}

static otd_scale_choice choose_scale(const otd_frame_state *frame) {
    return otd_choose_scale(&(otd_scale_args){frame->context, frame->request->image,
                                              frame->request->known, get_roi(frame->pipeline),
                                              frame->pipeline->background});
}

/* Follows the range of uint16 and float values. Returns 0 if the model cannot be kept. */
static int update_scale(otd_frame_state *frame) {
    otd_background_model *background = frame->pipeline->background;
    const otd_scale_choice choice = choose_scale(frame);
    if (choice.action == OTD_SCALE_CHANGED)
        otd_rescale_background(frame->context, choice.scale, background);
    background->state.scale = choice.scale;
    background->state.overflowed =
        choice.action == OTD_SCALE_EXCEEDED ? background->state.overflowed + 1 : 0;
    return choice.action != OTD_SCALE_NEW;
}

/* Takes the frame for the background of a new view. */
static void initialize_model(otd_frame_state *frame, otd_scene_change change) {
    otd_pipeline *pipeline = frame->pipeline;
    otd_background_model *background = pipeline->background;
    const int replaces = background->state.frames > 0;
    /* A recoloured view would match the frame, and so be restored at once. */
    if (replaces && !change.is_recoloured)
        otd_cache_view(frame->context, background, &pipeline->views);
    otd_clear_background(background);
    background->state.scale = choose_scale(frame).scale;
    background->state.consecutive_stationary_frames = 1;
    background->state.replaced = (uint32_t)replaces;
    otd_read_window(frame, pipeline->roi_window);
    frame->motion = (otd_motion){.view = otd_identity(), .found = 1};
    const otd_feature_args features = get_feature_args(frame);
    const otd_update_args update = get_update_args(frame, &features);
    otd_initialize_background(&update);
    pipeline->work.blobs.count = pipeline->work.blobs.has_overflowed = 0;
}

/* The camera's motion since the last frame in pixels, or -1 if it has been lost. */
static float get_camera_speed(const otd_frame_state *frame) {
    const otd_view_state *state = &frame->pipeline->background->state;
    if (!frame->motion.found && (float)state->consecutive_stationary_frames < LOST_FRAMES)
        return -1;
    if (!frame->motion.moved) return 0;
    const otd_homography step = otd_compose(frame->motion.view, otd_invert(state->view));
    return otd_displacement(&step, &frame->context->grid);
}

/* The stages that work on the sample: registration, illumination and scene changes. */
static otd_scene_change analyze_frame(otd_frame_state *frame) {
    otd_workspace *work = &frame->pipeline->work;
    const otd_feature_args features = get_feature_args(frame);
    otd_align_frame(frame);
    otd_estimate_illumination(&(otd_illumination_args){
        frame->context, features.background, &work->measured, &work->sample, &work->illumination});
    otd_compute_frame_features(&features, get_camera_speed(frame));
    return otd_detect_scene_change(&features, frame->motion.moved,
                                   get_roi(frame->pipeline) != NULL);
}

/* The stages that work on the active tiles: features, classifier, holds and pixels. */
static void segment_frame(otd_frame_state *frame) {
    const otd_context *context = frame->context;
    otd_workspace *work = &frame->pipeline->work;
    const otd_background_model *background = frame->pipeline->background;
    const otd_feature_args features = get_feature_args(frame);
    const otd_run_list *runs = &work->gate.runs;
    memset(work->features.residual.luma, 0, (size_t)context->grid.count * sizeof(float));
    otd_for_runs(context, runs, otd_compute_residuals, &features);
    if (!frame->request->activates_all_tiles) otd_deactivate_quiet_groups(&features, &work->gate);
    otd_classify_cells(&(otd_classifier_args){&features, runs, frame->request->weights,
                                              &work->network, &work->labels});
    otd_apply_holds(&(otd_hold_args){context, background, work->features.flags, &work->components,
                                     &work->labels, &work->holds});
    otd_for_runs(context, runs, otd_classify_pixels,
                 &(otd_pixel_args){context, &frame->aligned, &background->reference,
                                   work->features.expected, work->network.outputs, &work->labels,
                                   &work->masks, frame->request->pixel_features});
}

static void update_model(otd_frame_state *frame, otd_scene_change change, int is_unreliable) {
    otd_view_state *state = &frame->pipeline->background->state;
    const otd_feature_args features = get_feature_args(frame);
    const otd_update_args update = get_update_args(frame, &features);
    state->lost = change.is_lost ? state->lost + 1 : 0;
    state->sudden = (uint32_t)change.is_sudden;
    /* What may be a transient fault must not reach the background. */
    if (is_unreliable && frame->context->schedule.is_automatic) {
        otd_update_candidates(&update);
    } else {
        otd_update_background(&update);
        otd_count_jumps(&frame->pipeline->work.holds, frame->context->schedule.rate, state);
    }
    otd_follow_camera(frame);
}

static void update_tracks(const otd_frame_state *frame, otd_frame_result *result) {
    const otd_homography *view = &frame->motion.view;
    const int has_moved = memcmp(view, &result->view, sizeof *view) != 0;
    result->motion = has_moved ? otd_compose(*view, otd_invert(result->view)) : otd_identity();
    if (!otd_is_plausible(&result->motion, &frame->context->grid)) result->motion = otd_identity();
    const otd_homography warp = frame->aligned.is_warped ? frame->aligned.view : otd_identity();
    otd_workspace *work = &frame->pipeline->work;
    otd_update_tracks(
        &(otd_tracking_args){frame->context, otd_get_foreground(&frame->context->grid, work),
                             work->features.flags, frame->pipeline->background->history.age,
                             &result->motion, &warp, &work->blobs, &work->label_map},
        &result->tracks);
}

static void paint_mask(const otd_frame_state *frame) {
    const otd_request *request = frame->request;
    const otd_workspace *work = &frame->pipeline->work;
    /* The warped frame's memory is free for this once the update has read it. */
    otd_plane scratch = work->warped.plane[0];
    scratch.step = 1;
    otd_paint_mask(&(otd_paint_args){frame->context, &work->masks, &frame->aligned, request->image,
                                     request->known, get_roi(frame->pipeline), &scratch,
                                     request->mask});
}

void otd_process_frame(otd_context *context, const otd_request *request, otd_pipeline *pipeline,
                       otd_frame_result *result) {
    otd_frame_state frame = {
        .context = context, .request = request, .pipeline = pipeline, .decorrelation = -1};
    const int learns = context->schedule.rate > 0,
              is_first = pipeline->background->state.frames == 0;
    otd_scene_change change = {.needs_reset = is_first || (learns && !update_scale(&frame))};
    int status = 0;
    otd_workspace_clear(&pipeline->work);
    if (!change.needs_reset) change = analyze_frame(&frame);

    const int resets = is_first || (learns && change.needs_reset);
    if (resets) {
        initialize_model(&frame, change);
        result->tracks.count = 0, result->motion = otd_identity();
        status = is_first ? 0 : OTD_NEW_VIEW | OTD_UNRELIABLE;
    } else {
        const int is_unreliable = change.is_lost || get_camera_speed(&frame) < 0 ||
                                  pipeline->background->state.overflowed;
        segment_frame(&frame);
        update_tracks(&frame, result);
        if (learns) update_model(&frame, change, is_unreliable);
        status =
            (is_unreliable || change.is_blind ? OTD_UNRELIABLE : 0) |
            (frame.motion.moved ? OTD_CAMERA_MOVING : 0) |
            (pipeline->work.illumination.fit.change > ILLUMINATION_CHANGE ? OTD_LIGHT_CHANGING : 0);
    }
    if (request->mask) paint_mask(&frame);
    if (learns && otd_restore_cached_view(&frame)) status |= OTD_NEW_VIEW;
    otd_pool_rest(context->pool);

    const otd_view_state *state = &pipeline->background->state;
    result->view = learns ? state->view : frame.motion.view;
    result->status = status | ((float)state->frames < LEARNING_FRAMES ? OTD_LEARNING : 0) |
                     (pipeline->work.blobs.has_overflowed ? OTD_TOO_MANY_OBJECTS : 0);
}
