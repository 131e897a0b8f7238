/* Checks that every instruction set gives the scalar set's bytes. `check_kernels time` also times
 * each kernel on each set.
 *
 * A trial fills a pipeline's memory from a seed and runs one kernel in it. All of that memory is
 * compared, so a stray write shows as well as a wrong value. The caller's pixels are allocated to
 * the byte, so that a sanitizer sees any read past them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "api/model.h"
#include "dispatch/kernels.h"
#include "registration/kernels.h"
#include "rendering/rendering.h"

#define TRIALS 144
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static uint32_t random_state;
static int is_extreme; /* draw only the ends of each range */

static int random_below(int limit) {
    random_state = random_state * 1664525u + 1013904223u;
    return (int)((uint64_t)random_state * (uint32_t)limit >> 32);
}

static int random_between(int low, int high) {
    return low + (is_extreme ? random_below(2) * (high - low) : random_below(high - low + 1));
}

static float random_float(float low, float high) {
    return low + (high - low) * (float)random_between(0, 4096) / 4096;
}

static void fill_bytes(uint8_t *bytes, size_t count, int max_value) {
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)random_between(0, max_value);
}

static void fill_floats(float *values, size_t count, float low, float high) {
    for (size_t i = 0; i < count; i++) values[i] = random_float(low, high);
}

/* ---- A trial ---- */

static struct {
    otd_model *model;
    otd_pipeline *pipeline;
    otd_context context;
    otd_pixel_buffer frame; /* BLOCK_ROWS high */
    otd_span span;          /* the middle row of cells */
    int width;              /* in whole chunks */
    int length;             /* of `values`: any */
    uint8_t *values;
    int16_t weights[WEIGHT_COUNT];
    otd_cell_features features;
    union {
        uint8_t bytes[BLOCK_BYTES];
        int16_t words[BLOCK_BYTES / 2];
        int32_t sums[BLOCK_CELLS];
        float floats[BLOCK_CELLS];
        otd_cell_features features;
        otd_patch patch;
    } result;
} fixture;

static void fill_buffer(const otd_pixel_buffer *buffer, int max_value) {
    for (int p = 0; p < otd_plane_count(buffer->format); p++)
        fill_bytes(buffer->plane[p].data,
                   (size_t)(buffer->plane[p].stride * buffer->plane[p].height), max_value);
}

static void fill_planes(const float *first, const void *end, float low, float high) {
    fill_floats((float *)first, (size_t)((const float *)end - first), low, high);
}

static void fill_pipeline(void) {
    const otd_background_model *background = fixture.pipeline->background;
    otd_workspace *w = &fixture.pipeline->work;
    const size_t cells = (size_t)fixture.context.grid.count;
    fill_planes(background->basis.columns, background->reference.pixels.plane[0].data, MEAN_OFFSET,
                MAX_MEAN);
    fill_floats(background->basis.coefficients, (size_t)background->basis.rank, -0.2f, 0.6f);
    fill_floats(background->statistics.unsettled_fraction, cells, 0, 1);
    fill_floats(background->history.candidate, cells * fixture.context.grid.channels, 0, 2);
    fill_floats(background->history.age, cells, 0, 8);
    fill_buffer(&background->reference.pixels, 255);
    fill_buffer(&background->reference.fraction, (1 << FRACTION_BITS) - 1);
    fixture.pipeline->background->state.frames = (uint32_t)random_between(1, 200);

    fill_bytes(w->arena.base, w->cleared_bytes, 1);
    fill_bytes(w->labels.protection, cells, MAX_PROTECTION);
    fill_bytes(w->features.flags, cells, 63);
    fill_bytes(w->features.frame_features, FRAME_FEATURES, MAX_FEATURE);
    for (size_t i = 0; i < cells; i++) w->labels.label[i] = (uint8_t)(1 << random_below(5) >> 1);
    fill_planes(w->measured.moments.mean, w->gate.peak, MEAN_OFFSET, MAX_MEAN);
    fill_floats(w->measured.visible, cells, 0, 1);
    fill_floats(w->buffers.weight, cells, 0, 1);
    fill_floats(w->features.residual.luma, cells, -MEAN_OFFSET, 255);
    fill_floats((float *)&w->features.frame_noise, sizeof(otd_frame_noise) / sizeof(float), 0.01f,
                2);

    fill_bytes(w->network.levels[0].skip, cells * FINE_CHANNELS, MAX_FEATURE);
    fill_bytes((uint8_t *)w->network.outputs, cells * OTD_OUTPUT_COUNT * sizeof(int16_t), 255);
    w->illumination.fit = (otd_illumination_fit){
        .tone = {{0, 1, 0}, {-9, 1.4f, 0}, {20, 0.5f, 0.001f}, {3, 2, -0.004f}}};
    fill_floats(w->illumination.fit.coefficients, OTD_MAX_RANK, -0.2f, 0.6f);
    /* Sums wrap alike on every set, so the weights need no bound. No multiplier may be -32768. */
    for (int n = 0; n < WEIGHT_COUNT; n++)
        fixture.weights[n] = (int16_t)random_between(-INT16_MAX, INT16_MAX);
    fill_bytes((uint8_t *)&fixture.features, sizeof fixture.features, MAX_FEATURE);
}

/* Trials go through each layout and size of cell, at short widths first. */
static void set_up(int trial) {
    static const int layouts[] = {1, 2, 3, 4, -OTD_NV12, -OTD_I420};
    const int layout = layouts[trial % COUNT(layouts)], shift = 2 + trial / COUNT(layouts) % 3;
    otd_settings settings = otd_default_settings();
    random_state = (uint32_t)trial * 2654435761u;
    is_extreme = trial >= 0 && random_below(4) == 0;
    settings.pixel_format = layout < 0 ? (otd_pixel_format)-layout : OTD_PACKED;
    settings.rank = trial >= TRIALS ? settings.rank : 1 + random_below(6);
    fixture.length =
        trial >= TRIALS ? BLOCK_WIDTH : 1 + random_below(trial < TRIALS / 2 ? 40 : BLOCK_WIDTH);
    fixture.width = round_up(fixture.length, PIXELS_PER_CHUNK);
    const otd_image format =
        otd_image_of(NULL, fixture.length, 3 << shift, max_int(layout, 1), OTD_UINT8, 0);
    otd_create(&settings, &fixture.model);
    fixture.pipeline = fixture.model->pipeline = otd_create_pipeline(fixture.model, &format, shift);
    fixture.context = otd_create_context(fixture.model, fixture.pipeline);
    fixture.context.schedule.rate = 0.01f;
    fixture.span = otd_row_span(&fixture.context.grid, 1);
    fill_pipeline();

    fixture.frame = fixture.pipeline->background->reference.pixels;
    for (int p = 0; p < otd_plane_count(fixture.frame.format); p++) {
        otd_plane *plane = &fixture.frame.plane[p];
        plane->stride =
            otd_subsampled(round_up(fixture.width, 2 * PIXELS_PER_CHUNK), p) * plane->step,
        plane->height = otd_subsampled(BLOCK_ROWS, p);
        plane->data = malloc((size_t)(plane->stride * plane->height));
    }
    fill_buffer(&fixture.frame, 255);
    fixture.values = malloc((size_t)fixture.length * 4);
    fill_floats((float *)fixture.values, (size_t)fixture.length, -1000, 70000);
    memset(&fixture.result, 0, sizeof fixture.result);
}

static uint64_t hash_memory(uint64_t sum, const void *memory, uint64_t size) {
    for (const uint64_t *word = memory; size >= sizeof *word; size -= sizeof *word)
        sum = (sum ^ sum >> 29) * 0x9E3779B97F4A7C15u + *word++;
    return sum;
}

/* Returns a hash of all that the kernel could have written. */
static uint64_t tear_down(void) {
    const otd_arena *background = &fixture.pipeline->background->arena,
                    *work = &fixture.pipeline->work.arena;
    const uint64_t sum =
        hash_memory(hash_memory(hash_memory(0, &fixture.result, sizeof fixture.result),
                                background->base, background->used),
                    work->base, work->used);
    for (int p = 0; p < otd_plane_count(fixture.frame.format); p++)
        free(fixture.frame.plane[p].data);
    free(fixture.values);
    otd_free(fixture.model);
    return sum;
}

/* ---- The kernels ---- */

#define GRID (&fixture.context.grid)
#define BACKGROUND (fixture.pipeline->background)
#define WORK (&fixture.pipeline->work)
#define FEATURES                                                                                   \
    (&(otd_feature_args){&fixture.context, NULL, BACKGROUND, &WORK->measured, NULL,                \
                         &WORK->illumination, &WORK->features})
#define UPDATE                                                                                     \
    (&(otd_update_args){FEATURES, NULL, &WORK->labels, &WORK->holds, &WORK->buffers, BACKGROUND})
#define RATES (&(otd_update_rates){4, 0, 0.01f, 16})
#define CELL_COUNT (GRID->columns)
#define ACTIVATIONS (WORK->network.levels[0].skip + fixture.span.start * FINE_CHANNELS)
#define KERNEL(name) static void run_##name(const otd_kernels *k)

/* Clears the bytes past each row, whose content depends on the vector width. */
static void clear_overrun(int p, int bytes, int rows) {
    for (int y = 0; y < rows; y++)
        memset(fixture.result.bytes + p * (BLOCK_WIDTH + OVERRUN) + y * BLOCK_PITCH + bytes, 0,
               PIXELS_PER_CHUNK);
}

KERNEL(gather) {
    otd_image image =
        otd_image_of(fixture.values, fixture.length, 1, 1 + fixture.length % 4, OTD_UINT8, 0);
    image.channel_stride = -1;
    k->input->gather(&image, fixture.values + image.channels - 1, fixture.length,
                     fixture.result.bytes);
}

KERNEL(quantise) {
    static const float special_values[] = {1, NAN, INFINITY, -INFINITY, 3e38f, -3e38f, -0.0f};
    const int words = fixture.length % 3 == 1;
    ((float *)fixture.values)[fixture.length / 2] =
        special_values[fixture.length % COUNT(special_values)];
    fixture.result.bytes[BLOCK_BYTES - 1] = (uint8_t)k->input->quantise(
        fixture.values, words ? OTD_UINT16 : OTD_FLOAT32, fixture.length << words,
        (otd_scale){9000, 0.007f, 0}, fixture.result.bytes);
}

KERNEL(downscale_row) {
    const uint8_t *rows[OTD_MAX_DOWNSCALE];
    const int factor = fixture.length % 2 ? 2 + fixture.length % 15 : 4 >> fixture.length % 4 / 2;
    for (int y = 0; y < factor; y++) rows[y] = otd_plane_at(&fixture.frame.plane[0], 0, y);
    k->input->downscale_row(rows, factor, fixture.frame.plane[0].step, fixture.width / factor,
                            fixture.result.bytes);
}

KERNEL(measure_block) {
    k->moments->measure_block(&(otd_moments_job){
        GRID, &fixture.frame, &BACKGROUND->reference.pixels, fixture.width, fixture.span.start,
        &BACKGROUND->reference.moments, &WORK->measured.moments, WORK->measured.covariance});
}

KERNEL(flag_visible) {
    k->moments->flag_visible(&WORK->measured, BACKGROUND->history.candidate, fixture.span);
}

KERNEL(warp) {
    const double rotation = fixture.length % 7 * 0.01;
    const otd_homography source = {
        {1.01, rotation, fixture.length % 9 - 3.7, -rotation, 0.99, 0.4, 1e-5, 0, 1}};
    const otd_warp warp =
        otd_plan_warp(&source, GRID, 0, fixture.frame.plane[0].step,
                      fixture.length % 5 ? OTD_SAMPLE_BILINEAR : OTD_SAMPLE_NEAREST);
    k->registration->warp(&fixture.frame.plane[0], &warp,
                          (otd_window){0, 0, fixture.length, 1 << GRID->shift},
                          fixture.result.bytes, BLOCK_PITCH);
    clear_overrun(0, fixture.length * fixture.frame.plane[0].step, MAX_CELL_SIDE);
}

KERNEL(extract_grey) {
    k->registration->extract_grey(fixture.values, 1 + fixture.length % 4, fixture.length,
                                  fixture.result.bytes);
}

KERNEL(extract_patch) {
    k->registration->extract_patch((uint8_t *)BACKGROUND->noise.variance.luma + 19, 18,
                                   &fixture.result.patch);
}

KERNEL(correlate) {
    otd_patch patch;
    run_extract_patch(k);
    patch = fixture.result.patch;
    k->registration->correlate((uint8_t *)WORK->features.brightness, 17, (otd_point){0.3f, 0.9f},
                               &patch, fixture.result.sums);
}

KERNEL(raise_peaks) {
    const int is_planar_chroma = fixture.length % 2, tile_bytes = 32 >> is_planar_chroma;
    k->gate->raise_peaks(
        &(otd_gate_job){&fixture.frame.plane[0], &BACKGROUND->reference.pixels.plane[0],
                        fixture.width * fixture.frame.plane[0].step / tile_bytes, tile_bytes,
                        1 << GRID->shift, GRID->row_step, is_planar_chroma, fixture.result.floats});
}

KERNEL(compute_residuals) { k->features->compute_residuals(FEATURES, fixture.span); }
KERNEL(compute_flags) { k->features->compute_flags(FEATURES, fixture.span); }
KERNEL(encode_cells) {
    k->features->encode_cells(FEATURES, fixture.span, &fixture.result.features);
}

KERNEL(apply_stem) {
    k->network->apply_stem(fixture.weights, WORK->features.frame_features, &fixture.features,
                           CELL_COUNT, fixture.result.bytes);
}

KERNEL(apply_block) {
    const int inputs = fixture.length & 1 ? COARSE_CHANNELS : FINE_CHANNELS;
    const int outputs =
        fixture.length & 2 || inputs == FINE_CHANNELS ? COARSE_CHANNELS : FINE_CHANNELS;
    k->network->apply_block(fixture.weights, inputs, outputs, ACTIVATIONS, GRID->stride / 2,
                            CELL_COUNT, fixture.result.bytes);
}

KERNEL(apply_head) {
    k->network->apply_head(fixture.weights, ACTIVATIONS, GRID->stride / 2, CELL_COUNT,
                           fixture.result.words);
}

KERNEL(pool) {
    k->network->pool(FINE_CHANNELS, ACTIVATIONS, GRID->stride, CELL_COUNT / 2,
                     fixture.result.bytes);
}

KERNEL(add_parents) {
    k->network->add_parents(FINE_CHANNELS, (const uint8_t *)&fixture.features, fixture.length % 2,
                            CELL_COUNT, ACTIVATIONS);
}

KERNEL(label_cells) {
    fill_bytes(WORK->measured.is_valid, (size_t)GRID->count, 1);
    k->classifier->label_cells(
        &(otd_classifier_args){FEATURES, NULL, NULL, &WORK->network, &WORK->labels}, fixture.span);
}

KERNEL(classify_pixels) {
    const otd_pixel_args args = {
        &fixture.context,      NULL,          &BACKGROUND->reference, WORK->features.expected,
        WORK->network.outputs, &WORK->labels, &WORK->masks,           NULL};
    k->mask->classify_pixels(&args, &fixture.frame, &BACKGROUND->reference.pixels, 1,
                             (otd_span){0, min_int(fixture.width, MAX_CLASSIFIED_WIDTH)});
}

KERNEL(paint_bits) {
    const uint16_t *words = (const uint16_t *)fixture.frame.plane[0].data;
    k->mask->paint_bits(words, words + fixture.width, fixture.length, 1 << GRID->shift, 127,
                        fixture.result.bytes, fixture.length);
}

KERNEL(update_candidates) { k->update->update_candidates(UPDATE, fixture.span); }
KERNEL(update_cells) { k->update->update_cells(UPDATE, RATES, 4, fixture.span); }
KERNEL(compute_blend_rates) {
    k->update->compute_blend_rates(UPDATE, RATES, 4, fixture.span, fixture.result.sums);
}
KERNEL(compute_basis_residual) {
    k->update->compute_basis_residual(UPDATE, 0, fixture.span, fixture.result.floats);
}

KERNEL(blend) {
    int32_t rates[BLOCK_CELLS];
    for (int j = 0; j < BLOCK_CELLS; j++) rates[j] = j % 3 ? j * 211 : INT16_MAX;
    k->update->blend(&fixture.frame, &BACKGROUND->reference.pixels, &BACKGROUND->reference.fraction,
                     GRID->shift, fixture.width >> GRID->shift, rates);
}

KERNEL(reconstruct_means) {
    k->rendering->reconstruct_means(GRID, &BACKGROUND->basis, fixture.span,
                                    WORK->features.expected);
}

KERNEL(render_block) {
    const otd_pixel_buffer block = otd_get_scratch_block(&fixture.frame, fixture.result.bytes);
    k->rendering->render_block(GRID, &BACKGROUND->reference, WORK->features.expected,
                               (otd_window){0, 0, fixture.width, 1 << GRID->shift}, &block);
    for (int p = 1; p < otd_plane_count(block.format); p++)
        clear_overrun(p, fixture.width / 2 * block.plane[p].step, MAX_CELL_SIDE);
}

KERNEL(dequantise) {
    k->rendering->dequantise(fixture.values, fixture.length, (otd_depth)(fixture.length % 3),
                             (otd_scale){700, 0.03f, 0}, fixture.result.bytes);
}

#define CHECK(name) {#name, run_##name}

static const struct {
    const char *name;
    void (*run)(const otd_kernels *);
} CHECKS[] = {
    CHECK(gather),
    CHECK(quantise),
    CHECK(downscale_row),
    CHECK(measure_block),
    CHECK(flag_visible),
    CHECK(warp),
    CHECK(extract_grey),
    CHECK(extract_patch),
    CHECK(correlate),
    CHECK(raise_peaks),
    CHECK(compute_residuals),
    CHECK(compute_flags),
    CHECK(encode_cells),
    CHECK(apply_stem),
    CHECK(apply_block),
    CHECK(apply_head),
    CHECK(pool),
    CHECK(add_parents),
    CHECK(label_cells),
    CHECK(classify_pixels),
    CHECK(paint_bits),
    CHECK(update_candidates),
    CHECK(update_cells),
    CHECK(compute_blend_rates),
    CHECK(compute_basis_residual),
    CHECK(blend),
    CHECK(reconstruct_means),
    CHECK(render_block),
    CHECK(dequantise),
};

_Static_assert(COUNT(CHECKS) * sizeof(void (*)(void)) ==
                   sizeof(otd_input_kernels) + sizeof(otd_gate_kernels) +
                       sizeof(otd_registration_kernels) + sizeof(otd_moments_kernels) +
                       sizeof(otd_feature_kernels) + sizeof(otd_network_kernels) +
                       sizeof(otd_classifier_kernels) + sizeof(otd_mask_kernels) +
                       sizeof(otd_update_kernels) + sizeof(otd_rendering_kernels),
               "a kernel has no check");

static uint64_t run_trial(int check, int trial, otd_isa isa) {
    set_up(trial);
    CHECKS[check].run(otd_get_kernels(isa));
    return tear_down();
}

static int matches_scalar(int check, otd_isa isa) {
    for (int trial = 0; trial < TRIALS; trial++)
        if (run_trial(check, trial, isa) != run_trial(check, trial, OTD_ISA_SCALAR)) {
            printf("%s: %s differs in trial %d\n", otd_isa_name(isa), CHECKS[check].name, trial);
            return 0;
        }
    return 1;
}

/* Per call, on a block of BGR with 8x8 cells. */
static double measure_nanoseconds(int check, otd_isa isa) {
    const otd_kernels *kernels = otd_get_kernels(isa);
    int calls = 0;
    set_up(TRIALS + 8);
    const clock_t start = clock();
    for (; clock() - start < CLOCKS_PER_SEC / 20; calls += 100)
        for (int n = 0; n < 100; n++) CHECKS[check].run(kernels);
    const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    tear_down();
    return 1e9 * seconds / calls;
}

static void time_kernels(void) {
    printf("Nanoseconds per call, on %d pixels across\n", BLOCK_WIDTH);
    for (int check = 0; check < COUNT(CHECKS); check++) {
        printf("%-23s", CHECKS[check].name);
        for (otd_isa isa = OTD_ISA_SCALAR; isa < OTD_ISA_COUNT; isa++)
            if (otd_isa_available(isa))
                printf("  %s %7.0f", otd_isa_name(isa), measure_nanoseconds(check, isa));
        printf("\n");
    }
}

int main(int argc, char **argv) {
    int passed = 0, failed = 0;
    for (otd_isa isa = OTD_ISA_SCALAR + 1; isa < OTD_ISA_COUNT; isa++) {
        if (!otd_isa_available(isa)) continue;
        printf("checking %s\n", otd_isa_name(isa));
        for (int check = 0; check < COUNT(CHECKS); check++)
            *(matches_scalar(check, isa) ? &passed : &failed) += 1;
    }
    if (argc > 1 && strcmp(argv[1], "time") == 0) time_kernels();
    printf("best: %s\n%d passed, %d failed\n", otd_isa_name(OTD_ISA_BEST), passed, failed);
    return failed != 0;
}
