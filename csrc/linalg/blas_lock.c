/* On aarch64 CPUs with SME, OpenBLAS 0.3.34's snapshots pack the operands of gemm into static
 * buffers, so concurrent calls corrupt each other. Later ones route large trsm through that kernel
 * too. So on aarch64 a lock serialises both. The subtractor calls neither. */
#include "../platform/blas.h"

#if !defined(__aarch64__) && !defined(_M_ARM64)
void otd_lock_blas(void) {}
void otd_unlock_blas(void) {}

#elif defined(_WIN32)
#include <windows.h>

static SRWLOCK lock = SRWLOCK_INIT;

void otd_lock_blas(void) { AcquireSRWLockExclusive(&lock); }
void otd_unlock_blas(void) { ReleaseSRWLockExclusive(&lock); }

#else
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void acquire_lock(void) { pthread_mutex_lock(&lock); }

/* A fork takes the lock first, or the child could inherit it locked. */
static void register_fork_handlers(void) {
    pthread_atfork(acquire_lock, otd_unlock_blas, otd_unlock_blas);
}

void otd_lock_blas(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
    acquire_lock();
}

void otd_unlock_blas(void) { pthread_mutex_unlock(&lock); }
#endif
