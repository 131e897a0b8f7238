/* The outputs of every stage, in one block. No value in it affects a later frame. */
#ifndef OTD_WORKSPACE_H
#define OTD_WORKSPACE_H

#include "registration/pyramid.h"
#include "temporal/holds.h"
#include "tracking/tracking.h"
#include "update/update.h"

typedef struct {
    otd_input input;
    otd_pixel_buffer warped;
    otd_pyramid frame_pyramid, reference_pyramid;
    otd_gate gate;
    otd_frame_moments measured;
    otd_sample sample;
    otd_illumination illumination;
    otd_features features;
    otd_network network;
    otd_cell_labels labels;
    otd_components components;
    otd_holds holds;
    otd_pixel_masks masks;
    otd_blob_list blobs;
    otd_label_map label_map;
    otd_update_buffers buffers;
    int32_t *sources; /* for moving the background model */

    otd_arena arena;
    size_t cleared_bytes; /* the start of the arena: planes that are 0 in inactive cells */
    /* To free. The last two are allocated on first use. */
    void *block;
    void *conversion; /* input.converted and input.hidden */
    void *warp_block; /* warped */
} otd_workspace;

/* Its size in bytes, with or without the blocks that are allocated on first use. */
uint64_t otd_workspace_size(const otd_grid *grid, const otd_settings *settings, int converts,
                            int warps);

/* Each returns 0 when out of memory. */
int otd_workspace_create(const otd_grid *grid, const otd_settings *settings, otd_workspace *work);
int otd_workspace_allow_converting(const otd_grid *grid, const otd_settings *settings,
                                   otd_workspace *work);
int otd_workspace_allow_warping(const otd_grid *grid, const otd_settings *settings,
                                otd_workspace *work);

void otd_workspace_free(otd_workspace *work);

/* Prepares it for a frame. */
void otd_workspace_clear(otd_workspace *work);

/* The last frame's foreground. */
static inline otd_foreground otd_get_foreground(const otd_grid *grid, otd_workspace *work) {
    return (otd_foreground){grid, &work->masks, &work->components, work->measured.moments.mean,
                            work->labels.score};
}

#endif
