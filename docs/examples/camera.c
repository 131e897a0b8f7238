/* Finds what moves in a camera's buffers, and keeps the model as a restart would need.
 * docs/guide/edge.md has the command that builds it. */
#include <stdio.h>
#include <stdlib.h>

#include "otd.h"

enum { WIDTH = 320, HEIGHT = 240, STRIDE = 1024, SQUARE = 40 };

static uint8_t pixels[HEIGHT][STRIDE]; /* BGR in padded rows, as drivers deliver it */
static uint8_t mask[HEIGHT][WIDTH];
static uint8_t background[HEIGHT][WIDTH][3];

/* Stands in for the camera: a bright square slides in over a chequered wall. */
static void capture(int time) {
    const int left = 4 * time - 100;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            const int square = x >= left && x < left + SQUARE && y >= 100 && y < 100 + SQUARE;
            const int level = square ? 230 : 60 + 40 * ((x / 16 + y / 16) % 2);
            for (int c = 0; c < 3; c++) pixels[y][3 * x + c] = (uint8_t)(level + rand() % 4);
        }
}

static void check(otd_status status) {
    if (status >= OTD_OK) return;
    fprintf(stderr, "otd: %s\n", otd_status_text(status));
    exit(1);
}

/* A real program would write the bytes to a file, and read them when it next starts. */
static otd_model *restart(otd_model *model) {
    const size_t size = otd_serialized_size(model);
    void *bytes = malloc(size);
    check(bytes ? otd_serialize(model, bytes, size) : OTD_ERROR_MEMORY);
    otd_free(model);
    check(otd_deserialize(bytes, size, &model));
    free(bytes);
    return model;
}

int main(void) {
    const otd_image frame = otd_image_of(pixels, WIDTH, HEIGHT, 3, OTD_UINT8, STRIDE);
    const otd_image mask_image = otd_image_of(mask, WIDTH, HEIGHT, 1, OTD_UINT8, 0);
    const otd_image background_image = otd_image_of(background, WIDTH, HEIGHT, 3, OTD_UINT8, 0);

    otd_settings settings = otd_default_settings();
    settings.detect_shadows = 0;
    printf("%s kernels, %zu bytes for the model\n", otd_isa_name(otd_isa_best()),
           otd_memory_needed(&settings, &frame));

    otd_model *model;
    check(otd_create(&settings, &model));
    for (int time = 0; time <= 60; time++) {
        if (time == 50) model = restart(model);
        capture(time);
        check(otd_apply(model, &frame, NULL, -1, &mask_image));
    }
    check(otd_get_background(model, &background_image));
    otd_free(model);

    int moving = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) moving += mask[y][x] == 255;
    const int behind = background[120][160][0];
    printf("%d pixels move; the square has %d, and the wall behind it is at level %d\n", moving,
           SQUARE * SQUARE, behind);
    return abs(moving - SQUARE * SQUARE) < SQUARE * SQUARE / 4 && behind < 120 ? 0 : 1;
}
