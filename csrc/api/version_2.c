/* Reads format 2. It had no statistics for the classifier or the gate, and no Kalman filters. */
#include "api/format.h"
#include "update/transform.h"
#include "update/update.h"

typedef struct {
    otd_homography view, step;
    otd_scale scale;
    uint32_t frames, seeded, resumed, replaced, sudden, stationary_frames_in_view;
    uint32_t consecutive_stationary_frames, lost, overflowed;
    float decorrelation, speckle, occupied_frames, jump_frames, light, hold;
} version_2_state;

typedef struct {
    int64_t id;
    otd_region region;
    otd_box full_box;
    float velocity[2], anchor_centroid[2];
    int32_t stationary_frames, age, unmerged_frames, merged_frames, missed_frames;
} version_2_track;

_Static_assert(sizeof(version_2_state) == 216 && sizeof(version_2_track) == 88,
               "the format is fixed");

/* The covariances are those of a new track. The colours are learnt in the next frames. */
static otd_track convert_track(const otd_track_settings *settings, const version_2_track *old) {
    otd_track track =
        otd_create_track(settings, &(otd_region){.box = old->full_box}, &(otd_appearance){0});
    track.id = old->id, track.region = track.anchor = old->region;
    FOR_AXES (axis) {
        track.filters[axis].velocity = old->velocity[axis];
        track.anchor.centroid[axis] = old->anchor_centroid[axis];
    }
    track.age = old->age, track.stationary_frames = old->stationary_frames;
    track.missed_frames = old->missed_frames;
    track.evidence = min_real((float)old->unmerged_frames, settings->max_missed_frames);
    track.flags =
        OTD_TRACK_PUBLISHED |
        (track.evidence >= settings->confirmation_frames ? OTD_TRACK_CONFIRMED : 0) |
        ((float)old->stationary_frames >= settings->stopped_frames ? OTD_TRACK_STOPPED : 0) |
        (old->merged_frames ? OTD_TRACK_MERGED : 0);
    return track;
}

void otd_transfer_version_2_tracks(otd_transfer *t, const otd_context *context, otd_track *tracks,
                                   int count) {
    for (int n = 0; n < count; n++) {
        version_2_track old;
        otd_transfer_bytes(t, &old, sizeof old);
        if (t->mode != OTD_TRANSFER_READ) continue;
        const otd_track_settings settings = otd_get_track_settings(context);
        tracks[n] = convert_track(&settings, &old);
    }
}

void otd_finish_migration(const otd_context *context, otd_background_model *background) {
    const otd_grid *grid = &context->grid;
    const otd_candidates *history = &background->history;
    for (int i = 0; i < grid->count; i++) {
        /* Foreground, shadow and expired keep their values. Light, ghost and returned are stale. */
        const int kept =
            history->label[i] & (OTD_LABEL_FOREGROUND | OTD_LABEL_SHADOW | OTD_LABEL_EXPIRED);
        history->label[i] = (uint8_t)(kept ? kept : history->label[i] ? OTD_LABEL_STALE : 0);
        history->score[i] = kept & OTD_LABEL_FOREGROUND ? MAX_FEATURE : 0;
    }
    /* A candidate that was measured on every row would not match the rows that are read now. */
    if (grid->row_step > 1)
        memset(history->candidate, 0, sizeof(float) * grid->channels * grid->count);
    otd_reset_statistics(grid, background);
    otd_subsample_background(context, background);
}

void otd_transfer_version_2(otd_transfer *t, const otd_context *context,
                            otd_background_model *background) {
    const otd_grid *grid = &context->grid;
    const otd_noise *noise = &background->noise;
    const otd_candidates *history = &background->history;
    const int channels = grid->channels;
    version_2_state state;
    otd_transfer_bytes(t, &state, sizeof state);
    otd_transfer_basis_moments(t, &background->basis);
    otd_transfer_planes(t, grid, &otd_signed_plane, background->basis.columns,
                        background->basis.rank * channels);
    otd_transfer_planes(t, grid, &otd_positive_plane, noise->variance.luma, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, noise->variance.colour, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, noise->variance.texture, 1);
    /* The local variance of the reference, which the features derive from it. */
    t->at += (uint64_t)grid->rows * grid->columns * sizeof(float);
    otd_transfer_planes(t, grid, &otd_positive_plane, background->statistics.unsettled_fraction, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, noise->observation_count, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, history->candidate, channels);
    otd_transfer_planes(t, grid, &otd_positive_plane, history->age, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, history->recurrence, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, history->previous_background, channels);
    otd_transfer_planes(t, grid, &otd_positive_plane, history->previous_texture, 1);
    otd_transfer_planes(t, grid, &otd_positive_plane, history->previous_observation_count, 1);
    otd_transfer_planes(t, grid, &otd_byte_plane, history->ttl_frames, 1);
    otd_transfer_planes(t, grid, &otd_byte_plane, history->displacement_cells, 1);
    otd_transfer_planes(t, grid, &otd_byte_plane, history->label, 1);
    t->at += (uint64_t)grid->rows * grid->columns; /* the sign of the last frame's change */
    otd_transfer_reference(t, grid, &background->reference);
    if (t->mode != OTD_TRANSFER_READ) return;

    memcpy(&background->state, &state, offsetof(version_2_state, speckle));
    background->state.occupied_frames = state.occupied_frames;
    background->state.jump_frames = state.jump_frames;
    background->state.hold = state.hold;
    if (!(t->is_valid &= otd_is_valid_view_state(&background->state, grid))) return;
    otd_finish_migration(context, background);
}
