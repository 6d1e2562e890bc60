#include "core/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/numbers.h"

xgr_status xgr_shape_from_dims(const int64_t* dims, size_t rank, xgr_shape* out_shape, xgr_error* error) {
  if (rank > XGR_MAX_RANK) {
    return xgr_fail(error, XGR_LIMIT_EXCEEDED, "rank %zu is over the limit of %d", rank, XGR_MAX_RANK);
  }
  if (rank > 0 && dims == NULL) {
    return xgr_fail(error, XGR_INVALID_ARGUMENT, "the rank is %zu, but the dims are NULL", rank);
  }
  *out_shape = (xgr_shape){.rank = (uint32_t)rank};
  for (size_t i = 0; i < rank; i++) {
    if (dims[i] < 0 || dims[i] > XGR_MAX_DIM) {
      return xgr_fail(error, dims[i] < 0 ? XGR_INVALID_ARGUMENT : XGR_LIMIT_EXCEEDED,
                      "dim %zu is %" PRId64 ", outside 0 to %" PRId64, i, dims[i], XGR_MAX_DIM);
    }
    out_shape->dims[i] = dims[i];
  }
  return XGR_OK;
}

bool xgr_shape_is_known(const xgr_shape* shape) {
  for (uint32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] == XGR_UNKNOWN) {
      return false;
    }
  }
  return true;
}

bool xgr_shapes_equal(const xgr_shape* a, const xgr_shape* b) {
  return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof a->dims[0]) == 0;
}

bool xgr_shapes_may_match(const xgr_shape* a, const xgr_shape* b) {
  bool match = a->rank == b->rank;
  for (uint32_t i = 0; match && i < a->rank; i++) {
    match = xgr_dims_may_match(a->dims[i], b->dims[i]);
  }
  return match;
}

int64_t xgr_shape_product(const xgr_shape* shape, uint32_t begin, uint32_t end) {
  int64_t product = 1;
  bool known = true;
  for (uint32_t i = begin; i < end; i++) {
    if (shape->dims[i] == XGR_UNKNOWN) {
      known = false;
    } else if (!xgr_multiply_ints(product, shape->dims[i], &product)) {
      product = INT64_MAX;
    }
  }
  return known || product == 0 ? product : XGR_UNKNOWN;
}

xgr_status xgr_shape_broadcast(const xgr_shape* a, const xgr_shape* b, xgr_shape* out_shape, xgr_error* error) {
  xgr_shape result = {.rank = a->rank > b->rank ? a->rank : b->rank};
  for (uint32_t back = 1; back <= result.rank; back++) {
    const int64_t x = xgr_shape_back(a, back);
    const int64_t y = xgr_shape_back(b, back);
    if (x != 1 && y != 1 && !xgr_dims_may_match(x, y)) {
      return xgr_fail(error, XGR_INVALID_ARGUMENT, "shapes %s and %s do not broadcast", xgr_shape_text(a).text,
                      xgr_shape_text(b).text);
    }
    result.dims[result.rank - back] = x == 1 || (x == XGR_UNKNOWN && y != 1) ? y : x;
  }
  *out_shape = result;
  return XGR_OK;
}

bool xgr_is_dim_order(const uint8_t* order, size_t rank) {
  uint32_t seen = 0;
  for (size_t i = 0; i < rank; i++) {
    if (rank > XGR_MAX_RANK || order[i] >= rank || (seen >> order[i] & 1U) != 0) {
      return false;
    }
    seen |= 1U << order[i];
  }
  return true;
}

xgr_shape_string xgr_shape_text(const xgr_shape* shape) {
  xgr_shape_string result = {"["};
  size_t used = 1;
  for (uint32_t i = 0; i < shape->rank; i++) {
    char* at = result.text + used;
    const size_t room = sizeof result.text - used;
    const char* comma = i > 0 ? "," : "";
    used += (size_t)(shape->dims[i] == XGR_UNKNOWN ? snprintf(at, room, "%s?", comma)
                                                   : snprintf(at, room, "%s%" PRId64, comma, shape->dims[i]));
  }
  result.text[used] = ']';
  return result;
}
