#include "model/background_model.h"

#include <stdlib.h>

#define PLANES(name, planes, size, low, high, spreads)                                             \
    {offsetof(otd_background_model, name), OTD_##planes, size, low, high, spreads}
#define POSITIVE(name, planes) PLANES(name, planes, 4, 0, MAX_STATE_VALUE, 0)
#define SIGNED(name, planes, spreads)                                                              \
    PLANES(name, planes, 4, -MAX_STATE_VALUE, MAX_STATE_VALUE, spreads)
#define NOISE(name) PLANES(name, ONE_PLANE, 4, 0, MAX_STATE_VALUE, 1)
#define BYTES(name) PLANES(name, ONE_PLANE, 1, 0, UINT8_MAX, 0)

/* The order is that of a saved model. */
const otd_state_plane otd_state_planes[OTD_STATE_PLANE_COUNT] = {
    SIGNED(basis.columns, PLANE_PER_CHANNEL_AND_RANK, 1),
    NOISE(noise.variance.luma),
    NOISE(noise.variance.colour),
    NOISE(noise.variance.texture),
    POSITIVE(noise.observation_count, ONE_PLANE),
    NOISE(statistics.mean_log.luma),
    NOISE(statistics.mean_log.colour),
    NOISE(statistics.mean_log.texture),
    NOISE(statistics.mean_log_temporal),
    NOISE(statistics.recent_log_temporal),
    NOISE(statistics.low_log_total),
    SIGNED(statistics.median_residual, PLANE_PER_CHANNEL, 0),
    SIGNED(statistics.last_residual, PLANE_PER_CHANNEL, 0),
    POSITIVE(statistics.last_texture_residual, ONE_PLANE),
    POSITIVE(statistics.unsettled_fraction, ONE_PLANE),
    POSITIVE(history.candidate, PLANE_PER_CHANNEL),
    POSITIVE(history.age, ONE_PLANE),
    POSITIVE(history.recurrence, ONE_PLANE),
    POSITIVE(history.previous_background, PLANE_PER_CHANNEL),
    POSITIVE(history.previous_texture, ONE_PLANE),
    POSITIVE(history.previous_observation_count, ONE_PLANE),
    BYTES(history.ttl_frames),
    BYTES(history.displacement_cells),
    BYTES(history.stale_frames),
    BYTES(history.label),
    BYTES(history.score),
};

int otd_get_plane_count(const otd_state_plane *entry, const otd_background_model *background,
                        const otd_grid *grid) {
    return entry->planes == OTD_ONE_PLANE           ? 1
           : entry->planes == OTD_PLANE_PER_CHANNEL ? grid->channels
                                                    : grid->channels * background->basis.rank;
}

uint8_t *otd_plane_data(const otd_state_plane *entry, const otd_background_model *background) {
    uint8_t *data;
    memcpy(&data, (const uint8_t *)background + entry->pointer, sizeof data);
    return data;
}

static void lay_out(otd_background_model *background, const otd_grid *grid,
                    const otd_settings *settings) {
    otd_arena *arena = &background->arena;
    otd_reference *reference = &background->reference;
    const uint64_t cells = (uint64_t)grid->count, rank = (uint64_t)settings->rank;
    background->basis.rank = settings->rank;
    for (int n = 0; n < OTD_STATE_PLANE_COUNT; n++) {
        const otd_state_plane *entry = &otd_state_planes[n];
        void *data = otd_arena_alloc(arena, cells * otd_get_plane_count(entry, background, grid),
                                     entry->size);
        memcpy((uint8_t *)background + entry->pointer, &data, sizeof data);
    }
    background->basis.moments = otd_arena_alloc(arena, rank * rank, sizeof(float));
    background->basis.coefficients = otd_arena_alloc(arena, rank, sizeof(float));
    background->gate.mean =
        otd_arena_alloc(arena, (uint64_t)otd_get_tile_count(grid), sizeof(float));
    background->gate.deviation =
        otd_arena_alloc(arena, (uint64_t)otd_get_tile_count(grid), sizeof(float));
    reference->moments.mean = otd_arena_alloc(arena, cells * grid->channels, sizeof(float));
    if (settings->pixel_format != OTD_PACKED)
        reference->moments.yuv = otd_arena_alloc(arena, 3 * cells, sizeof(float));
    reference->moments.variance = otd_arena_alloc(arena, cells, sizeof(float));
    reference->pixels = otd_alloc_grid_buffer(arena, settings->pixel_format, grid);
    reference->fraction = otd_alloc_grid_buffer(arena, settings->pixel_format, grid);
}

otd_background_model otd_get_background_layout(const otd_grid *grid, const otd_settings *settings) {
    otd_background_model background = {0};
    lay_out(&background, grid, settings);
    return background;
}

otd_background_model *otd_create_background(const otd_grid *grid, const otd_settings *settings) {
    otd_background_model *background = malloc(sizeof *background);
    if (!background) return NULL;
    *background = otd_get_background_layout(grid, settings);
    if (!(background->block = otd_arena_commit(&background->arena))) {
        free(background);
        return NULL;
    }
    lay_out(background, grid, settings);
    return background;
}

void otd_free_background(otd_background_model *background) {
    if (background) free(background->block);
    free(background);
}

void otd_clear_background(otd_background_model *background) {
    memset(background->arena.base, 0, (size_t)background->arena.used);
    background->state =
        (otd_view_state){.view = otd_identity(), .step = otd_identity(), .scale.gain = 1};
}

void otd_copy_background(const otd_background_model *from, otd_background_model *to) {
    to->state = from->state;
    memcpy(to->arena.base, from->arena.base, (size_t)from->arena.used);
}
