/* A constant-velocity Kalman filter for one axis of a box. It measures the box's two edges. */
#ifndef OTD_KALMAN_H
#define OTD_KALMAN_H

/* In pixels and frames. */
typedef struct {
    float centre, size, velocity;
    float cc, cs, cv, ss, sv, vv; /* their covariances, by their initials */
} otd_axis_filter;

/* Variances. */
typedef struct {
    float edge;           /* of a measurement */
    float size, velocity; /* added per frame */
    float initial_velocity;
} otd_filter_noise;

otd_axis_filter otd_create_filter(float low, float high, const otd_filter_noise *noise);
void otd_predict_filter(otd_axis_filter *filter, const otd_filter_noise *noise);

/* `edge` is 0 for the low edge, and 1 for the high one. */
static inline float otd_get_edge(const otd_axis_filter *filter, int edge) {
    return filter->centre + ((float)edge - 0.5f) * filter->size;
}

/* Updates the filter with a measured edge and returns 1, unless the innovation exceeds `gate`
 * standard deviations. */
int otd_correct_filter(otd_axis_filter *filter, int edge, float position, float variance,
                       float gate);

/* Adds the variance of an abrupt change of velocity in the last frame. */
void otd_add_manoeuvre(otd_axis_filter *filter, float variance);

/* Moves one edge by `offset`. The other edge, the velocity and the covariance stay. */
void otd_shift_edge(otd_axis_filter *filter, int edge, float offset);

/* Keeps every value finite and normal, and the size at 1 or more. Call it once per frame. */
void otd_limit_filter(otd_axis_filter *filter);

#endif
