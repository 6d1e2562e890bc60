/* A stable sort of integer keys, from the largest down. */
#ifndef XGR_KERNELS_ARRAYS_ORDER_H
#define XGR_KERNELS_ARRAYS_ORDER_H

#include <stddef.h>
#include <stdint.h>

/* How many integers of room it takes to find the first `wanted` of `count` keys. */
size_t xgr_order_room(size_t count, size_t wanted);

/* Replaces the first `wanted` keys by the indices of the largest, and spoils the rest. `wanted` is not 0. */
void xgr_order_largest(int64_t* keys, size_t count, size_t wanted, int64_t* room);

#endif
