/* xgr.manifest makes UTF-8 the code page of the arguments, and of the calls that take a path. */
#define _CRT_RAND_S
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
/* These need the one above. */
#include <direct.h>
#include <errno.h>
#include <math.h>
#include <process.h>
#include <psapi.h>
#include <stdlib.h>

#include "system.h"

double now_in_seconds(void) {
  LARGE_INTEGER ticks;
  LARGE_INTEGER rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return (double)ticks.QuadPart / (double)rate.QuadPart;
}

double peak_resident_mib(void) {
  PROCESS_MEMORY_COUNTERS counters;
  return GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters)
             ? (double)counters.PeakWorkingSetSize / (1 << 20)
             : NAN;
}

bool draw_random_bits(uint32_t* out_bits) { return rand_s(out_bits) == 0; }

/* Making a drive's root fails as if it were forbidden. */
bool make_folder(const char* path) { return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES || _mkdir(path) == 0; }

bool move_over(const char* from, const char* to) {
  errno = EACCES;
  return MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
}

typedef struct thread {
  HANDLE handle;
  void* (*work)(void*);
  void* item;
} thread;

static unsigned WINAPI run_thread(void* context) {
  const thread* self = context;
  (void)self->work(self->item);
  return 0;
}

bool run_on_threads(void* (*work)(void*), void* items, size_t item_size, size_t count) {
  thread* threads = calloc(count, sizeof *threads);
  if (threads == NULL) {
    return false;
  }
  size_t started = 1;
  for (; started < count; started++) {
    threads[started] = (thread){NULL, work, (char*)items + started * item_size};
    threads[started].handle = (HANDLE)_beginthreadex(NULL, 0, run_thread, &threads[started], 0, NULL);
    if (threads[started].handle == NULL) {
      break;
    }
  }
  work(items);
  for (size_t i = 1; i < started; i++) {
    WaitForSingleObject(threads[i].handle, INFINITE);
    CloseHandle(threads[i].handle);
  }
  free(threads);
  return started == count;
}
