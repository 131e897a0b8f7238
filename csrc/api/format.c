#include "api/format.h"

#include <float.h>
#include <math.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "otd needs a little-endian machine"
#endif

const otd_state_plane otd_signed_plane = {
    .size = 4, .low = -MAX_STATE_VALUE, .high = MAX_STATE_VALUE};
const otd_state_plane otd_positive_plane = {.size = 4, .high = MAX_STATE_VALUE};
const otd_state_plane otd_byte_plane = {.size = 1};

void otd_transfer_bytes(otd_transfer *t, void *values, uint64_t size) {
    if (t->mode == OTD_TRANSFER_WRITE) memcpy(t->bytes + t->at, values, (size_t)size);
    if (t->mode == OTD_TRANSFER_READ) memcpy(values, t->bytes + t->at, (size_t)size);
    t->at += size;
}

void otd_transfer_floats(otd_transfer *t, float *values, int count, float low, float high) {
    int is_valid = 1;
    otd_transfer_bytes(t, values, (uint64_t)count * sizeof *values);
    if (t->mode == OTD_TRANSFER_READ)
        for (int i = 0; i < count; i++) is_valid &= (values[i] >= low) & (values[i] <= high);
    t->is_valid &= is_valid;
}

void otd_transfer_planes(otd_transfer *t, const otd_grid *grid, const otd_state_plane *kind,
                         void *planes, int count) {
    if (t->mode == OTD_TRANSFER_MEASURE)
        t->at += (uint64_t)count * grid->rows * grid->columns * kind->size;
    for (ptrdiff_t p = 0; p < count && t->mode != OTD_TRANSFER_MEASURE; p++)
        for (int row = 0; row < grid->rows; row++) {
            const ptrdiff_t at = p * grid->count + otd_cell_index(grid, 0, row);
            if (kind->size == 1)
                otd_transfer_bytes(t, (uint8_t *)planes + at, (uint64_t)grid->columns);
            else
                otd_transfer_floats(t, (float *)planes + at, grid->columns, kind->low, kind->high);
        }
}

void otd_transfer_basis_moments(otd_transfer *t, const otd_basis *basis) {
    otd_transfer_floats(t, basis->coefficients, basis->rank, -MAX_STATE_VALUE, MAX_STATE_VALUE);
    otd_transfer_floats(t, basis->moments, basis->rank * basis->rank, -square(MAX_STATE_VALUE),
                        square(MAX_STATE_VALUE));
}

/* Whole cells of it. */
static void transfer_pixels(otd_transfer *t, const otd_grid *grid, const otd_pixel_buffer *buffer,
                            int highest) {
    for (int p = 0; p < otd_plane_count(buffer->format); p++) {
        const otd_plane *plane = &buffer->plane[p];
        const int bytes = otd_subsampled(grid->columns << grid->shift, p) * plane->step;
        if (t->mode == OTD_TRANSFER_MEASURE) t->at += (uint64_t)bytes * plane->height;
        for (int y = 0; y < plane->height && t->mode != OTD_TRANSFER_MEASURE; y++) {
            uint8_t *row = otd_plane_at(plane, 0, y), all = 0;
            otd_transfer_bytes(t, row, (uint64_t)bytes);
            for (int x = 0; x < bytes && t->mode == OTD_TRANSFER_READ; x++) all |= row[x];
            t->is_valid &= all <= highest;
        }
    }
}

void otd_transfer_reference(otd_transfer *t, const otd_grid *grid, const otd_reference *reference) {
    transfer_pixels(t, grid, &reference->pixels, UINT8_MAX);
    transfer_pixels(t, grid, &reference->fraction, (1 << FRACTION_BITS) - 1);
}

static int is_within(float value, float low, float high) { return value >= low && value <= high; }

int otd_is_valid_view_state(const otd_view_state *s, const otd_grid *grid) {
    return otd_is_plausible(&s->view, grid) && otd_is_plausible(&s->step, grid) &&
           is_within(s->scale.black, -FLT_MAX, FLT_MAX) && s->scale.gain > 0 &&
           s->scale.gain <= FLT_MAX && s->scale.holes <= 1 && s->frames > 0 &&
           is_within(s->decorrelation, 0, 1) && s->occupied_frames >= 0 && s->jump_frames >= 0 &&
           s->hold >= 0;
}
