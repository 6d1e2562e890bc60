/* Threads and time, on every system but Windows. */
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#include <sched.h>
#include <signal.h>
#include <time.h>

#include "core/numbers.h"
#include "core/os/threads.h"

#ifdef __APPLE__
#include <dispatch/dispatch.h>
#endif

/* Emscripten has the names of the other clocks, but not the clocks. */
#if defined(__EMSCRIPTEN__)
#define ROUGH_CLOCK CLOCK_MONOTONIC
#define THREAD_CLOCK CLOCK_MONOTONIC
#elif defined(__APPLE__)
#define ROUGH_CLOCK CLOCK_MONOTONIC
#define THREAD_CLOCK CLOCK_THREAD_CPUTIME_ID
#else
#define ROUGH_CLOCK CLOCK_MONOTONIC_COARSE
#define THREAD_CLOCK CLOCK_THREAD_CPUTIME_ID
#endif

void xgr_mutex_init(xgr_mutex* mutex) { pthread_mutex_init(mutex, NULL); }
void xgr_mutex_destroy(xgr_mutex* mutex) { pthread_mutex_destroy(mutex); }
void xgr_mutex_lock(xgr_mutex* mutex) { pthread_mutex_lock(mutex); }
void xgr_mutex_unlock(xgr_mutex* mutex) { pthread_mutex_unlock(mutex); }

static xgr_nanoseconds read_clock(clockid_t clock) {
  struct timespec time = {0};
  clock_gettime(clock, &time);
  return time.tv_sec * XGR_SECOND + time.tv_nsec;
}

xgr_nanoseconds xgr_now(void) { return read_clock(CLOCK_MONOTONIC); }
xgr_nanoseconds xgr_roughly_now(void) { return read_clock(ROUGH_CLOCK); }
xgr_nanoseconds xgr_thread_time(void) { return read_clock(THREAD_CLOCK); }

#ifdef __APPLE__

void xgr_semaphore_init(xgr_semaphore* semaphore) { *semaphore = dispatch_semaphore_create(0); }
void xgr_semaphore_destroy(xgr_semaphore* semaphore) { dispatch_release(*semaphore); }
void xgr_semaphore_post(xgr_semaphore* semaphore) { dispatch_semaphore_signal(*semaphore); }
void xgr_semaphore_wait(xgr_semaphore* semaphore) { dispatch_semaphore_wait(*semaphore, DISPATCH_TIME_FOREVER); }

bool xgr_semaphore_wait_for(xgr_semaphore* semaphore, xgr_nanoseconds time) {
  return dispatch_semaphore_wait(*semaphore, dispatch_time(DISPATCH_TIME_NOW, time)) == 0;
}

#else

void xgr_semaphore_init(xgr_semaphore* semaphore) { sem_init(semaphore, 0, 0); }
void xgr_semaphore_destroy(xgr_semaphore* semaphore) { sem_destroy(semaphore); }
void xgr_semaphore_post(xgr_semaphore* semaphore) { sem_post(semaphore); }

void xgr_semaphore_wait(xgr_semaphore* semaphore) {
  while (sem_wait(semaphore) != 0) {
  }
}

bool xgr_semaphore_wait_for(xgr_semaphore* semaphore, xgr_nanoseconds time) {
#if defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
  (void)time; /* There is no other thread to wait for. */
  return sem_trywait(semaphore) == 0;
#else
  const xgr_nanoseconds end = read_clock(CLOCK_REALTIME) + time;
  return sem_timedwait(semaphore, &(struct timespec){.tv_sec = end / XGR_SECOND, .tv_nsec = end % XGR_SECOND}) == 0;
#endif
}

#endif

/* All but those that a thread causes itself, and the profiler's. */
static sigset_t signals_of_the_host(void) {
  static const int own[] = {SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
  sigset_t signals;
  sigfillset(&signals);
  for (size_t i = 0; i < XGR_COUNT_OF(own); i++) {
    sigdelset(&signals, own[i]);
  }
  return signals;
}

bool xgr_thread_start(xgr_thread* out_thread, void* (*work)(void*), void* context) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) {
    return false;
  }
  pthread_attr_setstacksize(&attributes, XGR_STACK_SIZE);
  const sigset_t blocked = signals_of_the_host();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const bool has_started = pthread_create(out_thread, &attributes, work, context) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return has_started;
}

void xgr_thread_join(xgr_thread thread) { pthread_join(thread, NULL); }
void xgr_thread_yield(void) { sched_yield(); }

static unsigned fork_generation;
static void note_fork(void) { fork_generation++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

unsigned xgr_fork_generation(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  return fork_generation;
}
