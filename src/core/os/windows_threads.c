/* Threads, time and cores on Windows. */
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <stdlib.h>
#include <windows.h>

#include "core/os/cores.h"
#include "core/os/threads.h"

_Static_assert(sizeof(xgr_mutex) == sizeof(SRWLOCK), "a mutex is one of these");
_Static_assert(sizeof(((xgr_semaphore*)NULL)->count) == sizeof(LONG), "a count is one of these");

void xgr_mutex_init(xgr_mutex* mutex) { InitializeSRWLock((SRWLOCK*)mutex); }
void xgr_mutex_destroy(xgr_mutex* mutex) { (void)mutex; }
void xgr_mutex_lock(xgr_mutex* mutex) { AcquireSRWLockExclusive((SRWLOCK*)mutex); }
void xgr_mutex_unlock(xgr_mutex* mutex) { ReleaseSRWLockExclusive((SRWLOCK*)mutex); }

xgr_nanoseconds xgr_now(void) {
  LARGE_INTEGER ticks;
  LARGE_INTEGER rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * XGR_SECOND + ticks.QuadPart % rate.QuadPart * XGR_SECOND / rate.QuadPart;
}

xgr_nanoseconds xgr_roughly_now(void) { return xgr_now(); }

/* The system's own count moves in steps of 16 ms, which is of no use here. So no time ever seems to be lost. */
xgr_nanoseconds xgr_thread_time(void) { return xgr_now(); }

/* Unlike the system's semaphore, this one cannot fail to be made. */
void xgr_semaphore_init(xgr_semaphore* semaphore) { semaphore->count = 0; }
void xgr_semaphore_destroy(xgr_semaphore* semaphore) { (void)semaphore; }

void xgr_semaphore_post(xgr_semaphore* semaphore) {
  InterlockedIncrement(&semaphore->count);
  WakeByAddressSingle((void*)&semaphore->count);
}

static bool take_post(xgr_semaphore* semaphore, DWORD milliseconds) {
  for (LONG none = 0;;) {
    const LONG count = semaphore->count;
    if (count > 0 && InterlockedCompareExchange(&semaphore->count, count - 1, count) == count) {
      return true;
    }
    if (!WaitOnAddress(&semaphore->count, &none, sizeof none, milliseconds)) {
      return false;
    }
  }
}

void xgr_semaphore_wait(xgr_semaphore* semaphore) {
  while (!take_post(semaphore, INFINITE)) {
  }
}

bool xgr_semaphore_wait_for(xgr_semaphore* semaphore, xgr_nanoseconds time) {
  return take_post(semaphore, (DWORD)((time + XGR_MILLISECOND - 1) / XGR_MILLISECOND));
}

static unsigned WINAPI run_thread(void* context) {
  const xgr_thread* thread = context;
  (void)thread->work(thread->context);
  return 0;
}

bool xgr_thread_start(xgr_thread* out_thread, void* (*work)(void*), void* context) {
  *out_thread = (xgr_thread){.work = work, .context = context};
  out_thread->handle =
      _beginthreadex(NULL, XGR_STACK_SIZE, run_thread, out_thread, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  return out_thread->handle != 0;
}

void xgr_thread_join(xgr_thread thread) {
  WaitForSingleObject((HANDLE)thread.handle, INFINITE);
  CloseHandle((HANDLE)thread.handle);
}

void xgr_thread_yield(void) { SwitchToThread(); }

unsigned xgr_fork_generation(void) { return 0; }

size_t xgr_system_core_count(void) {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  return GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed != 0
             ? (size_t)__builtin_popcountll(allowed)
             : 1;
}

size_t xgr_system_big_core_count(void) { return xgr_system_core_count(); }
