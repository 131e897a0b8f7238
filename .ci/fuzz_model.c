/* A libFuzzer target for saved models: whatever loads must run, save and load again.
 * With OTD_FUZZ_SEEDS=DIRECTORY it first writes models of generated frames there, to start from. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "otd.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_FRAME_PIXELS = 1 << 18, VERSION_1_HEADER_SIZE = 156 };

static size_t loaded_count;

/* Allocates the frame unpadded, so that a read past it is caught, and draws a moving bar. */
static otd_image create_frame(otd_image description, otd_pixel_format format, int time) {
    const size_t rows = format == OTD_PACKED ? description.height : description.height * 3 / 2;
    const size_t columns = (size_t)description.width * description.channels;
    void *data = malloc((rows * columns) << description.depth);
    for (size_t i = 0; i < rows * columns; i++) {
        const int x = (int)(i % columns) / description.channels;
        const int level = x / 12 == time ? 240 : 50 + x * 7 % 60 + (int)(i * 13 + time) % 5;
        if (description.depth == OTD_UINT8) ((uint8_t *)data)[i] = (uint8_t)level;
        if (description.depth == OTD_UINT16) ((uint16_t *)data)[i] = (uint16_t)(level * 257);
        if (description.depth == OTD_FLOAT32) ((float *)data)[i] = (float)level / 255;
    }
    otd_image frame = otd_image_of(data, description.width, description.height,
                                   description.channels, description.depth, 0);
    frame.type_tag = description.type_tag;
    return frame;
}

static void apply_frames(otd_model *model, otd_image description, int frames) {
    const otd_pixel_format format = otd_get_settings(model).pixel_format;
    void *pixels = malloc((size_t)description.width * description.height);
    const otd_image mask =
        otd_image_of(pixels, description.width, description.height, 1, OTD_UINT8, 0);
    for (int time = frames; time-- > 0;) {
        const otd_image frame = create_frame(description, format, time);
        assert(otd_apply(model, &frame, NULL, -1, &mask) >= OTD_OK);
        if (!time) assert(otd_get_background(model, &frame) == OTD_OK);
        free(frame.data);
    }
    free(pixels);
}

static void *serialize_model(const otd_model *model, size_t *size) {
    void *bytes = malloc(*size = otd_serialized_size(model));
    assert(otd_serialize(model, bytes, *size) == OTD_OK);
    return bytes;
}

/* ---- Seeds ---- */

static void write_seed(const char *directory, int index) {
    const int sizes[][2] = {{2, 2}, {34, 18}, {64, 48}}, *side = sizes[index / 7 % 3];
    const int kind = index % 7, channels[] = {1, 3, 4, 1, 3, 1, 1};
    const otd_depth depth = kind == 3 ? OTD_UINT16 : kind == 4 ? OTD_FLOAT32 : OTD_UINT8;
    const otd_image description = otd_image_of(NULL, side[0], side[1], channels[kind], depth, 0);
    otd_settings settings = otd_default_settings();
    settings.pixel_format = kind == 5 ? OTD_NV12 : kind == 6 ? OTD_I420 : OTD_PACKED;
    otd_model *model;
    assert(otd_create(&settings, &model) == OTD_OK);
    if (index % 2) {
        uint8_t region[] = {255, 255, 0, 255};
        const otd_image roi = otd_image_of(region, 2, 2, 1, OTD_UINT8, 0);
        assert(otd_set_roi(model, &roi) == OTD_OK);
    }
    if (index >= 2) apply_frames(model, description, 40); /* the first two stay empty */

    char path[4096];
    snprintf(path, sizeof path, "%s/generated-%d", directory, index);
    size_t size;
    void *bytes = serialize_model(model, &size);
    FILE *file = fopen(path, "wb");
    assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    free(bytes);
    otd_free(model);
}

static void print_summary(void) { fprintf(stderr, "%zu inputs loaded and ran\n", loaded_count); }

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *directory = getenv("OTD_FUZZ_SEEDS");
    for (int index = 0; directory && index < 42; index++) write_seed(directory, index);
    return atexit(print_summary);
}

/* ---- One input ---- */

static void write_checksum(uint8_t *bytes, size_t size) {
    const uLong sum = crc32(0, bytes, (uInt)size - 4);
    for (int i = 0; i < 4; i++) bytes[size - 4 + i] = (uint8_t)(sum >> 8 * i);
}

/* Recomputes both checksums, and truncates or pads the file to its declared size. Otherwise almost
 * no mutated file would pass those checks. */
static uint8_t *repair_input(const uint8_t *input, size_t *size) {
    const int version_1 = *size >= 12 && !memcmp(input + 8, "\1\0\0\0", 4);
    const size_t header = version_1 ? VERSION_1_HEADER_SIZE : OTD_HEADER_SIZE;
    uint8_t *bytes = memcpy(malloc(*size), input, *size);
    if (*size < header + 4) return bytes;
    write_checksum(bytes, header);
    uint64_t declared_size;
    if (otd_peek_size(bytes, *size, &declared_size) == OTD_OK && declared_size <= MAX_FILE_BYTES) {
        bytes = realloc(bytes, declared_size);
        if (declared_size > *size) memset(bytes + *size, 0, declared_size - *size);
        *size = declared_size;
    }
    write_checksum(bytes, *size);
    return bytes;
}

static void run_and_reload(otd_model *model) {
    otd_image description;
    if (otd_describe(model, &description) != OTD_OK)
        description = otd_image_of(NULL, 32, 24, 1, OTD_UINT8, 0);
    if ((int64_t)description.width * description.height > MAX_FRAME_PIXELS) return;
    apply_frames(model, description, 3);
    size_t size;
    void *bytes = serialize_model(model, &size);
    otd_model *reloaded;
    assert(otd_deserialize(bytes, size, &reloaded) == OTD_OK);
    otd_free(reloaded);
    free(bytes);
    loaded_count++;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    otd_model *model;
    if (otd_deserialize(input, size, &model) == OTD_OK) otd_free(model);
    uint8_t *bytes = repair_input(input, &size);
    if (otd_deserialize(bytes, size, &model) == OTD_OK) {
        run_and_reload(model);
        otd_free(model);
    }
    free(bytes);
    return 0;
}
