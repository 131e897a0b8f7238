#include "pipeline/workspace.h"

#include <stdlib.h>

static otd_pixel_buffer alloc_frame(otd_arena *arena, const otd_grid *grid,
                                    otd_pixel_format format) {
    return otd_alloc_pixel_buffer(arena, format, format == OTD_PACKED ? grid->channels : 1,
                                  grid->width, grid->height);
}

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void lay_out_planes(const otd_grid *grid, otd_workspace *w) {
    uint8_t **cleared[] = {&w->gate.active,
                           &w->labels.label,
                           &w->labels.is_foreground,
                           &w->labels.is_full,
                           &w->labels.score,
                           &w->labels.protection,
                           &w->holds.displacement_cells,
                           &w->holds.has_moved,
                           &w->masks.covered,
                           &w->masks.partial,
                           &w->masks.occupied,
                           &w->blobs.cell_flags,
                           &w->buffers.absorbed,
                           &w->measured.is_uninitialized};
    uint8_t **bytes[] = {&w->measured.is_valid, &w->features.flags};
    float **per_channel[] = {&w->measured.moments.mean, &w->features.expected};
    float **floats[] = {&w->measured.moments.variance,
                        &w->measured.covariance,
                        &w->measured.visible,
                        &w->features.brightness,
                        &w->features.residual.luma,
                        &w->features.residual.colour,
                        &w->features.residual.texture,
                        &w->features.illumination_variance,
                        &w->buffers.weight};
    const uint64_t cells = (uint64_t)grid->count;
    for (size_t n = 0; n < COUNT(cleared); n++) *cleared[n] = otd_arena_alloc(&w->arena, cells, 1);
    w->cleared_bytes = (size_t)w->arena.used;
    for (size_t n = 0; n < COUNT(bytes); n++) *bytes[n] = otd_arena_alloc(&w->arena, cells, 1);
    for (size_t n = 0; n < COUNT(per_channel); n++)
        *per_channel[n] = otd_arena_alloc(&w->arena, cells * grid->channels, sizeof(float));
    for (size_t n = 0; n < COUNT(floats); n++)
        *floats[n] = otd_arena_alloc(&w->arena, cells, sizeof(float));
}

static void lay_out(const otd_grid *grid, const otd_settings *settings, otd_workspace *w) {
    otd_arena *arena = &w->arena;
    lay_out_planes(grid, w);
    w->gate.peak = otd_arena_alloc(arena, (uint64_t)otd_get_tile_count(grid), sizeof(float));
    w->gate.learns = otd_arena_alloc(arena, (uint64_t)otd_get_tile_count(grid), 1);
    w->gate.runs = otd_alloc_run_list(arena, grid, TILE_COLUMNS);
    w->illumination.sampled_basis = otd_arena_alloc(
        arena, (uint64_t)SAMPLE_CELLS * grid->channels * settings->rank, sizeof(float));
    w->illumination.scratch = otd_arena_alloc(
        arena, (uint64_t)ILLUMINATION_SCRATCH(grid->channels, settings->rank), sizeof(float));
    w->network = otd_alloc_network(arena, grid);
    w->buffers.residual = otd_arena_alloc(arena, (uint64_t)grid->stride, sizeof(float));
    w->masks.pitch = round_up(grid->width, PIXELS_PER_CHUNK);
    w->masks.objects =
        otd_arena_alloc(arena, (uint64_t)grid->rows * w->masks.pitch, sizeof(uint16_t));
    w->masks.shadows =
        otd_arena_alloc(arena, (uint64_t)grid->rows * w->masks.pitch, sizeof(uint16_t));
    w->masks.stats =
        otd_arena_alloc(arena, (uint64_t)grid->count, sizeof(otd_cell_foreground_stats));
    w->blobs.skyline = otd_arena_alloc(arena, (uint64_t)w->masks.pitch, sizeof(int));
    for (size_t n = 0; n < COUNT(w->label_map.owners); n++)
        w->label_map.owners[n] = otd_arena_alloc(arena, (uint64_t)grid->count, sizeof(int16_t));
    w->components.runs = otd_arena_alloc(arena, (uint64_t)otd_get_max_runs(grid), sizeof(otd_run));
    w->components.components =
        otd_arena_alloc(arena, (uint64_t)otd_get_max_runs(grid), sizeof(otd_component));
    /* A camera that stands still never touches the rest. */
    w->sources = otd_arena_alloc(arena, (uint64_t)grid->count, sizeof(int32_t));
    w->frame_pyramid = otd_alloc_pyramid(arena, grid);
    w->reference_pyramid = otd_alloc_pyramid(arena, grid);
}

static void lay_out_conversion(otd_arena *arena, const otd_grid *grid, const otd_settings *settings,
                               otd_input *input) {
    input->converted = alloc_frame(arena, grid, settings->pixel_format);
    input->hidden =
        otd_alloc_pixel_buffer(arena, OTD_PACKED, 1, grid->width, grid->height).plane[0];
}

uint64_t otd_workspace_size(const otd_grid *grid, const otd_settings *settings, int converts,
                            int warps) {
    otd_workspace work = {0};
    lay_out(grid, settings, &work);
    if (converts) lay_out_conversion(&work.arena, grid, settings, &work.input);
    if (warps) alloc_frame(&work.arena, grid, settings->pixel_format);
    return work.arena.used;
}

int otd_workspace_create(const otd_grid *grid, const otd_settings *settings, otd_workspace *work) {
    lay_out(grid, settings, work);
    if (!(work->block = otd_arena_commit(&work->arena))) return 0;
    lay_out(grid, settings, work);
    return 1;
}

int otd_workspace_allow_converting(const otd_grid *grid, const otd_settings *settings,
                                   otd_workspace *work) {
    if (work->conversion) return 1;
    otd_arena arena = {0};
    lay_out_conversion(&arena, grid, settings, &work->input);
    if (!(work->conversion = otd_arena_commit(&arena))) return 0;
    lay_out_conversion(&arena, grid, settings, &work->input);
    return 1;
}

int otd_workspace_allow_warping(const otd_grid *grid, const otd_settings *settings,
                                otd_workspace *work) {
    if (work->warp_block) return 1;
    otd_arena arena = {0};
    alloc_frame(&arena, grid, settings->pixel_format);
    if (!(work->warp_block = otd_arena_commit(&arena))) return 0;
    work->warped = alloc_frame(&arena, grid, settings->pixel_format);
    return 1;
}

void otd_workspace_free(otd_workspace *work) {
    free(work->warp_block);
    free(work->block);
    free(work->conversion);
}

void otd_workspace_clear(otd_workspace *work) { memset(work->arena.base, 0, work->cleared_bytes); }
