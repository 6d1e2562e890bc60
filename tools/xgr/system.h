/* What the command asks of the operating system, beyond the C library. */
#ifndef XGR_TOOL_SYSTEM_H
#define XGR_TOOL_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_PATH = 4096 };

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#else
#define PATH_SEPARATORS "/"
#endif

/* A monotonic clock. */
double now_in_seconds(void);

/* NaN if it is not known. */
double peak_resident_mib(void);

bool draw_random_bits(uint32_t* out_bits);

/* These two set errno if they fail. A folder that exists is no failure. */
bool make_folder(const char* path);
bool move_over(const char* from, const char* to);

/* Calls `work` on each of `count` items at once, the first on this thread. False if some could not be started. */
bool run_on_threads(void* (*work)(void*), void* items, size_t item_size, size_t count);

#endif
