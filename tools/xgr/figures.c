#include "figures.h"

#include <stdio.h>
#include <stdlib.h>

void timings_add(timings* times, double seconds) {
  times->best = fmin(times->best, seconds);
  if (times->runs++ % times->stride != 0) {
    return;
  }
  times->samples[times->sample_count++] = seconds;
  if (times->sample_count == MOST_SAMPLES) {
    times->sample_count /= 2;
    times->stride *= 2;
    for (size_t i = 0; i < times->sample_count; i++) {
      times->samples[i] = times->samples[2 * i];
    }
  }
}

static int compare_times(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

double timings_median(timings* times) {
  qsort(times->samples, times->sample_count, sizeof times->samples[0], compare_times);
  return (times->samples[(times->sample_count - 1) / 2] + times->samples[times->sample_count / 2]) / 2;
}

static void print_figure(figure row, const char* separator, bool json) {
  if (isnan(row.value)) {
    return;
  }
  if (json) {
    printf("%s\"%s\": %.12g", separator, row.key, round(row.value * 1e6) / 1e6);
  } else {
    printf("%-20s %12.*f%s\n", row.label, row.decimals, row.value, row.unit);
  }
}

void print_figures(const session* opened, const xgr_memory_info* memory, const figure* figures, size_t count,
                   bool json) {
  const figure last[] = {
      {"peak_rss_mb", "peak resident memory", " MiB", 1, peak_resident_mib()},
      {"predicted_mb", "predicted memory", " MiB", 1, (double)memory->peak_size / (1 << 20)},
      {"arena_bytes", "arena", " bytes", 0, (double)memory->arena_size},
      {"arena_lower_bound_bytes", "arena's lower bound", " bytes", 0, (double)memory->arena_lower_bound},
  };
  print_figure((figure){"load_ms", "load", " ms", 3, opened->load_seconds * 1e3}, "{", json);
  for (size_t i = 0; i < count + sizeof last / sizeof last[0]; i++) {
    print_figure(i < count ? figures[i] : last[i - count], ", ", json);
  }
  fputs(json ? "}\n" : "", stdout);
}
