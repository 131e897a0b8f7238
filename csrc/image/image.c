#include "image/image.h"

#include <stdlib.h>

otd_image otd_image_of(void *data, int width, int height, int channels, otd_depth depth,
                       ptrdiff_t row_stride) {
    otd_image image = {
        .data = data, .width = width, .height = height, .channels = channels, .depth = depth};
    image.channel_stride = otd_get_value_size(depth);
    image.pixel_stride = image.channel_stride * channels;
    image.row_stride = row_stride ? row_stride : image.pixel_stride * width;
    return image;
}

uint8_t *otd_get_plane_row(const otd_image *image, otd_pixel_format format, int p, int y) {
    if (p == 0) return otd_pixel(image, 0, y);
    if (image->chroma[0]) return (uint8_t *)image->chroma[p - 1] + y * image->chroma_stride;
    if (format == OTD_NV12) return otd_pixel(image, 0, image->height + y);
    /* OpenCV's I420 arrays hold two rows of chroma in each of their rows. */
    const int line = y + (p - 1) * image->height / 2;
    return otd_pixel(image, line % 2 * image->width / 2, image->height + line / 2);
}

int otd_is_interleaved(const otd_image *image) {
    const int size = otd_get_value_size(image->depth);
    return (image->channels == 1 || image->channel_stride == size) &&
           (image->width == 1 || image->pixel_stride == image->channels * size);
}

otd_status otd_check_format(const otd_image *image, otd_pixel_format format) {
    if (!image || image->width < 1 || image->height < 1 || image->channels < 1 ||
        image->channels > OTD_MAX_CHANNELS || (unsigned)image->depth > OTD_FLOAT32 ||
        (unsigned)image->type_tag > 255)
        return OTD_ERROR_ARGUMENT;
    if (image->width > OTD_MAX_SIDE || image->height > OTD_MAX_SIDE ||
        (int64_t)image->width * image->height > OTD_MAX_PIXELS)
        return OTD_ERROR_TOO_LARGE;
    if (format != OTD_PACKED && (image->depth != OTD_UINT8 || image->channels != 1))
        return OTD_ERROR_ARGUMENT;
    return OTD_OK;
}

otd_status otd_check_frame(const otd_image *image, otd_pixel_format format) {
    otd_status status = otd_check_format(image, format);
    if (status != OTD_OK) return status;
    uintptr_t address_bits = (uintptr_t)image->data | (uintptr_t)image->row_stride |
                             (uintptr_t)image->pixel_stride | (uintptr_t)image->channel_stride;
    if (!image->data || address_bits % (unsigned)otd_get_value_size(image->depth))
        return OTD_ERROR_ARGUMENT;
    if (format != OTD_PACKED && image->pixel_stride != 1) return OTD_ERROR_ARGUMENT;
    if (format != OTD_PACKED && !image->chroma[0] && (image->width | image->height) % 2)
        return OTD_ERROR_ARGUMENT;
    if (format == OTD_I420 && image->chroma[0] && !image->chroma[1]) return OTD_ERROR_ARGUMENT;
    return OTD_OK;
}

otd_status otd_check_mask(const otd_image *mask, const otd_image *frame) {
    otd_status status = otd_check_frame(mask, OTD_PACKED);
    if (status != OTD_OK) return status;
    if (mask->channels != 1 || mask->depth != OTD_UINT8) return OTD_ERROR_ARGUMENT;
    if (frame && (mask->width != frame->width || mask->height != frame->height))
        return OTD_ERROR_MISMATCH;
    return OTD_OK;
}

int otd_is_writable(const otd_image *image) {
    const ptrdiff_t row =
        (ptrdiff_t)image->width * image->channels * otd_get_value_size(image->depth);
    return otd_is_interleaved(image) &&
           (image->height == 1 || image->row_stride >= row || image->row_stride <= -row);
}

int otd_same_format(const otd_image *a, const otd_image *b) {
    return a->width == b->width && a->height == b->height && a->channels == b->channels &&
           a->depth == b->depth && a->type_tag == b->type_tag;
}

/* The source pixel under the centre of pixel `index`. */
static int get_nearest_index(int index, int size, int source_size) {
    return (int)((2 * (int64_t)index + 1) * source_size / (2 * size));
}

uint8_t *otd_resize_mask(const otd_image *mask, int width, int height) {
    uint8_t *copy = malloc((size_t)width * height), *to = copy;
    for (int y = 0; copy && y < height; y++) {
        const uint8_t *row = otd_pixel(mask, 0, get_nearest_index(y, height, mask->height));
        for (int x = 0; x < width; x++)
            *to++ = row[get_nearest_index(x, width, mask->width) * mask->pixel_stride] ? 255 : 0;
    }
    return copy;
}
