#include "tracking/kalman.h"

#include <math.h>

#include "image/grid.h"

#define MAX_MAGNITUDE 1e8f

/* Keeps a value clear of denormals, and finite whatever the filter was loaded from. */
INLINE float limit_value(float value) {
    return fabsf(value) < DENORMAL_GUARD ? 0 : clamp(value, -MAX_MAGNITUDE, MAX_MAGNITUDE);
}

void otd_limit_filter(otd_axis_filter *filter) {
    float values[sizeof *filter / sizeof(float)];
    memcpy(values, filter, sizeof values);
    for (size_t n = 0; n < sizeof values / sizeof *values; n++) values[n] = limit_value(values[n]);
    memcpy(filter, values, sizeof values);
    filter->size = max_real(filter->size, 1), filter->cc = max_real(filter->cc, 0);
}

otd_axis_filter otd_create_filter(float low, float high, const otd_filter_noise *noise) {
    return (otd_axis_filter){.centre = (low + high) / 2,
                             .size = high - low,
                             .cc = noise->edge / 2,
                             .ss = 2 * noise->edge,
                             .vv = noise->initial_velocity};
}

/* x = F x and P = F (P + Q) F', where F adds the velocity to the centre. */
void otd_predict_filter(otd_axis_filter *filter, const otd_filter_noise *noise) {
    filter->centre += filter->velocity;
    filter->ss += noise->size, filter->vv += noise->velocity;
    filter->cc += 2 * filter->cv + filter->vv;
    filter->cs += filter->sv, filter->cv += filter->vv;
}

/* The measurement row is H = (1, h, 0), and (c, s, v) is P H'. */
int otd_correct_filter(otd_axis_filter *filter, int edge, float position, float variance,
                       float gate) {
    const float h = (float)edge - 0.5f, innovation = position - otd_get_edge(filter, edge);
    const float c = filter->cc + h * filter->cs, s = filter->cs + h * filter->ss,
                v = filter->cv + h * filter->sv;
    const float total = max_real(c + h * s, 0) + variance, weight = 1 / total;
    if (square(innovation) > square(gate) * total) return 0;
    filter->centre += c * weight * innovation, filter->size += s * weight * innovation;
    filter->velocity += v * weight * innovation;
    filter->cc -= c * weight * c, filter->cs -= c * weight * s, filter->cv -= c * weight * v;
    filter->ss -= s * weight * s, filter->sv -= s * weight * v, filter->vv -= v * weight * v;
    return 1;
}

void otd_add_manoeuvre(otd_axis_filter *filter, float variance) {
    filter->cc += variance, filter->cv += variance, filter->vv += variance;
}

void otd_shift_edge(otd_axis_filter *filter, int edge, float offset) {
    filter->centre += offset / 2, filter->size += edge ? offset : -offset;
}
