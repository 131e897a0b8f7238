/* Locks, conditions and threads under one set of names, over Win32 and pthreads. */
#ifndef OTD_PLATFORM_NATIVE_THREADS_H
#define OTD_PLATFORM_NATIVE_THREADS_H

/* The same everywhere, where the defaults run from 128 KB (musl) to 8 MB (glibc). */
#define STACK_BYTES (1 << 20)

#if defined(_WIN32)
#include <process.h>
#include <windows.h>

typedef SRWLOCK native_lock;
typedef CONDITION_VARIABLE native_condition;
typedef HANDLE native_thread;
typedef unsigned(__stdcall *thread_function)(void *); /* MSVC needs __stdcall inside the brackets */
#define LOCK_INITIALIZER SRWLOCK_INIT
#define CONDITION_INITIALIZER CONDITION_VARIABLE_INIT
#define THREAD_FUNCTION(name) unsigned __stdcall name(void *argument)

static void acquire_lock(native_lock *lock) { AcquireSRWLockExclusive(lock); }
static int try_acquire_lock(native_lock *lock) { return TryAcquireSRWLockExclusive(lock); }
static void yield_thread(void) { SwitchToThread(); }
static void release_lock(native_lock *lock) { ReleaseSRWLockExclusive(lock); }
static void destroy_lock(native_lock *lock) { (void)lock; }

static void wait_on_condition(native_condition *condition, native_lock *lock) {
    SleepConditionVariableSRW(condition, lock, INFINITE, 0);
}
static void broadcast_condition(native_condition *condition) {
    WakeAllConditionVariable(condition);
}
static void destroy_condition(native_condition *condition) { (void)condition; }

static int start_thread(native_thread *thread, thread_function function, void *argument) {
    *thread = (HANDLE)_beginthreadex(NULL, STACK_BYTES, function, argument,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return *thread != NULL;
}

static void join_thread(native_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

static long get_process_id(void) { return (long)GetCurrentProcessId(); }

#else
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

typedef pthread_mutex_t native_lock;
typedef pthread_cond_t native_condition;
typedef pthread_t native_thread;
typedef void *(*thread_function)(void *);
#define LOCK_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER
#define THREAD_FUNCTION(name) void *name(void *argument)

static void acquire_lock(native_lock *lock) { pthread_mutex_lock(lock); }
static int try_acquire_lock(native_lock *lock) { return pthread_mutex_trylock(lock) == 0; }
static void yield_thread(void) { sched_yield(); }
static void release_lock(native_lock *lock) { pthread_mutex_unlock(lock); }
static void destroy_lock(native_lock *lock) { pthread_mutex_destroy(lock); }

static void wait_on_condition(native_condition *condition, native_lock *lock) {
    pthread_cond_wait(condition, lock);
}
static void broadcast_condition(native_condition *condition) { pthread_cond_broadcast(condition); }
static void destroy_condition(native_condition *condition) { pthread_cond_destroy(condition); }

/* The thread starts with signals blocked, so that Ctrl-C reaches the program's own threads. */
static int start_thread(native_thread *thread, thread_function function, void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return 0;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const int started = pthread_create(thread, &attributes, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

static void join_thread(native_thread thread) { pthread_join(thread, NULL); }

static long get_process_id(void) { return (long)getpid(); }

#endif
#endif
