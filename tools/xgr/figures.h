/* What the benchmarks measure with, and how they print it. */
#ifndef XGR_TOOL_FIGURES_H
#define XGR_TOOL_FIGURES_H

#include <math.h>

#include "session.h"

enum { FEWEST_RUNS = 3, MOST_SAMPLES = 4096 };

/* Keeps the time of every `stride`-th run, so that a fast model's many runs do not count in its peak memory. */
typedef struct timings {
  double best;
  size_t runs;
  size_t stride;
  size_t sample_count;
  double samples[MOST_SAMPLES];
} timings;

#define NO_TIMINGS ((timings){.best = INFINITY, .stride = 1})

void timings_add(timings* times, double seconds);
double timings_median(timings* times);

typedef struct figure {
  const char *key, *label, *unit;
  int decimals;
  double value; /* NaN: it is left out. */
} figure;

/* Prints the load time, these, and then the memory. */
void print_figures(const session* opened, const xgr_memory_info* memory, const figure* figures, size_t count,
                   bool json);

#endif
