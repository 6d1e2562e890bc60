#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "system.h"

enum { STACK_SIZE = 8 << 20 }; /* musl and macOS would give a small part of that. */

double now_in_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

#if defined(__EMSCRIPTEN__)

/* Its memory never shrinks. */
double peak_resident_mib(void) { return (double)__builtin_wasm_memory_size(0) / 16; }

#elif defined(__APPLE__)

double peak_resident_mib(void) {
  struct rusage usage;
  return getrusage(RUSAGE_SELF, &usage) == 0 ? (double)usage.ru_maxrss / (1 << 20) : NAN;
}

#else

/* Linux carries getrusage's peak over from the process that started us, so /proc comes first. */
double peak_resident_mib(void) {
  static const char label[] = "VmHWM:";
  double kib = 0;
  FILE* status = fopen("/proc/self/status", "r");
  if (status != NULL) {
    for (char line[256]; kib == 0 && fgets(line, sizeof line, status) != NULL;) {
      kib = strncmp(line, label, strlen(label)) == 0 ? strtod(line + strlen(label), NULL) : 0;
    }
    fclose(status);
  }
  struct rusage usage;
  return kib > 0 ? kib / 1024 : getrusage(RUSAGE_SELF, &usage) == 0 ? (double)usage.ru_maxrss / 1024 : NAN;
}

#endif

bool draw_random_bits(uint32_t* out_bits) {
  FILE* source = fopen("/dev/urandom", "rb");
  const bool ok = source != NULL && fread(out_bits, sizeof *out_bits, 1, source) == 1;
  return (source == NULL || fclose(source) == 0) && ok;
}

bool make_folder(const char* path) { return mkdir(path, S_IRWXU | S_IRWXG | S_IRWXO) == 0 || errno == EEXIST; }

bool move_over(const char* from, const char* to) { return rename(from, to) == 0; }

bool run_on_threads(void* (*work)(void*), void* items, size_t item_size, size_t count) {
  pthread_t* threads = calloc(count, sizeof *threads);
  pthread_attr_t attributes;
  if (threads == NULL || pthread_attr_init(&attributes) != 0) {
    free(threads);
    return false;
  }
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  size_t started = 1;
  while (started < count &&
         pthread_create(&threads[started], &attributes, work, (char*)items + started * item_size) == 0) {
    started++;
  }
  work(items);
  for (size_t i = 1; i < started; i++) {
    pthread_join(threads[i], NULL);
  }
  pthread_attr_destroy(&attributes);
  free(threads);
  return started == count;
}
