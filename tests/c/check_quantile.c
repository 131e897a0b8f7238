/* Checks the histogram's quantile against the definition. */
#include <math.h>

#include "check.h"
#include "linalg/quantile.h"

#define TRIALS 500
#define MAX_VALUES 100
#define FIRST_BIN 0x1p-12f /* lower edges */
#define LAST_BIN 0x1.Cp19f

/* The smallest value with `fraction` of the total weight at or below it. */
static float compute_exact_quantile(const float *values, const float *weights, int count,
                                    float fraction, float zero_weight) {
    float total = zero_weight, quantile = INFINITY;
    for (int i = 0; i < count; i++) total += weights[i];
    if (zero_weight >= fraction * total) return 0;
    for (int i = 0; i < count; i++) {
        float cumulative = zero_weight;
        for (int j = 0; j < count; j++) cumulative += values[j] <= values[i] ? weights[j] : 0;
        if (cumulative >= fraction * total) quantile = min_real(quantile, values[i]);
    }
    return quantile;
}

static void check_random_values(void) {
    float values[MAX_VALUES], weights[MAX_VALUES];
    const int count = between(1, MAX_VALUES);
    for (int i = 0; i < count; i++) {
        const int exponent = between(-14, 21);
        values[i] = ldexpf(real(1, 2), exponent);
        weights[i] = (float)between(0, 8); /* integers: sums are exact in any order */
    }
    const float fraction = (float)between(1, 64) / 64, zero_weight = (float)(seed % 2 * below(100));
    const float exact = compute_exact_quantile(values, weights, count, fraction, zero_weight);
    const float actual = otd_compute_quantile(values, weights, count, fraction, zero_weight);
    /* It is the lower edge of the exact one's bin, and an octave has four bins of one width. */
    CHECK(actual <= clamp(exact, FIRST_BIN, LAST_BIN));
    CHECK(clamp(exact, FIRST_BIN, LAST_BIN) < 1.25f * actual);
}

static void check_extreme_values(void) {
    const float values[] = {0, 3, INFINITY}, weights[] = {1, 1, 1};
    CHECK(otd_compute_quantile(values, weights, 3, 0.3f, 0) == FIRST_BIN);
    CHECK(otd_compute_quantile(values, weights, 3, 0.5f, 0) == 3);
    CHECK(otd_compute_quantile(values, weights, 3, 0.5f, 2) == FIRST_BIN);
    CHECK(otd_compute_quantile(values, weights, 3, 1, 0) == LAST_BIN);
    CHECK(otd_compute_quantile(values, weights, 0, 0.5f, 0) == FIRST_BIN);
}

int main(void) {
    for (reseed(0); seed < TRIALS; reseed(seed + 1)) check_random_values();
    check_extreme_values();
    printf("%d quantiles lie within their bins\n", TRIALS);
    return 0;
}
