/* Includes the file named by TEMPLATE once for float and once for double. Within it, `real` is the
 * type, NAME(f) is f_f32 or f_f64, and BLAS(gemm) is otd_sgemm or otd_dgemm. */
#include <math.h>

#include "../platform/blas.h"

#define real float
#define REAL_ABS fabsf
#define NAME(name) name##_f32
#define BLAS(name) otd_s##name
#include TEMPLATE
#undef real
#undef REAL_ABS
#undef NAME
#undef BLAS

#define real double
#define REAL_ABS fabs
#define NAME(name) name##_f64
#define BLAS(name) otd_d##name
#include TEMPLATE
