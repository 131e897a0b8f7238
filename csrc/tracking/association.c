#include "tracking/association.h"

#include <math.h>

#include "tracking/box_index.h"

#define MAX_DEVIATION 0.7f      /* object sizes: bounds the gate of a lost track */
#define TURN_DEVIATION 0.8f     /* speeds: widens the gate, so that an object may reverse at once */
#define COLOUR_WEIGHT 0.9f      /* the fraction of the affinity that opposite colours take away */
#define TENTATIVE_PRIORITY 0.5f /* factors on a track's affinities in the assignment */
#define LOST_PRIORITY 0.8f
#define FRAGMENT_MARGIN                                                                            \
    0.08f /* sides of a track's box: how far its fragments may reach beyond it */

typedef struct {
    const otd_track_settings *settings;
    const otd_track *tracks;
    const otd_blob *blobs;
    otd_box_index index; /* of the blobs */
} association_args;

static int is_established(const otd_track *track) {
    return track->id && track->flags & OTD_TRACK_CONFIRMED;
}

/* From 0 to 1: the product of the agreement in position, in size and in colour. It is 0 outside the
 * gate. `variance` is that of the innovation of the centre. */
static float get_affinity(const association_args *args, const otd_track *track, const otd_box *box,
                          const float variance[2], const otd_blob *blob) {
    const float padding = (float)(1 << args->settings->grid->shift);
    float distance = 0, affinity = 1, colour_distance = 0;
    FOR_AXES (axis) {
        const float a = otd_get_side(box, axis), b = otd_get_side(&blob->region.box, axis);
        distance += square(otd_get_translation(box, &blob->region.box, axis)) / variance[axis];
        affinity *= (min_real(a, b) + padding) / (max_real(a, b) + padding);
    }
    if (distance > square(TRACK_GATE)) return 0;
    for (int band = 0; band < COLOUR_BANDS; band++)
        colour_distance +=
            otd_compare_colours(&track->appearance.bands[band], &blob->appearance.bands[band],
                                args->settings->grid->channels);
    return affinity * (1 - COLOUR_WEIGHT * colour_distance / COLOUR_BANDS) /
           (1 + distance / TRACK_GATE);
}

/* Lists the blobs that the track may match. Returns the blob that it overlaps most, if any. */
static int find_candidates(const association_args *args, const otd_track *track,
                           otd_edge_list *edges) {
    const otd_box box = otd_get_track_box(track);
    const float size = max_real(otd_get_side(&box, 0), otd_get_side(&box, 1)) + SIZE_OFFSET;
    float variance[2], max_overlap = 0;
    FOR_AXES (axis)
        variance[axis] = min_real(track->filters[axis].cc, square(MAX_DEVIATION * size)) +
                         otd_get_edge_variance(track) +
                         square(TURN_DEVIATION * track->filters[axis].velocity);
    const otd_box gate =
        otd_pad_box(&box, TRACK_GATE * sqrtf(variance[0]), TRACK_GATE * sqrtf(variance[1]));
    const float priority = (is_established(track) ? 1 : TENTATIVE_PRIORITY) *
                           (track->missed_frames ? LOST_PRIORITY : 1);
    int covering = OTD_UNASSIGNED, b;
    edges->count = 0;
    for (otd_index_set near = otd_query_index(&args->index, &gate); otd_pop_item(&near, &b);) {
        const otd_blob *blob = args->blobs + b;
        const float overlap = otd_get_overlap(&box, &blob->region.box);
        const float affinity = get_affinity(args, track, &box, variance, blob) -
                               TRACK_MIN_AFFINITY * (overlap > 0 ? 1 : 2);
        if (affinity > 0) otd_add_edge(edges, b, 1 + (int)(priority * affinity * (INT16_MAX - 1)));
        if (overlap > max_overlap) max_overlap = overlap, covering = b;
    }
    return covering;
}

static int is_unclaimed(const association_args *args, const otd_association *association, int b) {
    const int t = association->first_track[b];
    return t == OTD_UNASSIGNED || args->tracks[t].flags & OTD_TRACK_FRAGMENT;
}

/* An established track joins the blob that covers it, or takes an unclaimed one that it covers, if
 * that may be the rest of it: the blob is large or was its fragment, or the track has stopped. */
static int can_merge(const association_args *args, const otd_association *association,
                     const otd_track *track, int b) {
    const otd_box box = otd_get_track_box(track), *blob_box = &args->blobs[b].region.box;
    const float overlap = otd_get_overlap(&box, blob_box);
    const int is_recent = (float)track->missed_frames <= args->settings->confirmation_frames;
    if (!is_established(track)) return 0;
    if (is_unclaimed(args, association, b) &&
        overlap > TRACK_MIN_COVER * otd_get_box_area(blob_box))
        return track->flags & OTD_TRACK_STOPPED ||
               (is_recent && (association->first_track[b] != OTD_UNASSIGNED ||
                              4 * args->blobs[b].region.area > track->region.area));
    return overlap > TRACK_MIN_COVER * otd_get_box_area(&box) &&
           (track->flags & OTD_TRACK_MERGED ||
            (is_recent && track->evidence >= args->settings->min_merge_evidence));
}

static void merge_track(const association_args *args, int t, int b, otd_association *association) {
    const int first = association->first_track[b];
    if (first != OTD_UNASSIGNED && is_unclaimed(args, association, b))
        association->blob[first] = OTD_UNASSIGNED;
    else
        association->next_track[t] = (int16_t)first;
    association->blob[t] = (int16_t)b, association->first_track[b] = (int16_t)t;
}

/* A moving track takes the blobs inside its box, as when a post divides its object, unless they
 * make it outgrow that box. A stopped track takes all that touch it. */
static void claim_fragments(const association_args *args, int t, otd_association *association) {
    const otd_track *track = args->tracks + t;
    const int is_stopped = track->flags & OTD_TRACK_STOPPED;
    const otd_box box = is_stopped ? track->anchor.box : otd_get_track_box(track);
    const otd_box bounds = otd_pad_box(&box, FRAGMENT_MARGIN * otd_get_side(&box, 0) + 1,
                                       FRAGMENT_MARGIN * otd_get_side(&box, 1) + 1);
    const int own = association->blob[t];
    otd_box whole = otd_is_shared(association, own) ? box : args->blobs[own].region.box;
    int b;
    for (otd_index_set near = otd_query_index(&args->index, &bounds); otd_pop_item(&near, &b);) {
        if (!is_unclaimed(args, association, b) || association->parent[b] != OTD_UNASSIGNED)
            continue;
        const otd_box *part = &args->blobs[b].region.box, united = otd_unite_boxes(&whole, part);
        const float cover = otd_get_overlap(&bounds, part) / otd_get_box_area(part);
        const int fits = cover > TRACK_MIN_COVER &&
                         otd_get_side(&united, 0) <= otd_get_side(&bounds, 0) &&
                         otd_get_side(&united, 1) <= otd_get_side(&bounds, 1);
        if (fits || (is_stopped && cover > 0)) association->parent[b] = (int16_t)t, whole = united;
    }
}

void otd_associate_tracks(const otd_track_settings *settings, const otd_track_list *tracks,
                          const otd_blob_list *blobs, otd_association *association) {
    association_args args = {.settings = settings, .tracks = tracks->tracks, .blobs = blobs->blobs};
    otd_edge_list edges[OTD_MAX_OBJECTS];
    int16_t covering[OTD_MAX_OBJECTS];
    otd_clear_index(&args.index, settings->grid);
    for (int b = 0; b < blobs->count; b++) {
        otd_insert_box(&args.index, &blobs->blobs[b].region.box, b);
        association->parent[b] = OTD_UNASSIGNED;
    }
    for (int t = 0; t < tracks->count; t++) {
        covering[t] = (int16_t)find_candidates(&args, tracks->tracks + t, edges + t);
        association->next_track[t] = OTD_UNASSIGNED;
    }
    otd_solve_assignment(edges, tracks->count, blobs->count, association->blob,
                         association->first_track);
    for (int t = 0; t < tracks->count; t++)
        if (association->blob[t] == OTD_UNASSIGNED && covering[t] != OTD_UNASSIGNED &&
            can_merge(&args, association, tracks->tracks + t, covering[t]))
            merge_track(&args, t, covering[t], association);
    for (int t = 0; t < tracks->count; t++)
        if (association->blob[t] != OTD_UNASSIGNED &&
            !(tracks->tracks[t].flags & OTD_TRACK_FRAGMENT))
            claim_fragments(&args, t, association);
}
