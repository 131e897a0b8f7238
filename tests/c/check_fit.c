/* Checks that otd_fit_motion recovers a known homography among outliers, and reports no false one.
 */
#include <math.h>

#include "check.h"
#include "registration/fit.h"

#define TRIALS 100
#define WIDTH 320
#define HEIGHT 240
#define MATCH_COLUMNS 12 /* matches in a row */
#define NOISE 0.2f       /* pixels, at most */

static otd_motion fit_motion(const otd_matches *set) {
    const otd_grid grid = otd_create_grid(WIDTH, HEIGHT, 1, 2);
    const otd_homography identity = otd_identity();
    return otd_fit_motion(set, &grid, &identity, &identity);
}

/* A shift, with some roll, zoom, shear and perspective. */
static otd_homography create_random_motion(void) {
    const float roll = real(-0.03f, 0.03f), zoom = real(0.97f, 1.03f);
    otd_homography h = {{zoom, -roll, 0, roll, zoom, 0, 0, 0, 1}};
    static const float amplitude[8] = {2e-3f, 2e-3f, 12, 2e-3f, 2e-3f, 12, 1e-5f, 1e-5f};
    for (int n = 0; n < COUNT(amplitude); n++) h.m[n] += real(-amplitude[n], amplitude[n]);
    return h;
}

static void add_noise(otd_point *point, float amplitude) {
    point->x += real(-amplitude, amplitude);
    point->y += real(-amplitude, amplitude);
}

/* A grid of corners that all follow the camera. */
static otd_matches create_matches(const otd_homography *camera) {
    otd_matches set = {.count = MAX_MATCHES, .attempted_count = MAX_MATCHES, .tolerance = 1};
    for (int n = 0; n < set.count; n++) {
        const otd_point from = {((float)(n % MATCH_COLUMNS) + 0.5f) * WIDTH / MATCH_COLUMNS,
                                ((float)(n / MATCH_COLUMNS) + 0.5f) * HEIGHT * MATCH_COLUMNS /
                                    MAX_MATCHES};
        set.matches[n] = (otd_match){from, otd_map(camera, from), 1, 0, 1};
        add_noise(&set.matches[n].to, NOISE);
        otd_add_point(&set.positions, from, 1);
    }
    return set;
}

/* The matches of a block of columns and rows lie on an object instead. */
static void add_object(otd_matches *set, int columns, int rows) {
    for (int n = 0; n < rows * MATCH_COLUMNS; n++)
        if (n % MATCH_COLUMNS < columns) set->matches[n].to.x += 9, set->matches[n].to.y -= 5;
}

static void check_recovers_motion(const otd_matches *set, const otd_homography *camera) {
    const otd_motion motion = fit_motion(set);
    CHECK(motion.found && motion.moved);
    for (int corner = 0; corner < 4; corner++) {
        const otd_point from = {(float)(corner % 2 * WIDTH), (float)(corner / 2 * HEIGHT)};
        const otd_point actual = otd_map(&motion.view, from), expected = otd_map(camera, from);
        CHECK(hypotf(actual.x - expected.x, actual.y - expected.y) < 0.5f);
    }
}

static void check_outliers(void) {
    const otd_homography camera = create_random_motion();
    otd_matches set = create_matches(&camera);
    for (int n = 0; n < set.count; n++)
        if (below(10) < seed % 6) add_noise(&set.matches[n].to, 30);
    check_recovers_motion(&set, &camera);
}

static void check_moving_object(void) {
    const otd_homography camera = create_random_motion();
    otd_matches set = create_matches(&camera);
    add_object(&set, 5, 6);
    check_recovers_motion(&set, &camera);
}

/* A third of the matches lie on edges, and are displaced along them. */
static void check_edge_matches(void) {
    const otd_homography camera = create_random_motion();
    otd_matches set = create_matches(&camera);
    for (otd_match *m = set.matches; m < set.matches + set.count; m++) {
        if (below(3)) continue;
        const float angle = real(0, 3.14f), slide = real(-3, 3), x = cosf(angle), y = sinf(angle);
        m->xx = x * x, m->xy = x * y, m->yy = y * y;
        m->to.x -= slide * y, m->to.y += slide * x;
    }
    check_recovers_motion(&set, &camera);
}

static void check_stationary_camera(void) {
    const otd_homography identity = otd_identity();
    otd_matches set = create_matches(&identity);
    add_object(&set, seed % 7, MAX_MATCHES / MATCH_COLUMNS);
    const otd_motion motion = fit_motion(&set);
    CHECK(motion.found && !motion.moved && otd_is_identity(&motion.view));
}

static void check_not_found(const otd_matches *set) {
    const otd_motion motion = fit_motion(set);
    CHECK(!motion.found && !motion.moved && otd_is_identity(&motion.view));
}

static void check_insufficient_inliers(void) {
    const otd_homography camera = create_random_motion();
    const otd_matches set = create_matches(&camera);
    otd_matches scattered = set, few = set, clustered = set;
    for (int n = 0; n < set.count; n++) add_noise(&scattered.matches[n].to, 30);
    few.count = few.attempted_count = seed % 4;
    clustered.count = clustered.attempted_count = 16;
    for (int n = 0; n < clustered.count; n++)
        clustered.matches[n] = set.matches[n / 4 * MATCH_COLUMNS + n % 4];
    check_not_found(&scattered), check_not_found(&few), check_not_found(&clustered);
}

int main(void) {
    for (reseed(0); seed < TRIALS; reseed(seed + 1)) {
        check_outliers();
        check_moving_object();
        check_edge_matches();
        check_stationary_camera();
        check_insufficient_inliers();
    }
    printf("%d trials of each kind fit\n", TRIALS);
    return 0;
}
