/* Messages, and the printing of text that came from a file. */
#ifndef XGR_TOOL_REPORT_H
#define XGR_TOOL_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#include "xgr/status.h"

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2 };

/* Prints "xgr: " and one line on standard error. */
void report(const char* format, ...) __attribute__((format(printf, 1, 2)));

/* A function of the command that returns false has reported why. */
#define FAIL(...) (report(__VA_ARGS__), false)
#define OUT_OF_MEMORY() FAIL("out of memory")

/* Reports the library's message unless the status is XGR_OK. */
static inline bool succeeded(xgr_status status, const xgr_error* error) {
  return status == XGR_OK || FAIL("%s", error->message);
}

/* Control characters and bytes that are not UTF-8 appear as \xNN. */
void print_text(FILE* stream, const char* text, size_t size);
void print_string(const char* text);

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. It holds no '<', so it cannot end a script in HTML. */
void write_json_string(FILE* stream, const char* text);
static inline void print_json_string(const char* text) { write_json_string(stdout, text); }

#endif
