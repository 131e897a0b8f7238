#include "tracking/track.h"

#include <math.h>

#define MAX_TIME_STEP 2.0f /* the noise grows no further at lower frame rates */
#define INITIAL_SPEED 0.5f /* object sizes per frame: the standard deviation of a new track's */
#define SIZE_NOISE 0.03f   /* object sizes: the standard deviation of the growth in a frame */
#define EDGE_GATE 2.5f     /* standard deviations, beyond which an edge is an outlier */
#define SHRINK_RATIO 0.4f  /* a size follows an outlier this much slower inwards than outwards */

#define MIN_VISIBLE_FRACTION 0.12f /* of a box: less in a shared blob is a sliver */
#define MANOEUVRE_GATE 2.0f /* standard deviations of an edge: a greater translation is a turn */

#define MIN_CONFIRMATION_FRAMES 4.0f  /* at the actual rate: outlasts a raindrop or an insect */
#define MAX_CONFIRMATION_FRAMES 20.0f /* at the default rate; it overrides that minimum */

/* Evidence, in frames with a blob of the track's own. */
#define MAX_EVIDENCE 100.0f
#define TENTATIVE_MISS_COST 2.0f
#define CONFIRMED_MISS_COST 0.5f
#define MERGE_COST 0.7f /* times the fraction of the shared blob that other tracks have */

static int32_t increment_saturating(int32_t count) { return count + (count < INT32_MAX); }

static void set_flag(otd_track *track, otd_track_flag flag, int is_set) {
    track->flags = is_set ? track->flags | flag : track->flags & ~(uint32_t)flag;
}

otd_track_settings otd_get_track_settings(const otd_context *context) {
    const otd_settings *settings = context->settings;
    const float time_scale = otd_get_time_scale(settings);
    /* At the lowest rates an object may be in one frame only. */
    const float confirmation =
        min_real(max_real(TRACK_CONFIRMATION_FRAMES * time_scale, MIN_CONFIRMATION_FRAMES),
                 MAX_CONFIRMATION_FRAMES * time_scale);
    return (otd_track_settings){
        .grid = &context->grid,
        .time_step = min_real(1 / time_scale, MAX_TIME_STEP),
        .confirmation_frames = max_real(floorf(confirmation), 1),
        .stopped_frames = otd_scale_duration(settings, STOPPED_FRAMES),
        .max_missed_frames = otd_scale_duration(settings, TRACK_MAX_MISSED_FRAMES),
        .min_merge_evidence = otd_scale_duration(settings, TRACK_MIN_MERGE_FRAMES),
        .adaptation_rate = otd_scale_rate(settings, TRACK_ADAPTATION_RATE)};
}

/* Noise is proportional to an object's size, which stands for its distance from the camera. */
static float get_squared_size(const otd_track *track) {
    return (track->filters[0].size + SIZE_OFFSET) * (track->filters[1].size + SIZE_OFFSET);
}

float otd_get_edge_variance(const otd_track *track) {
    return square(TRACK_EDGE_NOISE) * get_squared_size(track);
}

static otd_filter_noise get_noise(const otd_track *track, const otd_track_settings *settings) {
    const float squared_size = get_squared_size(track), step = settings->time_step;
    return (otd_filter_noise){.edge = otd_get_edge_variance(track),
                              .size = square(SIZE_NOISE) * squared_size * step,
                              .velocity = square(TRACK_ACCELERATION * step) * squared_size * step,
                              .initial_velocity = square(INITIAL_SPEED * step) * squared_size};
}

static void add_evidence(otd_track *track, const otd_track_settings *settings, float amount) {
    const float limit = track->flags & OTD_TRACK_FRAGMENT ? settings->confirmation_frames
                                                          : MAX_EVIDENCE / settings->time_step;
    track->evidence = min_real(track->evidence + amount, limit);
    if (track->evidence >= settings->confirmation_frames) track->flags |= OTD_TRACK_CONFIRMED;
}

otd_track otd_create_track(const otd_track_settings *settings, const otd_region *region,
                           const otd_appearance *appearance) {
    otd_track track = {.region = *region, .anchor = *region, .appearance = *appearance};
    FOR_AXES (axis) track.filters[axis].size = otd_get_side(&region->box, axis);
    const otd_filter_noise noise = get_noise(&track, settings);
    FOR_AXES (axis)
        track.filters[axis] =
            otd_create_filter(region->box.low[axis], region->box.high[axis], &noise);
    add_evidence(&track, settings, 1);
    return track;
}

void otd_set_track_box(otd_track *track, const otd_box *box) {
    FOR_AXES (axis) {
        track->filters[axis].centre = otd_get_centre(box, axis);
        track->filters[axis].size = max_real(otd_get_side(box, axis), 1);
    }
}

void otd_map_track(otd_track *track, const otd_homography *h) {
    const otd_box box = otd_get_track_box(track), mapped = otd_map_box(h, &box);
    otd_set_track_box(track, &mapped);
    track->region = otd_map_region(h, &track->region);
    track->anchor = otd_map_region(h, &track->anchor);
}

void otd_predict_track(otd_track *track, const otd_track_settings *settings) {
    const otd_filter_noise noise = get_noise(track, settings);
    FOR_AXES (axis) {
        otd_predict_filter(&track->filters[axis], &noise);
        otd_limit_filter(&track->filters[axis]);
    }
    track->age = increment_saturating(track->age);
}

/* Whether the frame's border or a fixed occluder hides the true edge. An occluder holds an edge in
 * place, short of its prediction, while the opposite edge keeps the track's speed. */
static int is_clipped(const otd_track *track, const otd_grid *grid, const otd_box *box, int axis,
                      int edge) {
    const float position = otd_get_box_edge(box, axis, edge);
    if (edge ? position >= (float)(axis ? grid->height : grid->width) : position <= 0) return 1;
    const otd_box *last = &track->region.box;
    const float step = fabsf(position - otd_get_box_edge(last, axis, edge));
    const float opposite_step =
        fabsf(otd_get_box_edge(box, axis, !edge) - otd_get_box_edge(last, axis, !edge));
    return 4 * step < opposite_step &&
           (position < otd_get_edge(&track->filters[axis], edge)) == edge &&
           fabsf(track->filters[axis].velocity) > 0.75f * opposite_step;
}

/* The edge with the smaller innovation gives the motion. If the other is an outlier, the object has
 * been divided, or joined by another, and only its size adapts. */
static void correct_axis(otd_track *track, const otd_track_settings *settings,
                         const otd_observation *observation, int axis, float variance) {
    otd_axis_filter *filter = &track->filters[axis];
    const otd_box *box = &observation->region.box;
    const float edges[2] = {box->low[axis], box->high[axis]};
    const int clipped[2] = {is_clipped(track, settings->grid, box, axis, 0),
                            is_clipped(track, settings->grid, box, axis, 1)};
    const int first =
        fabsf(edges[1] - otd_get_edge(filter, 1)) < fabsf(edges[0] - otd_get_edge(filter, 0));
    const float rate = max_real(settings->adaptation_rate, 1 / (float)max_int(track->age, 1));
    float gate = INFINITY;
    const otd_box predicted = otd_get_track_box(track);
    const float excess = square(otd_get_translation(&predicted, box, axis)) -
                         square(MANOEUVRE_GATE) * (variance + filter->cc);
    if (excess > 0 && !observation->is_merged) otd_add_manoeuvre(filter, excess);
    for (int n = 0, edge = first; n < 2; n++, edge = !edge) {
        if (clipped[edge] || observation->is_occluded[axis][edge]) continue;
        const float offset = edges[edge] - otd_get_edge(filter, edge);
        if (!otd_correct_filter(filter, edge, edges[edge], variance, gate) &&
            !observation->is_fragmented)
            otd_shift_edge(filter, edge, offset * rate * ((offset > 0) == edge ? 1 : SHRINK_RATIO));
        gate = EDGE_GATE;
    }
    /* A clipped edge bounds the true one from the inside. */
    for (int edge = 0; edge < 2; edge++) {
        const float offset = edges[edge] - otd_get_edge(filter, edge);
        if (clipped[edge] && (offset > 0) == edge) otd_shift_edge(filter, edge, offset);
    }
    if (clipped[0] && clipped[1]) filter->velocity = 0;
    otd_limit_filter(filter);
}

/* Holes in the mask shift the centroid, so an edge must move too. A stopped object also loses edges
 * when it is occluded, or absorbed cell by cell: while most of its pixels are static, or few are
 * left, its whole box must move. */
static int has_moved(const otd_track *track, const otd_observation *observation) {
    const otd_region *region = &track->region, *anchor = &track->anchor;
    const int needs_translation =
        track->flags & OTD_TRACK_STOPPED &&
        (2 * observation->static_area > region->area || 4 * region->area < anchor->area);
    float distance = 0;
    FOR_AXES (axis) {
        const float edge_shift = max_real(fabsf(region->box.low[axis] - anchor->box.low[axis]),
                                          fabsf(region->box.high[axis] - anchor->box.high[axis]));
        const float centroid_shift = fabsf(region->centroid[axis] - anchor->centroid[axis]);
        distance += square(needs_translation ? otd_get_translation(&anchor->box, &region->box, axis)
                                             : min_real(centroid_shift, edge_shift));
    }
    return distance >= square(STOPPED_DISTANCE);
}

/* In a shared blob, the box extends behind the other objects as far as the filter estimates. */
static void extend_occluded_edges(otd_track *track, const otd_observation *observation,
                                  const otd_box *bounds) {
    const otd_box full = otd_get_track_box(track), estimate = otd_intersect_boxes(&full, bounds);
    otd_box *box = &track->region.box;
    FOR_AXES (axis) {
        if (observation->is_occluded[axis][0])
            box->low[axis] = min_real(box->low[axis], estimate.low[axis]);
        if (observation->is_occluded[axis][1])
            box->high[axis] = max_real(box->high[axis], estimate.high[axis]);
        track->region.centroid[axis] = otd_get_centre(box, axis);
    }
}

int otd_update_visibility(otd_track *track, const otd_track_settings *settings,
                          const otd_observation *observation) {
    const float min_area = MIN_VISIBLE_FRACTION * track->filters[0].size * track->filters[1].size;
    const int is_occluded = observation->is_merged && observation->region.area < min_area;
    track->occluded_frames = is_occluded ? increment_saturating(track->occluded_frames) : 0;
    return observation->region.area > 0 &&
           (float)track->occluded_frames <= settings->confirmation_frames;
}

void otd_correct_track(otd_track *track, const otd_track_settings *settings,
                       const otd_observation *observation, const otd_blob *blob) {
    const float variance = otd_get_edge_variance(track);
    FOR_AXES (axis) correct_axis(track, settings, observation, axis, variance);
    track->region = observation->region, track->missed_frames = 0;
    set_flag(track, OTD_TRACK_MERGED, observation->is_merged);
    add_evidence(track, settings,
                 observation->is_merged
                     ? -MERGE_COST * (1 - observation->region.area / blob->region.area)
                     : 1);
    if (observation->is_merged)
        extend_occluded_edges(track, observation, &blob->region.box);
    else if (!observation->is_fragmented)
        for (int band = 0; band < COLOUR_BANDS; band++)
            otd_blend_colour(&track->appearance.bands[band], &blob->appearance.bands[band],
                             settings->adaptation_rate);
    if (track->flags & OTD_TRACK_FRAGMENT) return;

    track->stationary_frames = increment_saturating(track->stationary_frames);
    if (has_moved(track, observation)) track->stationary_frames = 0, track->anchor = track->region;
    const int is_stopped = (float)track->stationary_frames >= settings->stopped_frames;
    if (is_stopped && !(track->flags & OTD_TRACK_STOPPED)) track->anchor = track->region;
    set_flag(track, OTD_TRACK_STOPPED, is_stopped);
}

int otd_coast_track(otd_track *track, const otd_track_settings *settings, int is_merged) {
    const otd_box box = otd_get_track_box(track);
    const otd_box frame = {{0, 0}, {(float)settings->grid->width, (float)settings->grid->height}};
    track->missed_frames = increment_saturating(track->missed_frames);
    set_flag(track, OTD_TRACK_MERGED, is_merged);
    add_evidence(track, settings,
                 track->flags & OTD_TRACK_CONFIRMED ? -CONFIRMED_MISS_COST : -TENTATIVE_MISS_COST);
    return track->evidence > 0 && (float)track->missed_frames <= settings->max_missed_frames &&
           !(track->flags & OTD_TRACK_FRAGMENT) && otd_get_overlap(&box, &frame) > 0;
}
