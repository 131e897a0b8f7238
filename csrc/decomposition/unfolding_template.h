/* The functions of unfolding.h, for one precision. */

/* Eq. 9 for an orthonormal basis. Gives a row of coefficients for each fibre. */
static void NAME(project_block)(fibre_block block, const real *tensor, int size, int rank,
                                const real *basis, real *coefficients) {
    BLAS(gemm)(block.in_columns ? 'T' : 'N', 'N', block.count, rank, size, 1, tensor + block.offset,
               block.ld, basis, size, 0, coefficients, block.count);
}

void NAME(otd_accumulate_mode)(otd_unfolding mode, const real *tensor, int rank, const real *basis,
                               real *products, real *work) {
    memset(products, 0, (size_t)mode.size * rank * sizeof(real));
    for (fibre_block block = {0}; next_block(mode, &block);) {
        NAME(project_block)(block, tensor, mode.size, rank, basis, work);
        BLAS(gemm)(block.in_columns ? 'N' : 'T', 'N', mode.size, rank, block.count, 1,
                   tensor + block.offset, block.ld, work, block.count, 1, products, mode.size);
    }
}

void NAME(otd_add_mode)(otd_unfolding mode, const real *tensor, int rank, const real *basis,
                        const real *weighted, real *low_rank, real *work) {
    for (fibre_block block = {0}; next_block(mode, &block);) {
        NAME(project_block)(block, tensor, mode.size, rank, basis, work);
        if (block.in_columns)
            BLAS(gemm)('N', 'T', mode.size, block.count, rank, 1, weighted, mode.size, work,
                       block.count, 1, low_rank + block.offset, block.ld);
        else
            BLAS(gemm)('N', 'T', block.count, mode.size, rank, 1, work, block.count, weighted,
                       mode.size, 1, low_rank + block.offset, block.ld);
    }
}

static inline real NAME(clip_residual)(real residual, real threshold, real rejection_point) {
    const real margin = rejection_point - REAL_ABS(residual);
    const real positive_margin = margin > 0 ? margin : 0; /* also where the residual is NaN */
    const real limit = positive_margin < threshold ? positive_margin : threshold;
    const real capped = residual < limit ? residual : limit;
    return capped > -limit ? capped : -limit;
}

/* Entry i lies in column i * step. */
static inline void NAME(clean_run)(int n, int step, size_t size, const real *scales, real threshold,
                                   real rejection_point, const real *data, real *restrict low_rank,
                                   real *restrict cleaned, double *restrict sums,
                                   double *restrict energies, double *restrict counts) {
    for (int i = 0; i < n; i++) {
        const int c = i * step;
        const real fit = low_rank[i] * scales[2 * size + c];
        const real noise = NAME(clip_residual)((data[i] - scales[c]) * scales[size + c] - fit,
                                               threshold, rejection_point);
        cleaned[i] = fit + noise;
        low_rank[i] = 0;
        sums[c] += noise;
        energies[c] += noise * noise;
        counts[c] += data[i] == data[i] ? (real)1 : (real)0;
    }
}

void NAME(otd_remove_outliers)(int n, const real *data, otd_column_scaling columns,
                               otd_cutoff cutoff, real *low_rank, real *cleaned) {
    const real threshold = (real)cutoff.threshold, rejection_point = (real)cutoff.rejection_point;
    const size_t size = columns.size;
    size_t column;
    for (int at = 0, count; at < n; at += count) {
        count = get_run_length(columns, at, n - at, &column);
        const real *scales = (const real *)columns.scales + column;
        double *sums = columns.sums + column;
        if (columns.inner == 1) /* a constant step lets the loop vectorise */
            NAME(clean_run)(count, 1, size, scales, threshold, rejection_point, data + at,
                            low_rank + at, cleaned + at, sums, sums + size, sums + 2 * size);
        else
            NAME(clean_run)(count, 0, size, scales, threshold, rejection_point, data + at,
                            low_rank + at, cleaned + at, sums, sums + size, sums + 2 * size);
    }
}

void NAME(otd_split)(int n, const real *data, otd_column_scaling columns, otd_cutoff cutoff,
                     real *low_rank, real *sparse) {
    const real *offsets = columns.scales, *gains = offsets + columns.size,
               *rescales = gains + columns.size;
    size_t column;
    for (int at = 0, end; at < n; at = end) {
        end = at + get_run_length(columns, at, n - at, &column);
        for (int i = at; i < end; i++, column += columns.inner == 1) {
            const real unit = 1 / gains[column];
            low_rank[i] = offsets[column] + low_rank[i] * rescales[column] * unit;
            const real residual = data[i] - low_rank[i];
            sparse[i] = (residual == residual ? residual : 0) -
                        NAME(clip_residual)(residual, (real)cutoff.threshold * unit,
                                            (real)cutoff.rejection_point * unit);
        }
    }
}
