/* Splits a sample into L r and e for a given basis (eq. 11), in one precision.
 *
 * With e eliminated, eq. 11 is a Huber regression: the sum of huber(y - L r) + ridge |r|^2 / 2.
 * That is quadratic for as long as no row's residual crosses the threshold. So where the paper
 * alternates eq. 9 and 10, we take Newton steps: each solves eq. 9 over the inliers, and the first
 * one that takes no row across lands on the minimum. Between steps, only the rows that crossed are
 * revisited.
 */

typedef struct {
    int n, rank, ld;
    const real *basis;
    real ridge, threshold;
    real *coefficients; /* r */
    real *gram;         /* L'L over the inliers */
    real *descent;      /* L' clip(y - L r) - ridge r: minus the gradient */
    real *direction;    /* d, the Newton step */
    real *shift;        /* L d */
    real *residual;     /* y - L r + pending_step L d; NaN where missing */
    real pending_step;
    real *factor, *gathered;
    int *crossed, crossing_count; /* the rows that the full step takes across the threshold */
} NAME(huber_problem);

/* NaN, which stands for a missing entry, gives 0. */
static inline real NAME(clip)(real residual, real threshold) {
    const real value = residual == residual ? residual : 0;
    const real capped = value < threshold ? value : threshold;
    return capped > -threshold ? capped : -threshold;
}

static inline int NAME(is_inlier)(real residual, real threshold) {
    return REAL_ABS(residual) <= threshold;
}

/* The error in clip(residual - change) of the quadratic model at `residual`. */
static inline real NAME(get_model_error)(real residual, real change, real threshold) {
    const real after = residual - change;
    const real expected =
        NAME(is_inlier)(residual, threshold) ? after : NAME(clip)(residual, threshold);
    return NAME(clip)(after, threshold) - expected;
}

/* gram += weight L'L over the listed rows. */
static void NAME(add_rows)(NAME(huber_problem) * p, const int *rows, int count, real weight) {
    for (int first = 0, size; first < count; first += size) {
        size = otd_get_block_rows(count - first);
        for (int j = 0; j < p->rank; j++) {
            const real *column = p->basis + (size_t)j * p->ld;
            for (int i = 0; i < size; i++) p->gathered[j * size + i] = column[rows[first + i]];
        }
        NAME(otd_add_gram)(size, p->rank, p->gathered, size, weight, p->gram);
    }
}

/* Sets the residual, the gram and the descent for the first guess. Returns nonzero if the sample
 * holds infinity. */
static int NAME(initialize_problem)(NAME(huber_problem) * p, const real *sample, real per_unit) {
    const int rank = p->rank;
    const real threshold = p->threshold;
    memset(p->gram, 0, rank * rank * sizeof(real));
    for (int j = 0; j < rank; j++) p->descent[j] = -p->ridge * p->coefficients[j];
    for (int first = 0, rows; first < p->n; first += rows) {
        rows = otd_get_block_rows(p->n - first);
        const real *block = p->basis + first;
        real *residual = p->residual + first, *clipped = p->shift;
        NAME(otd_reconstruct)(rows, rank, block, p->ld, p->coefficients, clipped);
        for (int i = 0; i < rows; i++) {
            residual[i] = sample[first + i] * per_unit - clipped[i];
            clipped[i] = NAME(clip)(residual[i], threshold);
        }
        int outliers = 0;
        for (int i = 0; i < rows; i++) {
            if (NAME(is_inlier)(residual[i], threshold)) continue;
            if (isinf(sample[first + i])) return 1;
            p->crossed[outliers++] = first + i;
        }
        BLAS(gemv)('T', rows, rank, 1, block, p->ld, clipped, 1, p->descent);
        NAME(otd_add_gram)(rows, rank, block, p->ld, 1, p->gram);
        NAME(add_rows)(p, p->crossed, outliers, -1);
    }
    return 0;
}

/* Sets the direction. A ridge below the gram's rounding error is raised until the system can be
 * solved. Returns nonzero if it never can. */
static int NAME(compute_direction)(NAME(huber_problem) * p) {
    const int rank = p->rank;
    for (;;) {
        memcpy(p->factor, p->gram, rank * rank * sizeof(real));
        if (!NAME(otd_factor)(rank, p->factor, p->ridge)) break;
        for (int j = 0; j < rank; j++) p->descent[j] -= 9 * p->ridge * p->coefficients[j];
        p->ridge *= 10;
        if (!(p->ridge > 0 && isfinite(p->ridge))) return 1;
    }
    memcpy(p->direction, p->descent, rank * sizeof(real));
    NAME(otd_solve)(rank, p->factor, p->direction);
    return 0;
}

/* Applies the pending step to the residual, sets the shift, and lists the rows that cross. */
static void NAME(find_crossings)(NAME(huber_problem) * p) {
    const real threshold = p->threshold;
    int crossing_count = 0;
    for (int first = 0, rows; first < p->n; first += rows) {
        rows = otd_get_block_rows(p->n - first);
        real *residual = p->residual + first, *shift = p->shift + first;
        if (p->pending_step != 0) BLAS(axpy)(rows, -p->pending_step, shift, residual);
        NAME(otd_reconstruct)(rows, p->rank, p->basis + first, p->ld, p->direction, shift);
        for (int i = 0; i < rows; i++) {
            if (REAL_ABS(residual[i]) + REAL_ABS(shift[i]) < threshold) continue; /* most rows */
            if (NAME(get_model_error)(residual[i], shift[i], threshold) != 0)
                p->crossed[crossing_count++] = first + i;
        }
    }
    p->crossing_count = crossing_count;
}

/* The step length, at most 1, that minimises the cost: the root of its piecewise linear slope, by a
 * bracketed Newton's method. */
static real NAME(search_line)(const NAME(huber_problem) * p) {
    const double first_slope = BLAS(dot)(p->rank, p->descent, p->direction);
    double low = 0, high = 1, step_length = 1;
    for (int step = 0; step < MAX_LINE_SEARCH_STEPS; step++) {
        double slope = (1 - step_length) * first_slope, curvature = first_slope;
        for (int k = 0; k < p->crossing_count; k++) {
            const real residual = p->residual[p->crossed[k]];
            const real shift = p->shift[p->crossed[k]], change = (real)step_length * shift;
            slope += (double)shift * NAME(get_model_error)(residual, change, p->threshold);
            curvature += (double)shift * shift *
                         (NAME(is_inlier)(residual - change, p->threshold) -
                          NAME(is_inlier)(residual, p->threshold));
        }
        if (fabs(slope) <= LINE_TOLERANCE * first_slope || (step_length == 1 && slope > 0)) break;
        *(slope > 0 ? &low : &high) = step_length;
        step_length += slope / curvature;
        if (!(step_length > low && step_length < high)) step_length = (low + high) / 2;
    }
    return (real)step_length;
}

/* Takes the step. The residual is updated in the next pass over the rows. */
static void NAME(take_step)(NAME(huber_problem) * p, real step_length) {
    for (int j = 0; j < p->rank; j++) p->descent[j] *= 1 - step_length;
    int *rows = p->crossed, entered_count = 0,
        switched_count = 0; /* sorted into entered, then left */
    for (int k = 0; k < p->crossing_count; k++) {
        const int row = rows[k];
        const real residual = p->residual[row], change = step_length * p->shift[row];
        const real model_error = NAME(get_model_error)(residual, change, p->threshold);
        for (int j = 0; j < p->rank; j++)
            p->descent[j] += model_error * p->basis[(size_t)j * p->ld + row];
        const int inlier = NAME(is_inlier)(residual - change, p->threshold);
        if (inlier == NAME(is_inlier)(residual, p->threshold)) continue;
        rows[switched_count++] = inlier ? rows[entered_count] : row;
        if (inlier) rows[entered_count++] = row;
    }
    NAME(add_rows)(p, rows, entered_count, 1);
    NAME(add_rows)(p, rows + entered_count, switched_count - entered_count, -1);
    BLAS(axpy)(p->rank, step_length, p->direction, p->coefficients);
    p->pending_step = step_length;
}

/* The coefficients hold a first guess on entry. Sets e in the data's unit, and y - e - L r. */
static otd_sample_status NAME(project)(const otd_stream *stream, const real *sample,
                                       real *coefficients, real *sparse, real *noise, real *work) {
    const int n = stream->n, rank = stream->rank;
    const real threshold = (real)stream->threshold, unit = (real)stream->unit;
    NAME(huber_problem)
    p = {
        .n = n,
        .rank = rank,
        .ld = stream->ld,
        .basis = stream->basis,
        .ridge = (real)stream->ridge,
        .threshold = threshold,
        .coefficients = coefficients,
        .residual = sparse,
        .shift = noise,
        .crossed = stream->rows,
        .descent = work,
        .direction = work + rank,
        .gram = work + 2 * rank,
    };
    p.factor = p.gram + rank * rank;
    p.gathered = p.factor + rank * rank;

    if (NAME(initialize_problem)(&p, sample, 1 / unit)) return OTD_SAMPLE_INFINITE;
    for (int step = 0; step < MAX_NEWTON_STEPS(rank); step++) {
        if (NAME(compute_direction)(&p)) return OTD_SAMPLE_OVERFLOWS;
        NAME(find_crossings)(&p);
        NAME(take_step)(&p, NAME(search_line)(&p));
        if (!p.crossing_count) break;
    }

    const real pending_step = p.pending_step;
    for (int i = 0; i < n; i++) { /* eq. 10 */
        const real residual = sparse[i] - pending_step * noise[i], entry = sample[i];
        const real clipped = NAME(clip)(residual, threshold);
        const real excess = ((residual == residual ? residual : 0) - clipped) * unit;
        noise[i] = clipped;
        sparse[i] = REAL_ABS(excess) < (real)INFINITY ? excess : entry; /* too large to rescale */
    }
    return OTD_SAMPLE_OK;
}
