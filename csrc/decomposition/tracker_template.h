/* otd_track_sample, for one precision. */

/* Sets the coefficients and the deviations, and returns the misfit. */
static double NAME(fit_sampled_columns)(const otd_subspace_tracker *tracker, const real *sample) {
    const size_t n = tracker->n, count = tracker->design.n;
    real *columns = tracker->columns;
    double *values = tracker->work + 2 * tracker->design.rank;
    const otd_fit fit = {tracker->work, values + count, values + 2 * count};
    size_t changed_count = 0; /* constant columns that have left their value */
    for (size_t j = 0; j < count; j++) {
        const int i = tracker->sampled_columns[j];
        const double noise = columns[OTD_NOISE * n + i], offset = columns[OTD_OFFSET * n + i];
        values[j] = noise > 0 ? (sample[i] - offset) / noise : NAN;
        *tracker->known += values[j] == values[j];
        changed_count += noise == 0 && fabs(sample[i] - offset) > 0;
    }
    const double misfit = otd_fit_sample(&tracker->design, values, fit);
    for (size_t j = 0; j < count; j++)
        columns[OTD_DEVIATION * n + tracker->sampled_columns[j]] = (real)fit.deviations[j];
    return 2 * changed_count > count ? CONSTANT_CHANGE_MISFIT : misfit;
}

/* `low_rank` holds L r on entry. Comparisons with NaN are false, which covers missing entries,
 * columns that are being measured, and constant ones at their value. */
static void NAME(split_rows)(int count, size_t n, const real *columns, const real *sample,
                             real *restrict low_rank, real *restrict sparse) {
    for (int i = 0; i < count; i++) {
        const real offset = columns[OTD_OFFSET * n + i], noise = columns[OTD_NOISE * n + i];
        const real value = sample[i], fit = offset + noise * low_rank[i], residual = value - fit;
        const real limit = OTD_CUTOFF * noise * columns[OTD_DEVIATION * n + i];
        const real latest = value == value ? value : offset;
        low_rank[i] = noise == noise ? fit : latest;
        sparse[i] = REAL_ABS(residual) > limit ? residual : 0;
    }
}

/* The noise is a mean square under Tukey's weights, which fall to zero at the cutoff. A repeated
 * value has no weight: it results from rounding, compression or a stuck sensor. */
static void NAME(update_statistics)(int count, const real *sample, const real *fit, real misfit,
                                    const real *noises, const real *deviations,
                                    real *restrict offsets, real *restrict previous,
                                    real *restrict votes, real *restrict energy,
                                    real *restrict weights, real *restrict cleaned) {
    const real capped_misfit = misfit < MAX_NOISE_MISFIT ? misfit : MAX_NOISE_MISFIT;
    const real gain = (real)(OTD_CUTOFF * OTD_CUTOFF / MEAN_ENERGY) * capped_misfit * capped_misfit;
    for (int i = 0; i < count; i++) {
        const real value = sample[i], noise = noises[i], offset = offsets[i], old_votes = votes[i];
        const real residual = (value - offset) / noise - fit[i];
        const real score = residual / (OTD_CUTOFF * misfit * deviations[i]);
        const real square = score * score < 1 ? score * score : 1;
        const real latest = value == value ? value : previous[i];
        const real is_new = value == previous[i] ? 0 : 1,
                   weight = is_new * (1 - square) * (1 - square);
        energy[i] += gain * weight * square;
        weights[i] += (real)(1 / MEAN_WEIGHT) * weight;

        /* A constant column that keeps returning to its value is quantised, not constant. */
        const real vote = ((noise == 0) & (is_new != 0)) ? -RETURN_VOTE : 1;
        const real known_vote = value == value ? vote : 0;
        votes[i] = old_votes + (score * score > 1 ? (real)-OUTLIER_VOTE : known_vote);
        const real cleaned_value = fit[i] + (square < 1 ? residual : 0);
        cleaned[i] = noise == noise ? cleaned_value : value;
        offsets[i] = noise == noise ? offset : latest;
        previous[i] = latest;
    }
}

double NAME(otd_track_sample)(const otd_subspace_tracker *tracker, const real *sample,
                              real *low_rank, real *sparse, real *cleaned) {
    const int n = tracker->n, rank = tracker->design.rank;
    int known = 0, infinite = 0;
    for (int i = 0; i < n; i++) {
        known |= sample[i] == sample[i];
        infinite |= REAL_ABS(sample[i]) == (real)INFINITY;
    }
    if (infinite) return -1;

    const double misfit = NAME(fit_sampled_columns)(tracker, sample);
    real *coefficients = (real *)(tracker->work + rank);
    for (int j = 0; j < rank; j++) coefficients[j] = (real)tracker->work[j];
    for (int first = 0, rows; first < n; first += rows) {
        rows = otd_get_block_rows(n - first);
        real *fit = low_rank + first, *row[OTD_COLUMN_ROWS];
        for (int j = 0; j < OTD_COLUMN_ROWS; j++)
            row[j] = (real *)tracker->columns + (size_t)j * n + first;
        NAME(otd_reconstruct)(rows, rank, (const real *)tracker->basis + first, n, coefficients,
                              fit);
        if (cleaned && known)
            NAME(update_statistics)(rows, sample + first, fit, (real)misfit, row[OTD_NOISE],
                                    row[OTD_DEVIATION], row[OTD_OFFSET], row[OTD_PREVIOUS],
                                    row[OTD_INLIER_VOTES], row[OTD_ENERGY], row[OTD_WEIGHT],
                                    cleaned + first);
        NAME(split_rows)(rows, n, row[0], sample + first, fit, sparse + first);
    }
    return known ? misfit : 0;
}
