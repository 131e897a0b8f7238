/* The linear algebra of Javed, Bouwmans and Jung (2015): the normal equations that give a sample's
 * coefficients, and their second moments. Equation numbers are the paper's.
 *
 * Each function comes as _f32 and _f64, and none allocates. Matrices are column-major:
 *
 *   basis (L)                    n x rank, with columns ld values apart
 *   moments (A), gram, factor    rank x rank
 *   ridge                        lambda 1
 */
#ifndef OTD_SUBSPACE_H
#define OTD_SUBSPACE_H

#include <stddef.h>

/* The number of rows to process together, so that they stay in cache. */
static inline int otd_get_block_rows(int remaining_rows) {
    return remaining_rows < 4096 ? remaining_rows : 4096;
}

/* ---- The normal equations (eq. 9) ---- */

/* gram += weight L'L, in the lower triangle. */
void otd_add_gram_f32(int n, int rank, const float *basis, int ld, float weight, float *gram);
void otd_add_gram_f64(int n, int rank, const double *basis, int ld, double weight, double *gram);

/* Replaces the lower triangle by the Cholesky factor of matrix + ridge I. Returns 0, or nonzero if
 * that is not finite or, to rounding, not positive definite. */
int otd_factor_f32(int rank, float *matrix, float ridge);
int otd_factor_f64(int rank, double *matrix, double ridge);

/* Replaces the vector by (matrix + ridge I)^-1 vector. */
void otd_solve_f32(int rank, const float *factor, float *vector);
void otd_solve_f64(int rank, const double *factor, double *vector);

/* The factor of L'L + ridge I. Returns as otd_factor does. */
int otd_factor_normal_f32(int n, int rank, const float *basis, int ld, float ridge, float *factor);
int otd_factor_normal_f64(int n, int rank, const double *basis, int ld, double ridge,
                          double *factor);

/* r = (L'L + ridge I)^-1 L' sample. */
void otd_solve_normal_f32(int n, int rank, const float *basis, int ld, const float *factor,
                          const float *sample, float *coefficients);
void otd_solve_normal_f64(int n, int rank, const double *basis, int ld, const double *factor,
                          const double *sample, double *coefficients);

/* low_rank = L r. */
void otd_reconstruct_f32(int n, int rank, const float *basis, int ld, const float *coefficients,
                         float *low_rank);
void otd_reconstruct_f64(int n, int rank, const double *basis, int ld, const double *coefficients,
                         double *low_rank);

/* ---- The coefficients' second moments ---- */

/* A = decay A + r r' (eq. 12), in both triangles. */
void otd_accumulate_f32(int rank, float *moments, const float *coefficients, float decay);
void otd_accumulate_f64(int rank, double *moments, const double *coefficients, double decay);

#endif
