#include "tracking/tracking.h"

#include "tracking/partition.h"

/* Two regions are abreast from these fractions of the greater height, and of the greater area. */
#define MIN_COMMON_HEIGHT 0.6f
#define MIN_AREA_RATIO 0.33f

/* A smaller fragment is noise in its parent's mask, and never separates from it. */
#define MIN_FRAGMENT_CELLS 6.0f
#define MIN_FRAGMENT_FRACTION 0.03f /* of the parent's area */

static void map_tracks(otd_track_list *list, const otd_homography *h) {
    if (otd_is_identity(h)) return;
    for (int t = 0; t < list->count; t++) otd_map_track(list->tracks + t, h);
}

/* Flags the cells of a stopped object that have kept their colour. What moves inside or in front of
 * it then forms blobs of its own. */
static void flag_static_cells(const otd_tracking_args *args, const otd_box *box, float min_age) {
    const otd_grid *grid = &args->context->grid;
    const float scale = 1 / (float)(1 << grid->shift);
    const int left = (int)clamp(box->low[0] * scale, 0, (float)grid->columns);
    const int right = (int)clamp((box->high[0] - 1) * scale + 1, 0, (float)grid->columns);
    const int bottom = (int)clamp((box->high[1] - 1) * scale + 1, 0, (float)grid->rows);
    for (int row = (int)clamp(box->low[1] * scale, 0, (float)grid->rows); row < bottom; row++) {
        const otd_span span = {otd_cell_index(grid, left, row), otd_cell_index(grid, right, row)};
        FOR_FLAGGED (args->foreground.masks->occupied, span, i)
            if (args->cell_flags[i] & OTD_CELL_MATCHED && args->candidate_age[i] >= min_age)
                args->blobs->cell_flags[i] = OTD_CELL_STATIC;
    }
}

/* Whether two regions stand side by side, and are of similar size. */
static int are_abreast(const otd_region *a, const otd_region *b) {
    const otd_box common = otd_intersect_boxes(&a->box, &b->box);
    return otd_get_side(&common, 1) >
               MIN_COMMON_HEIGHT * max_real(otd_get_side(&a->box, 1), otd_get_side(&b->box, 1)) &&
           min_real(a->area, b->area) > MIN_AREA_RATIO * max_real(a->area, b->area);
}

static int has_translated(const otd_box *from, const otd_box *to, const otd_grid *grid) {
    int result = 0;
    FOR_AXES (axis)
        result |= otd_get_translation(from, to, axis) >
                  TRACK_MIN_SEPARATION * otd_get_side(to, axis) + (float)(1 << grid->shift);
    return result;
}

/* A fragment is an object of its own once it has persisted, and has moved relative to its parent or
 * abreast of it. The parts on either side of a post do neither: each has a fixed edge. */
static int has_separated(const otd_grid *grid, const otd_track *fragment, const otd_region *region,
                         const otd_track *parent, const otd_region *parent_region) {
    otd_box carried = fragment->anchor.box;
    if (!(parent->flags & OTD_TRACK_STOPPED))
        FOR_AXES (axis) {
            const float offset = parent->filters[axis].velocity * (float)fragment->age;
            carried.low[axis] += offset, carried.high[axis] += offset;
        }
    const float min_area = max_real(MIN_FRAGMENT_CELLS * (float)(1 << 2 * grid->shift),
                                    MIN_FRAGMENT_FRACTION * parent->region.area);
    return fragment->flags & OTD_TRACK_CONFIRMED && region->area >= min_area &&
           has_translated(&fragment->anchor.box, &region->box, grid) &&
           (has_translated(&carried, &region->box, grid) || are_abreast(region, parent_region));
}

static void release_fragments(const otd_grid *grid, const otd_blob_list *list,
                              otd_association *association, otd_track *tracks) {
    for (int b = 0; b < list->count; b++) {
        const int t = association->first_track[b], parent = association->parent[b];
        if (t == OTD_UNASSIGNED || !(tracks[t].flags & OTD_TRACK_FRAGMENT)) continue;
        if (parent != OTD_UNASSIGNED) {
            const otd_region *remainder = &list->blobs[association->blob[parent]].region;
            if (!has_separated(grid, tracks + t, &list->blobs[b].region, tracks + parent,
                               remainder))
                continue;
            if (!(tracks[parent].flags & (OTD_TRACK_STOPPED | OTD_TRACK_MERGED)))
                otd_set_track_box(tracks + parent, &remainder->box);
        }
        tracks[t].flags &= ~(uint32_t)OTD_TRACK_FRAGMENT;
        association->parent[b] = OTD_UNASSIGNED;
    }
}

static void add_blob(otd_observation *observation, const otd_blob *blob) {
    observation->is_fragmented = observation->region.area > 0;
    observation->static_area += blob->is_static ? blob->region.area : 0;
    otd_merge_regions(&observation->region, &blob->region);
}

static void collect_observations(const otd_tracking_args *args, const otd_association *association,
                                 const otd_track_list *list, otd_observation *observations) {
    const otd_blob *blobs = args->blobs->blobs;
    memset(observations, 0, (size_t)list->count * sizeof *observations);
    for (int b = 0; b < args->blobs->count; b++) {
        const int t = association->first_track[b];
        if (otd_is_shared(association, b))
            otd_partition_blob(&args->foreground, blobs + b, t, association->next_track,
                               list->tracks, otd_get_owners(args->labels, blobs + b), observations);
        else if (t != OTD_UNASSIGNED)
            add_blob(observations + t, blobs + b);
    }
    for (int b = 0; b < args->blobs->count; b++)
        if (association->parent[b] != OTD_UNASSIGNED)
            add_blob(observations + association->parent[b], blobs + b);
}

/* A fragment gets its id, and starts its age, when it becomes an object. A track is reported from
 * when it is confirmed, or the classifier is confident of its blob. */
static void promote_track(otd_track_list *list, otd_track *track, const otd_blob *blob) {
    if (track->flags & OTD_TRACK_FRAGMENT) return;
    if (!track->id) track->id = ++list->last_id, track->age = 0;
    if (track->flags & OTD_TRACK_CONFIRMED || (float)blob->score >= TRACK_MIN_SCORE)
        track->flags |= OTD_TRACK_PUBLISHED;
}

/* An insertion sort, since only new tracks are out of order. Fragments come last. */
static void sort_tracks(otd_track_list *list) {
    for (int t = 1; t < list->count; t++)
        for (otd_track *track = list->tracks + t;
             track > list->tracks && (uint64_t)track[-1].id - 1 > (uint64_t)track->id - 1;
             track--) {
            const otd_track earlier = *track;
            *track = track[-1], track[-1] = earlier;
        }
}

/* Keeps the tracks that were observed, and up to `lost_capacity` that may reappear. */
static void correct_tracks(const otd_tracking_args *args, const otd_track_settings *settings,
                           const otd_association *association, int lost_capacity,
                           otd_track_list *list) {
    otd_observation observations[OTD_MAX_OBJECTS];
    int count = 0;
    collect_observations(args, association, list, observations);
    for (int t = 0; t < list->count; t++) lost_capacity -= observations[t].region.area > 0;
    for (int t = 0; t < list->count; t++) {
        otd_track *track = list->tracks + t;
        args->labels->track_ids[t] = 0;
        if (otd_update_visibility(track, settings, observations + t)) {
            const otd_blob *blob = args->blobs->blobs + association->blob[t];
            otd_correct_track(track, settings, observations + t, blob);
            promote_track(list, track, blob);
        } else if (!otd_coast_track(track, settings, observations[t].is_merged) ||
                   lost_capacity-- <= 0) {
            continue;
        }
        if (otd_is_reported(track)) args->labels->track_ids[t] = track->id;
        if (count++ != t) list->tracks[count - 1] = *track;
    }
    list->count = count;
}

/* Starts a track at each blob that has none, and records each blob's id. */
static void start_tracks(const otd_tracking_args *args, const otd_track_settings *settings,
                         const otd_association *association, otd_track_list *list) {
    otd_label_map *labels = args->labels;
    for (int b = 0; b < args->blobs->count; b++) {
        const otd_blob *blob = args->blobs->blobs + b;
        const int t = association->first_track[b], parent = association->parent[b];
        int64_t id = t == OTD_UNASSIGNED ? 0 : labels->track_ids[t];
        if (t == OTD_UNASSIGNED && list->count < OTD_MAX_OBJECTS) {
            otd_track *track = list->tracks + list->count++;
            *track = otd_create_track(settings, &blob->region, &blob->appearance);
            if (parent != OTD_UNASSIGNED) track->flags |= OTD_TRACK_FRAGMENT;
            promote_track(list, track, blob);
            if (otd_is_reported(track)) id = track->id;
        }
        labels->blob_ids[b] = otd_is_shared(association, b) ? OTD_SHARED_BLOB
                              : parent != OTD_UNASSIGNED    ? labels->track_ids[parent]
                                                            : id;
    }
}

void otd_update_tracks(const otd_tracking_args *args, otd_track_list *list) {
    const otd_track_settings settings = otd_get_track_settings(args->context);
    /* The blobs are in the reference's coordinates, so the tracks move there and back. */
    const otd_homography to_reference = otd_compose(otd_invert(*args->view), *args->motion);
    map_tracks(list, &to_reference);
    for (otd_track *track = list->tracks; track < list->tracks + list->count; track++) {
        otd_predict_track(track, &settings);
        if (track->flags & OTD_TRACK_STOPPED)
            flag_static_cells(args, &track->anchor.box, settings.stopped_frames / 2);
    }
    otd_find_blobs(&args->foreground, args->blobs);

    otd_association association;
    otd_associate_tracks(&settings, list, args->blobs, &association);
    release_fragments(settings.grid, args->blobs, &association, list->tracks);
    int lost_capacity = OTD_MAX_OBJECTS;
    for (int b = 0; b < args->blobs->count; b++)
        lost_capacity -= association.first_track[b] == OTD_UNASSIGNED;
    correct_tracks(args, &settings, &association, lost_capacity, list);
    start_tracks(args, &settings, &association, list);
    sort_tracks(list);
    map_tracks(list, args->view);
    args->labels->view = *args->view;
}
