/* What a method's graph tells about its state and its limits, which no exporter writes down. */
#ifndef XGR_GENERATE_CACHES_H
#define XGR_GENERATE_CACHES_H

#include "xgr/program.h"

/* A state's capacity is the length of the axis along which runs write into it. Any other state, such as a recurrent
 * one, has a capacity of 0. */
typedef struct xgr_caches {
  size_t count;
  size_t least_capacity; /* SIZE_MAX if there are none. */
  size_t most_capacity;
} xgr_caches;

xgr_caches xgr_caches_of(const xgr_method* method);

/* How many positions the method has rows for, in the tables that it indexes by this input, such as a learned embedding
 * of positions. SIZE_MAX if there are no such tables. */
size_t xgr_positions_in_tables(const xgr_method* method, size_t input);

#endif
