/* The BLAS and LAPACK routines that otd uses, as otd_sgemm, otd_dgemm and so on: the Fortran
 * routines' arguments, with scalars passed by value. Matrices are column-major.
 *
 * Define OTD_BLAS_PREFIXED to link against scipy-openblas32, whose symbols begin with scipy_.
 * Otherwise the names are those of a system OpenBLAS with 32-bit integers.
 */
#ifndef OTD_BLAS_H
#define OTD_BLAS_H

#include <stddef.h>

#ifdef OTD_BLAS_PREFIXED
#define OTD_FORTRAN(name) scipy_##name##_
#else
#define OTD_FORTRAN(name) name##_
#endif

/* Held around the OpenBLAS routines that are not thread-safe: see linalg/blas_lock.c. */
void otd_lock_blas(void);
void otd_unlock_blas(void);

/* Fortran passes the length of each character argument after all the others. A routine compiled
 * from Fortran may use those stack slots, and one written in C ignores them, so we always pass
 * them.
 */
#define OTD_DECLARE_BLAS(p, real)                                                                  \
    void OTD_FORTRAN(p##axpy)(const int *, const real *, const real *, const int *, real *,        \
                              const int *);                                                        \
    static inline void otd_##p##axpy(int n, real alpha, const real *x, real *y) {                  \
        const int step = 1;                                                                        \
        OTD_FORTRAN(p##axpy)(&n, &alpha, x, &step, y, &step);                                      \
    }                                                                                              \
                                                                                                   \
    real OTD_FORTRAN(p##dot)(const int *, const real *, const int *, const real *, const int *);   \
    static inline real otd_##p##dot(int n, const real *x, const real *y) {                         \
        const int step = 1;                                                                        \
        return OTD_FORTRAN(p##dot)(&n, x, &step, y, &step);                                        \
    }                                                                                              \
                                                                                                   \
    void OTD_FORTRAN(p##gemv)(const char *, const int *, const int *, const real *, const real *,  \
                              const int *, const real *, const int *, const real *, real *,        \
                              const int *, size_t);                                                \
    static inline void otd_##p##gemv(char trans, int m, int n, real alpha, const real *a, int lda, \
                                     const real *x, real beta, real *y) {                          \
        const int step = 1;                                                                        \
        OTD_FORTRAN(p##gemv)(&trans, &m, &n, &alpha, a, &lda, x, &step, &beta, y, &step, 1);       \
    }                                                                                              \
                                                                                                   \
    void OTD_FORTRAN(p##gemm)(const char *, const char *, const int *, const int *, const int *,   \
                              const real *, const real *, const int *, const real *, const int *,  \
                              const real *, real *, const int *, size_t, size_t);                  \
    static inline void otd_##p##gemm(char trans_a, char trans_b, int m, int n, int k, real alpha,  \
                                     const real *a, int lda, const real *b, int ldb, real beta,    \
                                     real *c, int ldc) {                                           \
        otd_lock_blas();                                                                           \
        OTD_FORTRAN(p##gemm)                                                                       \
        (&trans_a, &trans_b, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);          \
        otd_unlock_blas();                                                                         \
    }                                                                                              \
                                                                                                   \
    void OTD_FORTRAN(p##trsm)(const char *, const char *, const char *, const char *, const int *, \
                              const int *, const real *, const real *, const int *, real *,        \
                              const int *, size_t, size_t, size_t, size_t);                        \
    static inline void otd_##p##trsm(char side, char uplo, char trans, char diag, int m, int n,    \
                                     real alpha, const real *a, int lda, real *b, int ldb) {       \
        otd_lock_blas();                                                                           \
        OTD_FORTRAN(p##trsm)                                                                       \
        (&side, &uplo, &trans, &diag, &m, &n, &alpha, a, &lda, b, &ldb, 1, 1, 1, 1);               \
        otd_unlock_blas();                                                                         \
    }                                                                                              \
                                                                                                   \
    void OTD_FORTRAN(p##trsv)(const char *, const char *, const char *, const int *, const real *, \
                              const int *, real *, const int *, size_t, size_t, size_t);           \
    static inline void otd_##p##trsv(char uplo, char trans, char diag, int n, const real *a,       \
                                     int lda, real *x) {                                           \
        const int step = 1;                                                                        \
        OTD_FORTRAN(p##trsv)(&uplo, &trans, &diag, &n, a, &lda, x, &step, 1, 1, 1);                \
    }                                                                                              \
                                                                                                   \
    void OTD_FORTRAN(p##potrf)(const char *, const int *, real *, const int *, int *, size_t);     \
    static inline int otd_##p##potrf(char uplo, int n, real *a, int lda) {                         \
        int info = 0;                                                                              \
        OTD_FORTRAN(p##potrf)(&uplo, &n, a, &lda, &info, 1);                                       \
        return info;                                                                               \
    }

OTD_DECLARE_BLAS(s, float)
OTD_DECLARE_BLAS(d, double)

#endif
