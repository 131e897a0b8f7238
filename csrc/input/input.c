#include "input/input.h"

#include <float.h>
#include <math.h>

#include "image/image.h"

_Static_assert((MAX_SEGMENT_VALUES + OVERRUN) * OTD_MAX_DOWNSCALE <= BLOCK_BYTES,
               "the rows must fit");

int otd_needs_converting(const otd_image *image, const otd_settings *settings) {
    const int is_padded_i420 = settings->pixel_format == OTD_I420 && !image->chroma[0] &&
                               image->row_stride != image->width;
    return image->depth != OTD_UINT8 || !otd_is_interleaved(image) || settings->downscale > 1 ||
           is_padded_i420;
}

/* The caller's frame as a pixel buffer, without a copy. */
static otd_pixel_buffer wrap_image(const otd_image *image, otd_pixel_format format) {
    otd_arena empty_arena = {0};
    otd_pixel_buffer buffer =
        otd_alloc_pixel_buffer(&empty_arena, format, image->channels, image->width, image->height);
    for (int p = 0; p < otd_plane_count(format); p++) {
        buffer.plane[p].data = otd_get_plane_row(image, format, p, 0);
        buffer.plane[p].stride = p == 0               ? image->row_stride
                                 : image->chroma[0]   ? image->chroma_stride
                                 : format == OTD_NV12 ? image->row_stride
                                                      : image->width / 2;
    }
    return buffer;
}

/* Marks the pixels that have no value as missing, and fills each from its left neighbour. */
static void fill_missing(const otd_input_args *args, const void *values, int x, int y, int width,
                         uint8_t *levels) {
    const int channels = args->image->channels, downscale = args->context->settings->downscale;
    uint8_t *hidden = otd_plane_at(&args->input->hidden, 0, y / downscale);
    uint8_t missing[MAX_SEGMENT_VALUES];
    const int count = width * channels, holes = (int)args->scale.holes;
    if (args->image->depth == OTD_UINT16) {
        const uint16_t *words = values;
        for (int i = 0; i < count; i++) missing[i] = (words[i] == 0) | (words[i] == UINT16_MAX);
    } else {
        const float *floats = values;
        for (int i = 0; i < count; i++)
            missing[i] =
                (uint8_t)((fabsf(floats[i]) <= FLT_MAX ? 0 : 1) | (holes & (floats[i] == 0)));
    }
    const uint8_t *first_valid = memchr(missing, 0, (size_t)count);
    for (const uint8_t *at = missing; (at = memchr(at, 1, (size_t)(missing + count - at))); at++) {
        const int i = (int)(at - missing);
        levels[i] = i >= channels ? levels[i - channels]
                    : first_valid ? levels[first_valid - missing]
                                  : 0;
        /* A downscaled pixel is missing if its centre pixel is. */
        const int column = x + i / channels;
        if (column % downscale == downscale / 2 && y % downscale == downscale / 2)
            hidden[column / downscale] |= OTD_HIDDEN_MISSING;
    }
}

/* Pixels [x, x + width) of a row of plane p, as levels: in place, or converted into `levels`. */
static const uint8_t *read_levels(const otd_input_args *args, otd_worker *worker, int p, int x,
                                  int y, int width, uint8_t *levels) {
    const otd_kernels *kernels = args->context->kernels;
    const otd_image *image = args->image;
    const int step = args->input->converted.plane[p].step;
    const int inside_width = min_int(width, otd_subsampled(image->width, p) - x);
    y = min_int(y, otd_subsampled(image->height, p) - 1);
    const uint8_t *from = otd_get_plane_row(image, args->context->settings->pixel_format, p, y) +
                          x * (p ? step : image->pixel_stride);
    if (!otd_is_interleaved(image)) {
        uint8_t *packed = image->depth == OTD_UINT8 ? levels : worker->reference;
        kernels->input->gather(image, from, inside_width, packed);
        from = packed;
    }
    if (image->depth != OTD_UINT8) {
        const int has_nan =
            kernels->input->quantise(from, image->depth, inside_width * step, args->scale, levels);
        if (has_nan || args->scale.holes) {
            fill_missing(args, from, x, y, inside_width, levels);
            worker->saw_missing = 1, worker->saw_nan |= has_nan;
        }
        from = levels;
    }
    if (inside_width == width) return from;
    if (from != levels) memcpy(levels, from, (size_t)inside_width * step);
    for (int i = inside_width * step; i < width * step; i++) levels[i] = levels[i - step];
    return levels;
}

static void convert_row(const otd_input_args *args, otd_worker *worker, int p, otd_span pixels,
                        int y) {
    const otd_plane *plane = &args->input->converted.plane[p];
    const int n = args->context->settings->downscale,
              segment_width = MAX_SEGMENT_VALUES / (n * plane->step);
    for (int x = pixels.start; x < pixels.end; x += segment_width) {
        const int width = min_int(segment_width, pixels.end - x);
        uint8_t *to = otd_plane_at(plane, x, y);
        const uint8_t *rows[OTD_MAX_DOWNSCALE];
        for (int k = 0; k < n; k++)
            rows[k] = read_levels(args, worker, p, x * n, y * n + k, width * n,
                                  n == 1 ? to : worker->frame + k * (MAX_SEGMENT_VALUES + OVERRUN));
        if (n > 1)
            args->context->kernels->input->downscale_row(rows, n, plane->step, width, to);
        else if (rows[0] != to)
            memcpy(to, rows[0], (size_t)width * plane->step);
    }
}

static void mark_known_foreground(const otd_input_args *args, otd_span pixels, int y) {
    const otd_image *known = args->known;
    const int n = args->context->settings->downscale;
    const uint8_t *from = otd_pixel(known, 0, min_int(y * n + n / 2, known->height - 1));
    uint8_t *hidden = otd_plane_at(&args->input->hidden, 0, y);
    if (n == 1 && known->pixel_stride == 1) {
        FOR_SPAN (pixels, x) hidden[x] |= from[x] ? OTD_HIDDEN_KNOWN_FOREGROUND : 0;
        return;
    }
    for (int x = pixels.start; x < pixels.end; x++)
        hidden[x] |= from[min_int(x * n + n / 2, known->width - 1) * known->pixel_stride]
                         ? OTD_HIDDEN_KNOWN_FOREGROUND
                         : 0;
}

static void read_row(const void *shared, otd_worker *worker, int row) {
    const otd_input_args *args = shared;
    const otd_grid *grid = &args->context->grid;
    const otd_input *input = args->input;
    const int left = grid->window.left << grid->shift, top = row << grid->shift;
    const int right = min_int(grid->window.right << grid->shift, grid->width);
    const int bottom = min_int(top + (1 << grid->shift), grid->height);
    for (int y = top; y < bottom && args->known; y++)
        mark_known_foreground(args, (otd_span){left, right}, y);
    if (input->buffer.plane[0].data != input->converted.plane[0].data) return;
    for (int p = 0; p < otd_plane_count(input->buffer.format); p++) {
        const otd_span pixels = {otd_subsampled(left, p), otd_subsampled(right, p)};
        for (int y = otd_subsampled(top, p); y < otd_subsampled(bottom, p); y++)
            convert_row(args, worker, p, pixels, y);
    }
}

void otd_read_frame(const otd_input_args *args) {
    const otd_context *context = args->context;
    otd_input *input = args->input;
    const int needs_conversion = otd_needs_converting(args->image, context->settings);
    input->buffer = needs_conversion ? input->converted
                                     : wrap_image(args->image, context->settings->pixel_format);
    if (input->reasons & ~OTD_HIDDEN_OUTSIDE_ROI) {
        uint8_t *hidden = input->hidden.data;
        const ptrdiff_t size = input->hidden.height * input->hidden.stride;
        for (ptrdiff_t i = 0; i < size; i++) hidden[i] &= OTD_HIDDEN_OUTSIDE_ROI;
    }
    input->reasons =
        (input->reasons & OTD_HIDDEN_OUTSIDE_ROI) | (args->known ? OTD_HIDDEN_KNOWN_FOREGROUND : 0);
    input->has_nan = 0;
    if (!needs_conversion && !args->known) return;

    otd_for_window_rows(context, read_row, args);
    for (otd_worker *w = context->workers; w < context->workers + context->threads; w++) {
        input->reasons |= w->saw_missing ? OTD_HIDDEN_MISSING : 0;
        input->has_nan |= w->saw_nan;
        w->saw_missing = w->saw_nan = 0;
    }
}

void otd_mark_outside(const otd_image *roi, int downscale, otd_input *input) {
    const otd_plane *hidden = &input->hidden;
    input->reasons = roi ? OTD_HIDDEN_OUTSIDE_ROI : 0;
    for (int y = 0; hidden->data && y < hidden->height; y++)
        for (int x = 0; x < hidden->width; x++)
            *otd_plane_at(hidden, x, y) =
                roi && !*otd_pixel(roi, min_int(x * downscale + downscale / 2, roi->width - 1),
                                   min_int(y * downscale + downscale / 2, roi->height - 1));
}
