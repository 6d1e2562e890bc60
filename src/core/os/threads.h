/* What the library asks of the operating system about threads and time. */
#ifndef XGR_CORE_OS_THREADS_H
#define XGR_CORE_OS_THREADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
typedef void* xgr_mutex;
#define XGR_MUTEX_INITIALIZER NULL
typedef struct xgr_semaphore {
  volatile long count;
} xgr_semaphore;
typedef struct xgr_thread {
  uintptr_t handle;
  void* (*work)(void*);
  void* context;
} xgr_thread;
#else
#include <pthread.h>
typedef pthread_mutex_t xgr_mutex;
#define XGR_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
typedef pthread_t xgr_thread;
#ifdef __APPLE__
typedef struct dispatch_semaphore_s* xgr_semaphore; /* It has no unnamed ones of POSIX. */
#else
#include <semaphore.h>
typedef sem_t xgr_semaphore;
#endif
#endif

void xgr_mutex_init(xgr_mutex* mutex);
void xgr_mutex_destroy(xgr_mutex* mutex);
void xgr_mutex_lock(xgr_mutex* mutex);
void xgr_mutex_unlock(xgr_mutex* mutex);

typedef int64_t xgr_nanoseconds;
#define XGR_MICROSECOND INT64_C(1000)
#define XGR_MILLISECOND INT64_C(1000000)
#define XGR_SECOND INT64_C(1000000000)

/* Monotonic. */
xgr_nanoseconds xgr_now(void);

/* The same within a few milliseconds, and several times cheaper. */
xgr_nanoseconds xgr_roughly_now(void);

/* How long the calling thread has been on a core. This one is a system call. */
xgr_nanoseconds xgr_thread_time(void);

/* Posting never blocks, as signalling a condition under its mutex can. */
void xgr_semaphore_init(xgr_semaphore* semaphore);
void xgr_semaphore_destroy(xgr_semaphore* semaphore);
void xgr_semaphore_post(xgr_semaphore* semaphore);
void xgr_semaphore_wait(xgr_semaphore* semaphore);

/* False if the time ran out, or a signal came first. */
bool xgr_semaphore_wait_for(xgr_semaphore* semaphore, xgr_nanoseconds time);

/* The thread has a stack of a fixed size, whatever the process's limit, and leaves signals to the host's threads.
 * `*out_thread` must stay where it is until it is joined. */
enum { XGR_STACK_SIZE = 2 << 20 };
bool xgr_thread_start(xgr_thread* out_thread, void* (*work)(void*), void* context);
void xgr_thread_join(xgr_thread thread);

/* Lets any other thread that waits for this core have it. */
void xgr_thread_yield(void);

/* One turn of a loop that spins. */
static inline void xgr_thread_pause(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  __asm__ volatile("yield");
#endif
}

/* Differs from every earlier answer in the child of a fork, which has none of its parent's other threads. */
unsigned xgr_fork_generation(void);

#endif
