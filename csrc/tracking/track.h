/* The state of one track, and its update from one observation. */
#ifndef OTD_TRACK_H
#define OTD_TRACK_H

#include "tracking/blobs.h"
#include "tracking/kalman.h"

#define SIZE_OFFSET 8.0f /* pixels: added to a side, so that a small object has some noise too */

typedef enum {
    OTD_TRACK_CONFIRMED = 1, /* it has persisted; otherwise it is tentative */
    OTD_TRACK_STOPPED = 2,
    OTD_TRACK_MERGED = 4,    /* it shares a blob with other tracks, or is hidden in one */
    OTD_TRACK_FRAGMENT = 8,  /* its pixels belong to another track, until it moves on its own */
    OTD_TRACK_PUBLISHED = 16 /* it is reported whenever it is observed */
} otd_track_flag;

/* Between frames, lengths are in the pixels of the last frame after downscaling. Saved as it lies
 * in memory, so it has no padding. */
typedef struct {
    int64_t id;        /* 0 while it is a fragment */
    otd_region region; /* as last observed */
    otd_region anchor; /* the region when it last moved or stopped */
    otd_axis_filter filters[2];
    otd_appearance appearance;
    float evidence; /* rises in frames with a blob of its own, and falls in the others */
    int32_t age, stationary_frames, missed_frames;
    int32_t occluded_frames; /* consecutive ones in which a shared blob hid nearly all of it */
    uint32_t flags;
} otd_track;

typedef struct {
    int64_t last_id;
    int count;
    otd_track tracks[OTD_MAX_OBJECTS]; /* by id, which is oldest first */
} otd_track_list;

/* The pixels that a track was given in this frame. */
typedef struct {
    otd_region region;
    float static_area;
    uint8_t is_occluded[2][2]; /* by axis and edge: another object may hide the true edge */
    uint8_t is_merged, is_fragmented;
} otd_observation;

INLINE otd_box otd_get_track_box(const otd_track *track) {
    const otd_axis_filter *x = &track->filters[0], *y = &track->filters[1];
    return (otd_box){{otd_get_edge(x, 0), otd_get_edge(y, 0)},
                     {otd_get_edge(x, 1), otd_get_edge(y, 1)}};
}

/* Whether the last frame's results include it. */
INLINE int otd_is_reported(const otd_track *track) {
    return track->flags & OTD_TRACK_PUBLISHED && !track->missed_frames;
}

/* Durations in frames, and rates per frame, at the actual frame rate. */
typedef struct {
    const otd_grid *grid;
    float time_step; /* the frame interval over the default one */
    float confirmation_frames, stopped_frames, max_missed_frames, min_merge_evidence;
    float adaptation_rate;
} otd_track_settings;

otd_track_settings otd_get_track_settings(const otd_context *context);

/* The variance of a measured edge. */
float otd_get_edge_variance(const otd_track *track);

otd_track otd_create_track(const otd_track_settings *settings, const otd_region *region,
                           const otd_appearance *appearance);
void otd_set_track_box(otd_track *track, const otd_box *box);
void otd_map_track(otd_track *track, const otd_homography *h);
void otd_predict_track(otd_track *track, const otd_track_settings *settings);

/* Returns whether the observation shows the track. A sliver of a shared blob does so only briefly:
 * after that it is more likely a part of the occluder. Call it once per frame. */
int otd_update_visibility(otd_track *track, const otd_track_settings *settings,
                          const otd_observation *observation);

/* `blob` is the one that the track was associated with. */
void otd_correct_track(otd_track *track, const otd_track_settings *settings,
                       const otd_observation *observation, const otd_blob *blob);

/* For a track without pixels in this frame. Returns whether it may still reappear. */
int otd_coast_track(otd_track *track, const otd_track_settings *settings, int is_merged);

#endif
