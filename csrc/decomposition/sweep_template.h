/* The basis update of Algorithm 2, for one precision. */

/* B = decay B, to match A = decay A. With decay 0, a zeroed state then represents B = 0. */
static void NAME(decay_sweep_state)(int rank, real *sweep_state, int ld, real ridge, real decay) {
    real *carry = sweep_state + (size_t)ld * rank, *shrinkage = carry + rank * rank;
    for (int i = 0; i < rank * rank; i++) carry[i] *= decay;
    *shrinkage = decay * *shrinkage - (1 - decay) * ridge;
}

/* Eq. 15 for all columns at once. Split A + ridge I into its upper triangle U and the rest, S. Eq.
 * 13 adds residual r' to the sweep state, and the sweep's step then solves
 *
 *   step U = W C + shrinkage L + residual r'.
 *
 * That leaves the state -step S, so the next C is -S. The first row of S is zero, which frees the
 * first column of W for the residual, and that row for r.
 *
 * `moments` already includes this sample, and `residual` is y - e - L r. Returns 0, or nonzero with
 * the basis and the state unchanged. */
static int NAME(sweep)(int n, int rank, real *basis, int ld, real *sweep_state, const real *moments,
                       real ridge, const real *coefficients, const real *residual, real *work) {
    const int square = rank * rank;
    real *carry = sweep_state + (size_t)ld * rank, *shrinkage = carry + square;
    real *from_step = work, *from_basis = from_step + square, *upper = from_basis + square;
    real *previous = upper + square;

    memcpy(upper, moments, square * sizeof(real));
    memcpy(from_step, carry, square * sizeof(real));
    memset(from_basis, 0, square * sizeof(real));
    for (int j = 0; j < rank; j++) {
        upper[j * rank + j] += ridge;
        from_step[j * rank] = coefficients[j];
        from_basis[j * rank + j] = *shrinkage;
    }
    BLAS(trsm)('R', 'U', 'N', 'N', rank, rank, 1, upper, rank, from_step, rank);
    BLAS(trsm)('R', 'U', 'N', 'N', rank, rank, 1, upper, rank, from_basis, rank);
    for (int i = 0; i < square; i++)
        if (!isfinite(upper[i] + from_step[i] + from_basis[i])) return 1;

    for (int first = 0, rows; first < n; first += rows) {
        rows = otd_get_block_rows(n - first);
        real *step = sweep_state + first, *block = basis + first;
        for (int j = 0; j < rank; j++)
            memcpy(previous + j * rows, j ? step + (size_t)j * ld : residual + first,
                   rows * sizeof(real));
        BLAS(gemm)('N', 'N', rows, rank, rank, 1, previous, rows, from_step, rank, 0, step, ld);
        if (*shrinkage != 0)
            BLAS(gemm)('N', 'N', rows, rank, rank, 1, block, ld, from_basis, rank, 1, step, ld);
        for (int j = 0; j < rank; j++)
            BLAS(axpy)(rows, 1, step + (size_t)j * ld, block + (size_t)j * ld);
    }

    for (int j = 0; j < rank; j++)
        for (int i = 0; i < rank; i++) carry[j * rank + i] = i > j ? -moments[j * rank + i] : 0;
    *shrinkage = 0;
    return 0;
}
