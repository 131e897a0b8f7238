/* Evenly spaced patches of the reference are tracked into the frame, coarse to fine. The reference
 * has no objects, so the patches that match are background. */
#include "registration/registration.h"

#include <math.h>

#include "linalg/quantile.h"
#include "registration/patch.h"
#include "parameters.h"
#include "registration/kernels.h"

#define PATCH_COLUMNS 12
#define PATCH_ROWS (MAX_MATCHES / PATCH_COLUMNS)
#define SUBSET_COUNT 3
#define MAX_PATCH_ITERATIONS 5
#define COARSE_PATCH_ITERATIONS 2 /* the next level refines the result */
#define SEARCH_PATCH_COUNT 8
#define MAX_SEARCH_PIXELS 8192 /* of a pyramid level that is searched exhaustively */

float otd_compute_decorrelation(const otd_background_model *background,
                                const otd_frame_moments *measured, const otd_sample *sample) {
    float values[SAMPLE_CELLS], weights[SAMPLE_CELLS];
    FOR_SAMPLE (sample, j, i) {
        const float variance = background->reference.moments.variance[i];
        const float product = variance * measured->moments.variance[i] + DENORMAL_GUARD;
        values[j] = max_real(1 - square(max_real(measured->covariance[i], 0)) / product, 0);
        weights[j] = measured->visible[i] * square(variance / (variance + TEXTURED_VARIANCE)) *
                     (background->history.label[i] & ~OTD_LABEL_STALE ? OUTLIER_WEIGHT : 1);
    }
    return otd_compute_quantile(values, weights, sample->size, DECORRELATION_QUANTILE, 0);
}

/* The centre of the most textured background cell in one region of the grid; x < 0 if none. */
static otd_point select_keypoint(const otd_registration_args *args, int region) {
    const otd_grid *grid = &args->context->grid;
    const otd_background_model *background = args->background;
    const int left = region % PATCH_COLUMNS * grid->columns / PATCH_COLUMNS,
              right = (region % PATCH_COLUMNS + 1) * grid->columns / PATCH_COLUMNS;
    const int top = region / PATCH_COLUMNS * grid->rows / PATCH_ROWS,
              bottom = (region / PATCH_COLUMNS + 1) * grid->rows / PATCH_ROWS;
    const int step = (right - left) / 5 + 1;
    const float side = (float)(1 << grid->shift);
    float max_texture = 0;
    otd_point keypoint = {-1, -1};
    for (int row = top; row < bottom; row += step)
        for (int column = left; column < right; column += step) {
            const int i = otd_cell_index(grid, column, row);
            const float texture =
                background->reference.moments.variance[i] *
                    (background->history.label[i] & ~OTD_LABEL_STALE ? OUTLIER_WEIGHT : 1) +
                DENORMAL_GUARD;
            if (texture <= max_texture || background->noise.observation_count[i] == 0) continue;
            max_texture = texture;
            keypoint = (otd_point){((float)column + 0.5f) * side, ((float)row + 0.5f) * side};
        }
    return keypoint;
}

/* Whether the reference is initialised at all four corners of a patch. */
static int is_patch_initialized(const otd_registration_args *args, int level, int left, int top) {
    const otd_grid *grid = &args->context->grid;
    for (int n = 0; n < 4; n++) {
        const int x = left + n % 2 * (PATCH_WIDTH - 1), y = top + n / 2 * (PATCH_HEIGHT - 1);
        if (args->background->noise
                .observation_count[otd_cell_index(grid, (x << level) / 4, (y << level) / 4)] == 0)
            return 0;
    }
    return 1;
}

static otd_point get_patch_centre(otd_point corner, float scale) {
    return (otd_point){(corner.x + PATCH_WIDTH / 2) * scale - 0.5f,
                       (corner.y + PATCH_HEIGHT / 2) * scale - 0.5f};
}

static otd_point get_patch_corner(otd_point centre, float scale) {
    return (otd_point){(centre.x + 0.5f) / scale - PATCH_WIDTH / 2,
                       (centre.y + 0.5f) / scale - PATCH_HEIGHT / 2};
}

/* The corner of the patch nearest to `keypoint` that lies in the reference and, with a margin, in
 * the frame. */
static otd_point clamp_patch_corner(const otd_plane *plane, float scale, otd_point keypoint,
                                    otd_point predicted) {
    const otd_point in_reference = get_patch_corner(keypoint, scale),
                    in_frame = get_patch_corner(predicted, scale);
    const float right = (float)(plane->width - PATCH_WIDTH - 1),
                bottom = (float)(plane->height - PATCH_HEIGHT - 1);
    const float x = in_reference.x + clamp(in_frame.x, 2, right - 1) - in_frame.x,
                y = in_reference.y + clamp(in_frame.y, 2, bottom - 1) - in_frame.y;
    return (otd_point){(float)(int)(clamp(x, 1, right) + 0.5f),
                       (float)(int)(clamp(y, 1, bottom) + 0.5f)};
}

static int is_observable(const otd_registration_args *args, otd_point position) {
    const otd_grid *grid = &args->context->grid;
    return position.x >= 0 && position.x < (float)grid->width && position.y >= 0 &&
           position.y < (float)grid->height &&
           !(args->input->reasons &&
             *otd_plane_at(&args->input->hidden, (int)position.x, (int)position.y) &
                 ~OTD_HIDDEN_MISSING);
}

/* Coarse to fine. A level at which the patch does not match leaves the shift unchanged. */
static void track_keypoint(const otd_registration_args *args, const otd_homography *guess,
                           otd_point keypoint, int levels, otd_matches *set) {
    const otd_grid *grid = &args->context->grid;
    const otd_point predicted = otd_map(guess, keypoint);
    if (!is_observable(args, predicted)) return;
    otd_add_point(&set->positions, keypoint, 1);
    otd_point shift = {0, 0};
    otd_match *match = NULL;
    for (int level = levels - 1; level >= 0; level--) {
        const otd_plane *reference = &args->reference->level[level];
        const float scale = (float)otd_get_level_scale(grid, level);
        const otd_point corner = clamp_patch_corner(reference, scale, keypoint, predicted);
        if (!is_patch_initialized(args, level, (int)corner.x, (int)corner.y)) continue;
        const otd_point from = get_patch_centre(corner, scale), expected = otd_map(guess, from);
        otd_patch patch;
        args->context->kernels->registration->extract_patch(
            otd_plane_at(reference, (int)corner.x, (int)corner.y), reference->stride, &patch);
        const otd_patch_match result = otd_find_patch(
            args->context->kernels, &patch, &args->frame->level[level],
            get_patch_corner((otd_point){expected.x + shift.x, expected.y + shift.y}, scale),
            level > 0 && level < levels - 1 ? COARSE_PATCH_ITERATIONS : MAX_PATCH_ITERATIONS);
        const int cell =
            otd_cell_index(grid, (int)keypoint.x >> grid->shift, (int)keypoint.y >> grid->shift);
        set->attempted_count +=
            level == 0 && !(args->background->history.label[cell] & ~OTD_LABEL_STALE);
        if (result.correlation < PATCH_MIN_CORRELATION) continue;
        const otd_point to = get_patch_centre(result.corner, scale);
        shift = (otd_point){to.x - expected.x, to.y - expected.y};
        if (level > ((float)args->background->state.consecutive_stationary_frames < LOST_FRAMES))
            continue; /* under motion blur, a match at level 1 is accepted */
        if (!match) match = &set->matches[set->count++];
        *match = (otd_match){from, to, result.xx, result.xy, result.yy};
    }
}

/* The patches are tracked in interleaved subsets, until the result is clear either way. */
static otd_motion register_from_guess(const otd_registration_args *args, otd_homography guess,
                                      int levels) {
    const otd_grid *grid = &args->context->grid;
    otd_matches set = {.tolerance = (float)otd_get_level_scale(grid, 0)};
    otd_motion motion;
    for (int subset = 0; subset < SUBSET_COUNT; subset++) {
        for (int region = 0; region < MAX_MATCHES; region++) {
            if ((region + region / PATCH_COLUMNS) % SUBSET_COUNT != subset) continue;
            const otd_point keypoint = select_keypoint(args, region);
            if (keypoint.x >= 0)
                track_keypoint(args, &guess, keypoint, min_int(levels, args->frame->levels), &set);
        }
        motion = otd_fit_motion(&set, grid, &args->background->state.view, &guess);
        const float inlier_count = motion.inlier_fraction * (float)set.attempted_count;
        if (motion.found ? inlier_count > SUFFICIENT_INLIER_COUNT
                         : (float)set.count < MIN_INLIER_FRACTION * (float)set.attempted_count)
            break;
    }
    return motion;
}

/* The best match of a patch anywhere in the frame, with `corner` as a shift. */
static otd_patch_match search_exhaustively(const otd_registration_args *args, int level,
                                           otd_point corner) {
    const otd_kernels *kernels = args->context->kernels;
    const otd_plane *frame = &args->frame->level[level],
                    *reference = &args->reference->level[level];
    otd_patch patch;
    otd_patch_match best = {0};
    kernels->registration->extract_patch(otd_plane_at(reference, (int)corner.x, (int)corner.y),
                                         reference->stride, &patch);
    for (int y = 0; y < frame->height - PATCH_HEIGHT; y++)
        for (int x = y % 2; x < frame->width - PATCH_WIDTH; x += 2) {
            const otd_patch_match result =
                otd_find_patch(kernels, &patch, frame, (otd_point){(float)x, (float)y}, 0);
            if (result.correlation > best.correlation) best = result;
        }
    best = otd_find_patch(kernels, &patch, frame, best.corner, MAX_PATCH_ITERATIONS);
    best.corner = (otd_point){best.corner.x - corner.x, best.corner.y - corner.y};
    return best;
}

/* For motion beyond the tracking range. Returns whether at least two patches agree on a shift. Uses
 * the coarsest level at which they fit into the initialised part of the reference. */
static int search_translation(const otd_registration_args *args, otd_homography *shift) {
    otd_patch_match shifts[SEARCH_PATCH_COUNT];
    int count = 0, level = args->frame->levels;
    while (count == 0 && --level >= 0) {
        const otd_plane *plane = &args->reference->level[level];
        if (plane->width * plane->height > MAX_SEARCH_PIXELS) return 0;
        for (uint32_t n = 0; n < 4 * SEARCH_PATCH_COUNT && count < SEARCH_PATCH_COUNT; n++) {
            const int left =
                1 + otd_get_quasirandom_coordinate(n, 0, plane->width - PATCH_WIDTH - 1);
            const int top =
                1 + otd_get_quasirandom_coordinate(n, 1, plane->height - PATCH_HEIGHT - 1);
            if (is_patch_initialized(args, level, left, top))
                shifts[count++] =
                    search_exhaustively(args, level, (otd_point){(float)left, (float)top});
        }
    }
    float max_votes = 1;
    for (const otd_patch_match *a = shifts; a < shifts + count; a++) {
        const float scale = (float)otd_get_level_scale(&args->context->grid, level);
        float votes = 0;
        for (const otd_patch_match *b = shifts; b < shifts + count; b++)
            if (square(a->corner.x - b->corner.x) + square(a->corner.y - b->corner.y) < 4)
                votes += b->correlation;
        if (votes > max_votes)
            max_votes = votes, *shift = otd_translation(a->corner.x * scale, a->corner.y * scale);
    }
    return max_votes > 1;
}

static void try_guess(const otd_registration_args *args, otd_homography guess, int levels,
                      otd_motion *best) {
    const otd_motion motion = register_from_guess(args, guess, levels);
    if (motion.found && (!best->found || motion.inlier_fraction > best->inlier_fraction))
        *best = motion;
}

/* Tries a constant-velocity guess first. If that has few inliers, tries the identity and then an
 * exhaustive search. */
otd_motion otd_register_frame(const otd_registration_args *args) {
    const otd_view_state *state = &args->background->state;
    otd_motion best = {.view = state->view};
    if (!args->frame->levels) return best;
    otd_build_pyramid(args->context, &args->background->reference.pixels, args->reference);
    otd_homography guess = otd_compose(state->step, state->view);
    try_guess(args, guess, MAX_PYRAMID_LEVELS, &best);
    if (best.inlier_fraction > CONFIDENT_INLIER_FRACTION || (best.found && !best.moved))
        return best;
    if (!otd_is_identity(&guess)) try_guess(args, otd_identity(), MAX_PYRAMID_LEVELS, &best);
    if (!best.found && search_translation(args, &guess))
        try_guess(args, guess, MAX_PYRAMID_LEVELS, &best);
    if (best.moved) try_guess(args, best.view, 2, &best);
    return best;
}
