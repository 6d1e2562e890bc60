/* What a method's graph tells about its state, which no exporter writes down. */
#ifndef XGR_GENERATE_CACHES_H
#define XGR_GENERATE_CACHES_H

#include "xgr/program.h"

/* A state's capacity is the length of the axis along which runs write into it. Any other state, such as a recurrent
 * one, has a capacity of 0. */
typedef struct xgr_caches {
  size_t count;
  size_t least_capacity; /* SIZE_MAX if there are none. */
  size_t most_capacity;
  size_t limit; /* Of those that are known to hold a whole context; or SIZE_MAX. */
} xgr_caches;

xgr_caches xgr_caches_of(const xgr_method* method);

#endif
