/* All that a model has for frames of one size and type, and one frame's way through the stages. */
#ifndef OTD_PIPELINE_H
#define OTD_PIPELINE_H

#include "pipeline/view_cache.h"
#include "pipeline/workspace.h"

typedef struct {
    otd_image format; /* of the frames, with no data */
    otd_grid grid;    /* its window is the whole grid */
    otd_background_model *background;
    otd_view_cache views;
    otd_workspace work;
    otd_image roi; /* at the frames' size, as 0 and 255. Its data is NULL if there is none */
    otd_window roi_window; /* the tiles around it */
} otd_pipeline;

/* What the caller can ask about the last frame. Frames change it at rate 0 too. */
typedef struct {
    otd_homography motion; /* from the frame before */
    otd_homography view;   /* from the reference */
    int status;
    otd_track_list tracks;
} otd_frame_result;

typedef struct {
    const otd_image *image;
    const otd_image *known, *mask; /* either may be NULL */
    const int16_t *weights;        /* of the classifier */
    int activates_all_tiles;
    int8_t *pixel_features; /* NULL, or as in otd_pixel_args */
} otd_request;

/* The state of one frame. */
typedef struct {
    otd_context *context;
    const otd_request *request;
    otd_pipeline *pipeline;
    otd_aligned_frame aligned;
    otd_motion motion;
    float decorrelation; /* negative if it was not measured */
    int has_pyramid, is_registered;
} otd_frame_state;

/* A model with no frames learnt is initialised from this one. At rate 0 only `result` changes. */
void otd_process_frame(otd_context *context, const otd_request *request, otd_pipeline *pipeline,
                       otd_frame_result *result);

/* ---- camera.c ---- */

/* Converts the part of the frame in `window`, which becomes the context's. */
void otd_read_window(otd_frame_state *frame, otd_window window);

/* Reads, gates and, if the camera may have moved, registers the frame. Measures the sample. */
void otd_align_frame(otd_frame_state *frame);

/* Learns the camera's motion, and moves the background model after it when that is due. */
void otd_follow_camera(otd_frame_state *frame);

/* Just after the camera has stopped in a new view, goes back to a cached model of that view.
 * Returns whether there was one. */
int otd_restore_cached_view(otd_frame_state *frame);

#endif
