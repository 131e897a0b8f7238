/* Stage: follows the foreground's blobs from frame to frame. It changes no mask, and nothing that
 * is learnt. */
#ifndef OTD_TRACKING_H
#define OTD_TRACKING_H

#include "tracking/labels.h"

typedef struct {
    const otd_context *context;
    otd_foreground foreground;
    const uint8_t *cell_flags;    /* otd_cell_flag */
    const float *candidate_age;   /* as in otd_candidates */
    const otd_homography *motion; /* from the last frame to this one */
    const otd_homography *view;   /* from the reference to this frame */
    otd_blob_list *blobs;
    otd_label_map *labels;
} otd_tracking_args;

void otd_update_tracks(const otd_tracking_args *args, otd_track_list *tracks);

#endif
