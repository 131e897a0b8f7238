/* Addressing and checking the caller's images. */
#ifndef OTD_IMAGE_H
#define OTD_IMAGE_H

#include "otd.h"

static inline int otd_get_value_size(otd_depth depth) {
    return depth == OTD_UINT8 ? 1 : depth == OTD_UINT16 ? 2 : 4;
}

static inline uint8_t *otd_pixel(const otd_image *image, int x, int y) {
    return (uint8_t *)image->data + y * image->row_stride + x * image->pixel_stride;
}

static inline float otd_read_value(const otd_image *image, int x, int y, int channel) {
    const uint8_t *at = otd_pixel(image, x, y) + channel * image->channel_stride;
    if (image->depth == OTD_FLOAT32) return *(const float *)at;
    return image->depth == OTD_UINT16 ? *(const uint16_t *)at : *at;
}

/* Row y of plane p: the only plane of a packed image, or the luma, or chroma. */
uint8_t *otd_get_plane_row(const otd_image *image, otd_pixel_format format, int p, int y);

/* Whether a row's values are contiguous, with the channels interleaved. */
int otd_is_interleaved(const otd_image *image);

/* The first validates size and type; the second also the data pointers and strides. */
otd_status otd_check_format(const otd_image *image, otd_pixel_format format);
otd_status otd_check_frame(const otd_image *image, otd_pixel_format format);

/* One channel of uint8, and if `frame` is given, of its size. */
otd_status otd_check_mask(const otd_image *mask, const otd_image *frame);

/* Whether rows are packed, and do not overlap: then threads can write them. */
int otd_is_writable(const otd_image *image);

int otd_same_format(const otd_image *a, const otd_image *b);

static inline int otd_get_channel_count(const otd_image *image, otd_pixel_format format) {
    return format == OTD_PACKED ? image->channels : 3;
}

/* A packed copy of a mask, as 0 and 255, at any size. NULL when out of memory. */
uint8_t *otd_resize_mask(const otd_image *mask, int width, int height);

#endif
