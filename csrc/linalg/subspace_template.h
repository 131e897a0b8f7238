/* The functions of subspace.h, for one precision. */

/* At these ranks dot products are 2 to 6 times as fast as syrk or gemm, which pack first. */
void NAME(otd_add_gram)(int n, int rank, const real *basis, int ld, real weight, real *gram) {
    for (int j = 0; j < rank; j++)
        for (int i = j; i < rank; i++)
            gram[j * rank + i] +=
                weight * BLAS(dot)(n, basis + (size_t)i * ld, basis + (size_t)j * ld);
}

int NAME(otd_factor)(int rank, real *matrix, real ridge) {
    for (int j = 0; j < rank; j++) matrix[j * rank + j] += ridge;
    if (BLAS(potrf)('L', rank, matrix, rank)) return 1;
    /* OpenBLAS's potrf lets NaN through. */
    for (int j = 0; j < rank; j++)
        if (!isfinite(matrix[j * rank + j])) return 1;
    return 0;
}

void NAME(otd_solve)(int rank, const real *factor, real *vector) {
    BLAS(trsv)('L', 'N', 'N', rank, factor, rank, vector);
    BLAS(trsv)('L', 'T', 'N', rank, factor, rank, vector);
}

int NAME(otd_factor_normal)(int n, int rank, const real *basis, int ld, real ridge, real *factor) {
    memset(factor, 0, rank * rank * sizeof(real));
    NAME(otd_add_gram)(n, rank, basis, ld, 1, factor);
    return NAME(otd_factor)(rank, factor, ridge);
}

void NAME(otd_solve_normal)(int n, int rank, const real *basis, int ld, const real *factor,
                            const real *sample, real *coefficients) {
    memset(coefficients, 0, rank * sizeof(real));
    BLAS(gemv)('T', n, rank, 1, basis, ld, sample, 1, coefficients);
    NAME(otd_solve)(rank, factor, coefficients);
}

void NAME(otd_reconstruct)(int n, int rank, const real *basis, int ld, const real *coefficients,
                           real *low_rank) {
    memset(low_rank, 0, n * sizeof(real));
    BLAS(gemv)('N', n, rank, 1, basis, ld, coefficients, 1, low_rank);
}

void NAME(otd_accumulate)(int rank, real *moments, const real *coefficients, real decay) {
    for (int j = 0; j < rank; j++)
        for (int i = 0; i < rank; i++)
            moments[j * rank + i] =
                decay * moments[j * rank + i] + coefficients[i] * coefficients[j];
}
