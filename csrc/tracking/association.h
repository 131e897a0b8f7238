/* Relates the predicted tracks to the blobs. */
#ifndef OTD_ASSOCIATION_H
#define OTD_ASSOCIATION_H

#include "tracking/assignment.h"
#include "tracking/blobs.h"
#include "tracking/track.h"

/* Indices, or OTD_UNASSIGNED. */
typedef struct {
    int16_t blob[OTD_MAX_OBJECTS];        /* by track: the blob in which it is */
    int16_t first_track[OTD_MAX_OBJECTS]; /* by blob: the head of the list of the tracks in it */
    int16_t next_track[OTD_MAX_OBJECTS];  /* by track: the link of that list */
    int16_t parent[OTD_MAX_OBJECTS];      /* by blob: the track of which it is a fragment */
} otd_association;

/* Matches tracks and blobs one to one. A track that is left over may then merge into the blob that
 * covers it, and a blob that is left over may be a fragment of the track that covers it. */
void otd_associate_tracks(const otd_track_settings *settings, const otd_track_list *tracks,
                          const otd_blob_list *blobs, otd_association *association);

INLINE int otd_is_shared(const otd_association *association, int blob) {
    const int first = association->first_track[blob];
    return first != OTD_UNASSIGNED && association->next_track[first] != OTD_UNASSIGNED;
}

#endif
