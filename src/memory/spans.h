/* A set of address ranges that tells in logarithmic time whether another touches any of them. It never allocates. */
#ifndef XGR_MEMORY_SPANS_H
#define XGR_MEMORY_SPANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct xgr_span {
  uintptr_t begin, end;
} xgr_span;

/* The owner gives `items` room for all that is added. */
typedef struct xgr_spans {
  xgr_span* items;
  size_t count;
} xgr_spans;

void xgr_spans_add(xgr_spans* spans, const void* data, size_t size);

/* Comes between the last addition and the first question. */
void xgr_spans_sort(xgr_spans* spans);

bool xgr_spans_overlap(const xgr_spans* spans, const void* data, size_t size);

#endif
